"""Times the inbox, a job's page and a search, in a home with 100 past runs and in one with 100,000."""

import argparse
import json
import shutil
import statistics
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path

from handoff_home import ARTICLE, FIRST_SLOT, Home, add_binaries_option, run_id

WAITING = 5
ROUNDS = 300
# A little more than the time between the server's own looks at the folders.
SETTLING_SECONDS = 12
PAGES = [
    ("the inbox", "/", f"{WAITING} runs need you"),
    ("a job's page", "/jobs/digest", "Issue 7 of the digest"),
    ("a search that finds some", "/jobs/digest?q=issue+77+digest", " found"),
    ("a search that finds none", "/jobs/digest?q=zebra", "No run fits"),
]
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def make_home(binaries: Path, path: Path, past_runs: int) -> Home:
    """One real finished run, its plan, result and ledger repeated for earlier slots, then the open runs."""
    home = Home(binaries, path, "")
    job = path / "jobs/digest.toml"
    before_url = job.read_text().split('kind = "webhook"')[0]
    job.write_text(before_url.replace('review = "none"', "") + 'kind = "directory"\npath = "public"\n')

    def executor(*arguments: str) -> None:
        subprocess.run([binaries / "executor", "--home", path, *arguments], check=True, capture_output=True)

    first = home.seal()[-1]
    executor("approve", first)
    executor("run", first)
    plan = json.loads((path / "runs" / first / "plan.json").read_text())
    for hours in range(1, past_runs):
        past = f"digest/{run_id(FIRST_SLOT - timedelta(hours=hours))}"
        (path / "runs" / past).mkdir()
        shutil.copy(path / "runs" / first / "publish-result.json", path / "runs" / past)
        plan["decision"]["content"]["article"]["title"] = f"Issue {hours} of the digest"
        (path / "runs" / past / "plan.json").write_text(json.dumps(plan))
        (path / "runs" / past / "article.raw.md").write_text(ARTICLE)
        shutil.copy(path / f"ledger/{first}.jsonl", path / f"ledger/{past}.jsonl")
    for _ in range(WAITING):
        home.seal()
    executor("reject", home.seal()[-1], "--reason", "Too long.")
    executor("tick")
    return home


@contextmanager
def served(home: Home) -> Iterator[str]:
    serve = [str(home.binaries / "executor"), "--home", str(home.path), "serve", "--quiet", "--listen", "0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().strip()
        finally:
            server.kill()


def read(url: str, path: str) -> str:
    site, _, token = url.partition("/?")
    with DIRECT.open(f"{site}{path}{'&' if '?' in path else '?'}{token}") as answer:
        return str(answer.read().decode())


def milliseconds(url: str, path: str, words: str) -> float:
    start = time.perf_counter()
    page = read(url, path)
    elapsed = time.perf_counter() - start
    assert words in page, path
    return elapsed * 1000


def inbox(url: str, waiting: int) -> float:
    return milliseconds(url, "/", f"{waiting} runs need you")


def until_all_are_read(url: str) -> float:
    start = time.perf_counter()
    while "still being read" in read(url, "/jobs/digest"):
        time.sleep(0.5)
    return (time.perf_counter() - start) * 1000


def report(what: str, few: float, many: float) -> None:
    print(f"{what:44} {few:9.1f} {many:9.1f} {many / few:8.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_binaries_option(parser)
    parser.add_argument("--past-runs", type=int, default=100_000)
    arguments = parser.parse_args()

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        sizes = {"few": 100, "many": arguments.past_runs}
        homes = [make_home(arguments.binaries, folder / name, size) for name, size in sizes.items()]
        urls = [stack.enter_context(served(home)) for home in homes]
        print(f"{'milliseconds, by past runs':44} {sizes['few']:9} {sizes['many']:9} {'ratio':>8}")
        report("the first request", *(inbox(url, WAITING) for url in urls))
        report("then, until the search knows every run", *map(until_all_are_read, urls))

        # In turns, so that a busy moment slows both.
        for what, path, words in PAGES:
            rounds = [[milliseconds(url, path, words) for url in urls] for _ in range(ROUNDS)]
            report(f"{what}, median of {ROUNDS}", *map(statistics.median, zip(*rounds, strict=True)))

        for number, wait in enumerate((SETTLING_SECONDS, 0), start=1):
            for home in homes:
                home.seal()
            time.sleep(wait)
            report(
                f"the inbox, {wait} s after a new run",
                *(inbox(url, WAITING + number) for url in urls),
            )


if __name__ == "__main__":
    main()
