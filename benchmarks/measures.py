"""The time and memory of a whole process, and a verdict on a figure."""

import resource
import subprocess
import time


def milliseconds_of(argv: list[str]) -> float:
    started = time.perf_counter()
    subprocess.run(argv, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return (time.perf_counter() - started) * 1000


def processor_seconds_of(argv: list[str], lines: int | None = None) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    ran = subprocess.run(argv, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    printed = ran.stdout.count(b"\n")
    assert lines in (None, printed), f"{argv} printed {printed} lines, not {lines}"
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def peak_mib_of(argv: list[str]) -> float:
    # A child of ours would start with Python's own peak.
    ran = subprocess.run(["time", "--format=%M", *argv], check=True, capture_output=True)
    return int(ran.stderr.splitlines()[-1]) / 1024


def meets(target: str, figure: float, limit: float) -> bool:
    verdict = "met" if figure <= limit else "MISSED"
    print(f"{target}: {figure:.2f}, at most {limit}: {verdict}")
    return figure <= limit
