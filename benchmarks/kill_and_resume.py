"""Gives Handoff, DBOS and LangGraph the same `kill -9`, resumes, and counts effects.

The kill falls when the receiver has the POST and has not replied. All three send a key
that stays the same on resume; the receiver either honours it or ignores it.

Running an unfinished step again is how DBOS and LangGraph are meant to work: they leave
idempotence to the step's author. Handoff does so only if its job says that the receiver
is `idempotent`, and otherwise stops for a person. So it is also tried with a job that
says so wrongly.

It needs the packages in requirements.txt.
"""

import argparse
import json
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from handoff_home import Home, add_binaries_option
from receiver import PATIENCE_SECONDS, receiving

IDEMPOTENT = 'idempotent = true\nlands_within = "50ms"\n'
IN_DOUBT_EXIT_CODE = 5

# Given a folder and the receiver's address, returns a command that starts or resumes.
Prepare = Callable[[Path, str], list[str]]


@dataclass(frozen=True)
class Case:
    tool: str
    prepare: Prepare
    honours_keys: bool


def handoff(binaries: Path, settings: str, folder: Path, url: str) -> list[str]:
    return Home(binaries, folder, url, settings).seal()


def peer(script: str, _folder: Path, url: str) -> list[str]:
    return [sys.executable, str(Path(__file__).resolve().parent / "peers" / script), url]


def cases(binaries: Path) -> list[Case]:
    plain = partial(handoff, binaries, "")
    keyed = partial(handoff, binaries, IDEMPOTENT)
    dbos = partial(peer, "with_dbos.py")
    langgraph = partial(peer, "with_langgraph.py")
    return [
        Case("Handoff", plain, honours_keys=False),
        Case("Handoff, wrongly told `idempotent`", keyed, honours_keys=False),
        Case(f"DBOS {version('dbos')}", dbos, honours_keys=False),
        Case(f"LangGraph {version('langgraph')}", langgraph, honours_keys=False),
        Case("Handoff, told `idempotent`", keyed, honours_keys=True),
        Case(f"DBOS {version('dbos')}", dbos, honours_keys=True),
        Case(f"LangGraph {version('langgraph')}", langgraph, honours_keys=True),
    ]


def trial(case: Case) -> tuple[int, int, str]:
    """Returns the POSTs received, their effects, and how the resumed run ended."""
    # With no other variables, neither peer finds an account to report to.
    env = {"PATH": os.environ["PATH"]}
    with TemporaryDirectory() as folder, receiving(answers_first_post=False) as receiver:
        argv = case.prepare(Path(folder), receiver.url)
        with subprocess.Popen(argv, cwd=folder, env=env, stderr=subprocess.PIPE) as first:
            has_posted = receiver.has_post.wait(PATIENCE_SECONDS)
            first.kill()
            if not has_posted:
                sys.exit(f"{case.tool} sent nothing: {first.communicate()[1]!r}")
        resumed = subprocess.run(
            argv, cwd=folder, env=env, capture_output=True, text=True, timeout=PATIENCE_SECONDS, check=False
        )
        effects = receiver.effects(honours_keys=case.honours_keys)
        return len(receiver.posts), effects, ending_of(resumed)


def ending_of(resumed: subprocess.CompletedProcess[str]) -> str:
    if resumed.returncode == 0:
        return "finished"
    if resumed.returncode == IN_DOUBT_EXIT_CODE:
        return f"stopped as `{json.loads(resumed.stdout)['status']}`"
    sys.exit(f"{resumed.args} did not resume:\n{resumed.stderr}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_binaries_option(parser)
    parser.add_argument("--trials", type=int, default=5)
    arguments = parser.parse_args()

    print("| receiver | tool | POSTs | effects | on resume | trials |")
    print("| --- | --- | --- | --- | --- | --- |")
    for case in cases(arguments.binaries):
        receiver = "honours keys" if case.honours_keys else "ignores keys"
        seen = Counter(trial(case) for _ in range(arguments.trials))
        for (posts, effects, ending), count in seen.most_common():
            trials = f"{count} of {arguments.trials}"
            print(f"| {receiver} | {case.tool} | {posts} | {effects} | {ending} | {trials} |")


if __name__ == "__main__":
    main()
