"""Follows docs/install.md, with the Debian package."""

from collections.abc import Iterator
from contextlib import contextmanager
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
    journal,
    refused,
    step,
    stopped,
    unit_property,
    wait_for,
    wait_until,
    wait_until_idle,
    write,
)
from stand_ins import Receiver, posting_job, serve

RECEIVER = serve(Receiver)
# What the operator does in `sudoedit`.
EDITOR = f"""#!/usr/bin/python3
import pathlib, sys
job = pathlib.Path(sys.argv[-1])
job.write_text({due_now()!r} + job.read_text() + {first_slot.MODEL!r})
"""


def install(which: str) -> None:
    enter(manual.line("install.md", "apt install"), Path("/mnt") / which)


def apt(action: str) -> None:
    enter(f"sudo {manual.inline('install.md', f'apt {action}')} --yes")


def triggers_are(state: str) -> None:
    found = unit_property("ActiveState", TRIGGERS)
    assert found == [state] * 3, found


def plan(job: str, url: str) -> None:
    write(HOME / f"jobs/{job}.toml", posting_job(url))
    enter(f"sudo -u handoff-planner planner plan {job}")


@contextmanager
def a_step_under_way(job: str) -> Iterator[None]:
    """A step whose receiver answers only afterwards, and which must then have been sent once."""
    Receiver.may_answer.clear()
    plan(job, f'"{RECEIVER}/slow/{job}"')
    wait_until("the step has begun", lambda: Receiver.count(f"/slow/{job}"))
    yield
    Receiver.may_answer.set()
    wait_for(job, "published")
    assert Receiver.count(f"/slow/{job}") == 1


def the_manuals_lines_install_it() -> None:
    step("The package installs, and starts nothing")
    install("first")
    triggers_are("inactive")

    step("The manual's lines start the timers")
    first_slot.start_hub()
    first_slot.start_nginx()
    write("/usr/local/bin/edit", EDITOR)
    Path("/usr/local/bin/edit").chmod(0o755)
    enter(f"export EDITOR=edit\n{manual.block('install.md', 'systemctl enable')}")
    triggers_are("active")


def a_credential_needs_no_new_unit() -> None:
    step("With the timers stopped, the path unit sends a run that needs a credential")
    write("/etc/handoff/executor/hook-url", f"{RECEIVER}/by-credential\n")
    enter(manual.line("install.md", "units --setup"))
    refused("sudo -u handoff-planner cat /etc/handoff/executor/hook-url", "Permission denied")
    with stopped(TIMERS):
        plan("secret", '{ credential = "hook-url" }')
        wait_for("secret", "published")
    assert Receiver.count("/by-credential") == 1


def an_upgrade_disturbs_no_tick() -> None:
    step("During an upgrade, a running tick finishes its step and goes on starting other jobs")
    with a_step_under_way("upgraded"):
        tick = unit_property("MainPID", "handoff-executor.service")
        install("newer")
        assert enter("dpkg-query --show handoff").strip().endswith("-2")
        triggers_are("active")
        plan("meanwhile", f'"{RECEIVER}/meanwhile"')
        wait_until("`meanwhile` is tried", lambda: "meanwhile" in journal("handoff-executor"))
        assert "no process could be started" not in journal("handoff-executor")
        wait_for("meanwhile", "published")
        assert unit_property("MainPID", "handoff-executor.service") == tick


def removing_it_stops_the_timers() -> None:
    step("`apt remove` stops the timers, and leaves a running tick to finish")
    with a_step_under_way("removed"):
        apt("remove")
        assert not Path("/usr/bin/executor").exists()
        triggers_are("inactive")
    wait_until_idle("handoff-executor.service")

    step("Installing it again starts them")
    install("newer")
    triggers_are("active")
    plan("back", f'"{RECEIVER}/back"')
    wait_for("back", "published")


def purging_it_disables_them() -> None:
    step("`apt purge` disables them, and keeps the ledger, the secrets and the model")
    apt("purge")
    triggers_are("inactive")
    assert not list(Path("/etc/systemd/system").glob("*.wants/handoff-[ep]*"))
    assert Path("/etc/handoff/executor/hook-url").exists()
    assert any(first_slot.CACHE.glob("*/snapshots/*/model.safetensors"))
    assert any(HOME.glob("ledger/digest/*Z.jsonl"))
    install("newer")
    triggers_are("inactive")
    assert attempt(f"systemctl is-enabled {TRIGGERS}").stdout.split() == ["disabled"] * 3

    step("After all that, nothing is sent again")
    for service in ("handoff-planner.service", "handoff-executor.service"):
        wait_until_idle(service)
        enter(f"sudo systemctl start {service}")
    paths = [path for path, _ in Receiver.posts]
    assert len(paths) == len(set(paths)), paths
    # The first slot's post, and the one that was edited.
    assert len(list((HOME / "public").iterdir())) == 2


if __name__ == "__main__":
    begin()
    the_manuals_lines_install_it()
    first_slot.is_published()
    a_credential_needs_no_new_unit()
    review_page.takes_verdicts(RECEIVER)
    an_upgrade_disturbs_no_tick()
    removing_it_stops_the_timers()
    purging_it_disables_them()
