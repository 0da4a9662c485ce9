"""Follows docs/schedules.md, with the units that `planner units` prints."""

import json
import shlex
from pathlib import Path

import first_slot
import manual
import review_page
from host import (
    HOME,
    TIMERS,
    TRIGGERS,
    attempt,
    begin,
    due_now,
    enter,
    finds_nothing,
    journal,
    refused,
    result_of,
    runs_of,
    step,
    stopped,
    wait_for,
    wait_until,
    write,
)
from stand_ins import Hub, Receiver, posting_job, serve

RECEIVER = serve(Receiver)
SECRETS = Path("/etc/handoff")


def install(folder: Path = HOME, options: str = "") -> None:
    lines = manual.block("schedules.md", "units --out").replace("planner units", f"planner units {options}")
    (start,) = (line for line in enter(lines, folder).splitlines() if "systemctl" in line)
    enter(f"sudo sh -c {shlex.quote(start)}")


def plan(words: str) -> None:
    enter(f"umask 077; sudo -u handoff-planner planner plan {words}")


def the_manuals_lines_install_it() -> None:
    step("The manual's lines install the units")
    enter(f"sudo install /mnt/bin/* /usr/local/bin; sudo planner init --home {HOME}")
    write(HOME / "handoff.toml", first_slot.MODEL)
    digest = HOME / "jobs/digest.toml"
    write(digest, due_now() + digest.read_text())
    first_slot.start_hub()
    first_slot.start_nginx()
    install()


def the_cache_is_used_again() -> None:
    step("The next tick needs no download")
    asked = len(Hub.asked)
    # A job that leaves nothing open calls no model, so this one has a parameter to choose.
    posting = posting_job(f'"{RECEIVER}/again"').replace('"hook" }', '"hook", params.loud.type = "boolean" }')
    job = due_now() + 'prompt = "Say that it is time."\nactions = ["act"]\n' + posting
    write(HOME / "jobs/again.toml", job)
    enter("sudo systemctl start --no-block handoff-planner")
    first_slot.wait_for_the_model("again")
    assert "SmolLM2-360M-Instruct" in (wait_for("again", "published") / "transcript.jsonl").read_text()
    assert Hub.asked[asked:] == []


def the_path_unit_starts_the_executor() -> None:
    step("With the timers stopped, the path unit starts each run that is sealed")
    write(HOME / "jobs/prompt.toml", posting_job(f'"{RECEIVER}/prompt"'))
    for count in (1, 2):
        with stopped(TIMERS):
            plan(f"prompt --slot $(date -uIs -d '-{3 - count} min')")
            wait_for("prompt", "published")
        assert Receiver.count("/prompt") == count


def each_user_has_its_own_secrets() -> None:
    step("Each kind of secret reaches its own service, and a missing one stops only its job")
    write(SECRETS / "planner/model-key", "key-of-the-model\n")
    write(SECRETS / "executor/hook-url", f"{RECEIVER}/by-credential\n")
    write(SECRETS / "executor/env", "HOOK_WORD=from-a-variable\n")
    write("/home/alex/hook-word", "from-a-file\n")
    Path("/home/alex").chmod(0o755)
    model = [
        "sh",
        "-c",
        """[ "${KEY#key-of-}" = the-model ] && echo '{"reason": "It is time.", "action": "act"}'""",
    ]
    write(
        HOME / "jobs/secret.toml",
        f"""{due_now()}prompt = "Go ahead?"
model = {{ provider = "command", argv = {json.dumps(model)}, env.KEY.credential = "model-key" }}
{posting_job('{ credential = "hook-url" }')}
headers = {{ Variable.env = "HOOK_WORD", File.file = "/home/alex/hook-word" }}
""",
    )
    write(HOME / "jobs/lacking.toml", due_now() + posting_job('{ credential = "later" }'))
    install()
    enter("sudo systemctl start --no-block handoff-planner")
    wait_for("secret", "published")
    (headers,) = (headers for path, headers in Receiver.posts if path == "/by-credential")
    assert (headers["variable"], headers["file"]) == ("from-a-variable", "from-a-file")
    assert result_of(wait_for("lacking", "deferred"))["error"]["code"] == "auth"
    for user, secret in [
        ("planner", SECRETS / "executor/hook-url"),
        ("planner", SECRETS / "executor/env"),
        ("planner", "/home/alex/hook-word"),
        ("planner", "/var/lib/handoff-executor/."),
        ("executor", SECRETS / "planner/model-key"),
    ]:
        refused(f"sudo -u handoff-{user} cat {secret}", "Permission denied")

    step("The manual's line runs a command with those secrets")
    check = manual.block("schedules.md", "systemd-run")
    refused(check, "later")
    write(SECRETS / "executor/later", f"{RECEIVER}/later\n")
    enter(manual.line("schedules.md", "units --setup"))
    enter(check)

    def is_sent() -> int:
        attempt("sudo systemctl start handoff-executor")
        return Receiver.count("/later")

    wait_until("the run that lacked its secret is sent", is_sent)


