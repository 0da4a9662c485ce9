"""The container, as an operator with `sudo` sees it."""

import json
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

HOME = Path("/srv/handoff")
TIMERS = "handoff-planner.timer handoff-executor.timer"
TRIGGERS = f"{TIMERS} handoff-executor.path"
BEGUN = time.monotonic()


def begin() -> None:
    """Refuses any host but the test's container, and adds the operator."""
    assert Path("/proc/1/comm").read_text() == "systemd\n", "systemd is not running"
    assert Path("/outcome").is_dir(), "this changes the host, so only test.sh may start it"
    subprocess.run(["useradd", "--create-home", "alex"], check=True)
    write("/etc/sudoers.d/alex", "alex ALL=(ALL) NOPASSWD: ALL\n")


def step(claim: str) -> None:
    print(f"{time.monotonic() - BEGUN:4.0f} s  {claim}")


def attempt(lines: str, folder: Path = HOME) -> subprocess.CompletedProcess[str]:
    """Types lines as the operator. Their stderr is in `stdout` too."""
    return subprocess.run(
        ["runuser", "-u", "alex", "--", "bash", "-euo", "pipefail", "-c", lines],
        cwd=folder if folder.exists() else "/",
        env={"PATH": "/usr/local/bin:/usr/bin:/usr/sbin", "LC_ALL": "C.UTF-8"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
        check=False,
    )


def enter(lines: str, folder: Path = HOME) -> str:
    ran = attempt(lines, folder)
    assert ran.returncode == 0, f"{lines}\nexited {ran.returncode}:\n{ran.stdout}"
    return ran.stdout


def refused(lines: str, saying: str) -> None:
    ran = attempt(lines)
    assert ran.returncode != 0 and saying in ran.stdout, f"{lines}\nexited {ran.returncode}:\n{ran.stdout}"


def finds_nothing(lines: str) -> None:
    found = enter(lines)
    assert not found, f"{lines}\nfound:\n{found}"


def write(path: Path | str, text: str) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def wait_until(what: str, holds: Callable[[], object], seconds: int = 240) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline, f"waited {seconds} s until {what}"
        time.sleep(0.25)


def unit_property(name: str, units: str) -> list[str]:
    return enter(f"systemctl show --value --property {name} {units}").split()


def wait_until_idle(service: str) -> None:
    wait_until(f"{service} ends", lambda: unit_property("ActiveState", service)[0] in ("inactive", "failed"))


@contextmanager
def stopped(triggers: str) -> Iterator[None]:
    """Begins once no tick is running, since the path unit misses what happens just as one ends."""
    enter(f"sudo systemctl stop {triggers}")
    wait_until_idle("handoff-planner.service")
    wait_until_idle("handoff-executor.service")
    yield
    enter(f"sudo systemctl start {triggers}")


def journal(service: str) -> str:
    return enter(f"sudo journalctl --sync; sudo journalctl --output cat --unit {service}")


def due_now() -> str:
    """A schedule with one slot, which has just come."""
    return time.strftime('schedule = "%M %H * * *"\n', time.gmtime())


def runs_of(job: str, home: Path = HOME) -> list[Path]:
    folder = home / "runs" / job
    return sorted([*folder.glob("*Z"), *folder.glob("*Z.r[0-9]")])


def result_of(run: Path) -> Any:
    file = run / "publish-result.json"
    return json.loads(file.read_text()) if file.exists() else {"status": None}


def wait_for(job: str, status: str, home: Path = HOME) -> Path:
    """The job's newest run, once it has this status."""
    wait_until(f"`{job}` is sealed", lambda: runs_of(job, home))
    wait_until(f"`{job}` is {status}", lambda: result_of(runs_of(job, home)[-1])["status"] == status)
    return runs_of(job, home)[-1]
