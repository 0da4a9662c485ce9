"""Times an idle tick of each binary, as the number of jobs and of past runs grows.

Each job is daily, and has nothing due. A job with a past has one run that was really sealed and
published; its other runs are links to that one's files. The homes take turns in a shuffled order.
It needs GNU time, and exits 1 if a target is missed.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from handoff_home import FIRST_SLOT, add_binaries_option, run_id
from measures import meets, milliseconds_of, peak_mib_of

PAST_RATIO_MAX = 1.2
JOBS_RATIO_MAX = 10
PEAK_MIB_MAX = 50
BINARIES = ("planner", "executor")
FEW, MANY, WITH_PAST = (100, 0), (1000, 0), (1000, 100_000)
NOW = FIRST_SLOT + timedelta(hours=5)
JOB = """
schedule = "0 8 * * *"
timezone = "Europe/Madrid"
review = "none"
destinations.out = { kind = "command", argv = ["true"] }
"""


def tick(binary: Path, home: Path, now: str = NOW.isoformat()) -> list[str]:
    return [str(binary), "--home", str(home), "tick", "--now", now]


def make_home(binaries: Path, home: Path, jobs: int, past_runs: int) -> None:
    names = [f"job-{number}" for number in range(jobs)]
    (home / "jobs").mkdir(parents=True)
    for name in names:
        (home / f"jobs/{name}.toml").write_text(JOB)
    if past_runs:
        for binary in BINARIES:
            subprocess.run(
                tick(binaries / binary, home, FIRST_SLOT.isoformat()), check=True, capture_output=True
            )
        for name in names:
            link_earlier_runs(home, name, past_runs // jobs - 1)
    # The first tick takes in what is new. Only those after it are idle.
    for binary in BINARIES * 2:
        subprocess.run(tick(binaries / binary, home), check=True, capture_output=True)


def link_earlier_runs(home: Path, job: str, count: int) -> None:
    runs, ledger, real = home / "runs" / job, home / "ledger" / job, run_id(FIRST_SLOT)
    files = list((runs / real).iterdir())
    for days in range(1, count + 1):
        earlier = run_id(FIRST_SLOT - timedelta(days=days))
        (runs / earlier).mkdir()
        for file in files:
            os.link(file, runs / earlier / file.name)
        os.link(ledger / f"{real}.jsonl", ledger / f"{earlier}.jsonl")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_binaries_option(parser)
    parser.add_argument("--rounds", type=int, default=50)
    options = parser.parse_args()

    with TemporaryDirectory() as scratch:
        commands: dict[tuple[str, tuple[int, int]], list[str]] = {}
        for size in (FEW, MANY, WITH_PAST):
            home = Path(scratch, f"{size[0]}-{size[1]}")
            make_home(options.binaries, home, *size)
            commands |= {(name, size): tick(options.binaries / name, home) for name in BINARIES}
        os.sync()
        times: dict[tuple[str, tuple[int, int]], list[float]] = {key: [] for key in commands}
        for _ in range(options.rounds):
            for key in random.sample(list(commands), len(commands)):
                times[key].append(milliseconds_of(commands[key]))
        peaks = {key: peak_mib_of(command) for key, command in commands.items()}

    verdicts = [meets("peak MiB", max(peaks.values()), PEAK_MIB_MAX)]
    for name in BINARIES:
        median = {size: statistics.median(times[name, size]) for size in (FEW, MANY, WITH_PAST)}
        for (jobs, past_runs), value in median.items():
            peak = peaks[name, (jobs, past_runs)]
            print(f"{name}, {jobs} jobs, {past_runs} past runs: {value:.1f} ms, {peak:.1f} MiB")
        by_past, by_jobs = median[WITH_PAST] / median[MANY], median[MANY] / median[FEW]
        verdicts.append(meets(f"{name}, with a past", by_past, PAST_RATIO_MAX))
        verdicts.append(meets(f"{name}, with ten times the jobs", by_jobs, JOBS_RATIO_MAX))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