def a_post_sent_by_hand_can_be_read() -> None:
    step("nginx can read a post that root sent by hand, under umask 077")
    job = (HOME / "jobs/digest.toml").read_text()
    write(HOME / "jobs/notes.toml", job.replace("schedule =", "#", 1).replace("title =", "#", 1))
    decision = {"reason": "It is time.", "content": {"article": {"title": "By hand"}}}
    write("/tmp/draft/decision.json", json.dumps(decision))
    for file in ("article.raw.md", "article.sources.json"):
        write(f"/tmp/draft/{file}", (runs_of("digest")[0] / file).read_text())
    with stopped(TRIGGERS):
        enter("umask 077; sudo planner seal notes --from /tmp/draft | sudo executor run -")
    (post,) = (HOME / "public").glob("*-by-hand-*")
    assert first_slot.fetch(post) == post.read_bytes()
    finds_nothing("sudo find ledger public -user root")


def the_sandbox_holds_and_can_be_widened() -> None:
    step("A command cannot leave the sandbox, and git can push to a folder that the operator adds")
    enter("sudo install -d -o handoff-executor /var/www /opt/other")
    enter("sudo -u handoff-executor git init --quiet --bare --initial-branch main /var/www/site.git")
    write(
        "/etc/systemd/system/handoff-executor.service.d/override.conf",
        f"[Service]\n{manual.inline('schedules.md', 'ReadWritePaths=')}\n",
    )
    enter("sudo systemctl daemon-reload")
    tries = "exec >/var/www/tried 2>&1; touch /opt/other/file; chmod g+s /var/www; true"
    write(
        HOME / "jobs/tries.toml",
        f"""review = "none"
steps = [{{ id = "try", to = "shell" }}]
destinations.shell = {{ kind = "command", argv = {json.dumps(["sh", "-c", tries])} }}
""",
    )
    plan("tries")
    wait_for("tries", "published")
    tried = Path("/var/www/tried").read_text()
    assert "Read-only file system" in tried and "Operation not permitted" in tried, tried

    pushed = (HOME / "jobs/notes.toml").read_text().replace('kind = "directory"', 'kind = "git"')
    write(HOME / "jobs/pushed.toml", pushed + 'remote = "/var/www/site.git"\n')
    enter("sudo -u handoff-planner planner seal pushed --from /tmp/draft")
    wait_for("pushed", "published")
    assert "-by-hand-" in enter("sudo -u handoff-executor git -C /var/www/site.git ls-tree -r main")


def a_second_home_has_its_own_units() -> None:
    step("`--name` serves a second home, under /home and with an awkward name")
    home = Path("/home/alex/my 100% home")
    write(home / "jobs/other.toml", due_now() + posting_job(f'"{RECEIVER}/other"'))
    install(home, "--name second")
    enter("sudo systemctl start --no-block second-planner")
    assert (wait_for("other", "published", home) / "journal.jsonl").owner() == "second-executor"
    refused(f"sudo -u second-executor ls {HOME}/runs", "Permission denied")


def setup_refuses_what_would_not_work() -> None:
    step("`--setup` names a job that cannot be read, and a folder that cannot be written")
    setup, job = manual.line("schedules.md", "units --setup"), HOME / "jobs/closed.toml"
    write(job, (HOME / "jobs/notes.toml").read_text().replace('"public"', '"/usr/share"'))
    refused(setup, "handoff-executor cannot write /usr/share")
    job.chmod(0o600)
    refused(f"sudo {setup}", f"handoff-planner cannot read {job}")
    job.unlink()


def a_permission_that_cannot_be_set_is_told() -> None:
    step("A permission that cannot be set is an error, and the job goes on once it is fixed")
    # A default ACL takes the place of the umask, and the sandbox refuses the chmod that would fix it.
    enter("sudo setfacl --default --modify group::r-x runs")
    write(HOME / "jobs/shut.toml", due_now() + posting_job(f'"{RECEIVER}/shut"'))
    with stopped(TIMERS):
        refused("sudo systemctl start handoff-planner", "failed")
    assert "`shut` could not be given the mode 2770" in journal("handoff-planner")
    assert not (HOME / "runs/shut").exists()

    enter("sudo setfacl --remove-default runs; sudo systemctl start --no-block handoff-planner")
    wait_for("shut", "published")


def setup_mends_closed_runs() -> None:
    step("A run that is closed to the executor is not `ok` for long, and `--setup` fixes it")
    write(HOME / "jobs/old.toml", posting_job(f'"{RECEIVER}/old"'))
    with stopped(TRIGGERS):
        plan("old")
        enter("sudo chmod -R g-w runs/old")
        attempt("sudo systemctl start handoff-executor")
    assert "journal.jsonl: Permission denied" in journal("handoff-executor")
    late = attempt("sudo -u handoff-executor executor status old --json --now $(date -uIs -d '+20 min')")
    assert late.returncode == 1 and "journal.jsonl: Permission denied" in late.stdout, late.stdout
    enter(manual.line("schedules.md", "units --setup"))

    def is_sent() -> bool:
        attempt("sudo systemctl start handoff-executor")
        return bool(result_of(runs_of("old")[0])["status"] == "published")

    wait_until("the run is sent", is_sent)
    assert Receiver.count("/old") == 1


if __name__ == "__main__":
    begin()
    the_manuals_lines_install_it()
    first_slot.is_published()
    the_cache_is_used_again()
    the_path_unit_starts_the_executor()
    each_user_has_its_own_secrets()
    review_page.takes_verdicts(RECEIVER)
    a_post_sent_by_hand_can_be_read()
    the_sandbox_holds_and_can_be_widened()
    a_second_home_has_its_own_units()
    setup_refuses_what_would_not_work()
    a_permission_that_cannot_be_set_is_told()
    setup_mends_closed_runs()
