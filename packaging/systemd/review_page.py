"""The manual's unit for `executor serve`, behind its line for nginx."""

import http.cookiejar
import json
import re
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

import manual
from first_slot import SITE, start_nginx
from host import HOME, TIMERS, enter, step, stopped, wait_for, wait_until, write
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


def give_verdict(run: Path, **fields: str) -> None:
    path = f"/runs/{run.parent.name}/{run.name}"
    seal = re.search(r'name="seal" value="(\w+)"', visit(path))
    assert seal, "the page has no form"
    visit(path, {"seal": seal[1], "by": "Alex", **fields})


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

    step("A reviewer stays signed in when it restarts")
    enter("sudo systemctl restart handoff-review")
    wait_until("the page answers", asks_for_the_token)
    assert "digest" in visit("/")
