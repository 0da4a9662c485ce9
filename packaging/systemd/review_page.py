"""The manual's unit for `executor serve`, behind its line for nginx."""

import http.cookiejar
import json
import re
import time
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

import manual
from first_slot import SITE, start_nginx
from host import (
    HOME,
    TIMERS,
    enter,
    runs_of,
    step,
    stopped,
    unit_property,
    wait_for,
    wait_until,
    wait_until_idle,
    write,
)
from stand_ins import Receiver, posting_job

PAGE = f"{SITE}/review"
BROWSER = urllib.request.build_opener(urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar()))


def visit(path: str, form: dict[str, str] | None = None) -> str:
    body = urllib.parse.urlencode(form).encode() if form else None
    request = urllib.request.Request(PAGE + path, body, {"Origin": SITE} if form else {})
    with BROWSER.open(request, timeout=120) as answer:
        return str(answer.read().decode())


def asks_for_the_token() -> bool:
    try:
        urllib.request.urlopen(f"{PAGE}/", timeout=120).close()
    except urllib.error.HTTPError as error:
        return b'name="token"' in error.read()
    raise AssertionError("the page opened without a token")


def seal_on(path: str) -> str:
    seal = re.search(r'name="seal" value="(\w+)"', visit(path))
    assert seal, "the page has no form"
    return seal[1]


def give_verdict(run: Path, **fields: str) -> None:
    path = f"/runs/{run.parent.name}/{run.name}"
    visit(path, {"seal": seal_on(path), "by": "Alex", **fields})


def an_edit_is_published_after_one_more_yes() -> None:
    """Only the path units can do it in time: the timers fire once a minute."""
    write(
        HOME / "jobs/edited.toml",
        'artifacts.article = { kind = "article", language = "en" }\n'
        'destinations.site = { kind = "directory", path = "public" }\n',
    )
    write(
        "/tmp/edited/decision.json",
        json.dumps({"action": "act", "content": {"article": {"title": "Edited"}}}),
    )
    write("/tmp/edited/article.raw.md", "The cafe opens again on Monday, and all of you are welcome.\n")
    enter("sudo -u handoff-planner planner seal edited --from /tmp/edited")
    run = wait_for("edited", "waiting")
    wait_until("a tick is past, and the next is far off", lambda: 3 <= time.time() % 60 <= 30)
    wait_until_idle("handoff-planner.service")
    wait_until_idle("handoff-executor.service")
    ticks = unit_property("LastTriggerUSecMonotonic", TIMERS)

    path, begun = f"/runs/edited/{run.name}/edit", time.monotonic()
    text = "The café opens again on Monday, and all of you are welcome."
    visit(path, {"seal": seal_on(path), "by": "Alex", "action": "save", "text.article": text})
    wait_until("the edit is sealed", lambda: len(runs_of("edited")) == 2)
    repair = wait_for("edited", "waiting")
    # A person reads for longer than this, and the path unit misses what happens just as a tick ends.
    wait_until_idle("handoff-executor.service")
    give_verdict(repair, verdict="approve")
    wait_for("edited", "published")
    step(f"From Save to published took {time.monotonic() - begun:.1f} s")
    assert unit_property("LastTriggerUSecMonotonic", TIMERS) == ticks, "it waited for a timer"
    (post,) = (HOME / "public").glob("*-edited-*")
    assert text in post.read_text()


def takes_verdicts(receiver: str) -> None:
    step("The unit for `serve` starts, and keeps its token out of the journal")
    settings = HOME / "handoff.toml"
    write(settings, f"review_url = {json.dumps(PAGE)}\n{settings.read_text()}")
    unit = manual.block("review.md", "DynamicUser")
    write(unit.splitlines()[0].removeprefix("# "), unit)
    start_nginx(manual.block("review.md", "proxy_pass"))
    enter(manual.line("review.md", "systemctl enable"))
    wait_until("the page answers", asks_for_the_token)
    token = enter(manual.line("review.md", "sudo cat")).strip()
    assert token not in enter("sudo journalctl --sync; sudo journalctl --unit handoff-review")
    assert "digest" in visit(f"/?token={token}")

    step("A yes on the page is sent, and a no is obeyed, with no timer")
    for job, fields, status in [
        ("liked", {"verdict": "approve"}, "published"),
        ("disliked", {"verdict": "reject", "reason": "Too long."}, "refused"),
    ]:
        write(HOME / f"jobs/{job}.toml", posting_job(f'"{receiver}/{job}"', review="required"))
        enter(f"sudo -u handoff-planner planner plan {job}")
        run = wait_for(job, "waiting")
        with stopped(TIMERS):
            give_verdict(run, **fields)
            wait_for(job, status)
    assert (Receiver.count("/liked"), Receiver.count("/disliked")) == (1, 0)

    step("An edit on the page is sealed at once, and published after one more yes")
    an_edit_is_published_after_one_more_yes()

    step("A reviewer stays signed in when it restarts")
    enter("sudo systemctl restart handoff-review")
    wait_until("the page answers", asks_for_the_token)
    assert "digest" in visit("/")
