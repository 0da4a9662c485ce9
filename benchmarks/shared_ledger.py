"""Runs a second on a PostgreSQL ledger, beside pgbench making the same two commits.

    .ci/parts/with-postgres python benchmarks/shared_ledger.py

Each executor has its own home and job, and each run verifies its seal, claims its job,
commits an intent, sends a webhook, commits the outcome and writes its result. pgbench only
inserts those two lines. Both are measured on one connection, and on a new one for each run.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from handoff_home import Home, add_binaries_option
from receiver import Receiver, receiving

COUNTS = (1, 2, 4, 8)
PGBENCH_SECONDS = 2
EARLIER = """
    INSERT INTO handoff_records (job, slot, seq, line)
    SELECT 'earlier-' || n % 1000, (n / 1000)::text, 1, repeat('x', 400)
    FROM generate_series(1, {count}) AS n"""
COMMIT = """
INSERT INTO handoff_records (job, slot, seq, line, claim, sender, lease_end)
VALUES ('job-' || :client_id, :slot::text, {seq}, $line${line}$line$, :slot, {lease});"""


class Host:
    def __init__(self, binaries: Path, folder: Path, url: str, runs: int) -> None:
        self.home = Home(binaries, folder, url, job=folder.name)
        (folder / "handoff.toml").write_text("ledger = { postgres = { env = 'DATABASE_URL' } }")
        self.commands = [self.home.seal() for _ in range(runs)]

    def forget_results(self) -> None:
        for name in ("journal.jsonl", "publish-result.json"):
            for file in self.home.path.glob(f"runs/*/*/{name}"):
                file.unlink()

    def run_in_one_process(self) -> None:
        lines = (json.dumps({"run": argv[-1], "status": "sealed"}) for argv in self.commands)
        argv = [*self.commands[0][:-1], "-"]
        subprocess.run(argv, input="\n".join(lines).encode(), check=True, capture_output=True)

    def run_a_process_each(self) -> None:
        for argv in self.commands:
            subprocess.run(argv, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def sql(statement: str) -> str:
    argv = ["psql", "-qAtX", "-c", statement, os.environ["DATABASE_URL"]]
    return subprocess.run(argv, check=True, capture_output=True, text=True).stdout


def start_afresh(hosts: list[Host]) -> None:
    sql("DELETE FROM handoff_records WHERE job LIKE 'job-%'")
    sql("VACUUM handoff_records")
    for host in hosts:
        host.forget_results()
    os.sync()


def handoff_rate(hosts: list[Host], work: Callable[[Host], None], receiver: Receiver) -> float:
    start_afresh(hosts)
    posts_before, runs = len(receiver.posts), sum(len(host.commands) for host in hosts)
    started = time.perf_counter()
    with ThreadPoolExecutor(len(hosts)) as pool:
        list(pool.map(work, hosts))
    seconds = time.perf_counter() - started
    if len(receiver.posts) - posts_before != runs:
        sys.exit("not every run made exactly one POST")
    return runs / seconds


def write_pgbench_script(script: Path) -> None:
    """Its lines are those of a real run, which must have been made."""
    rows = sql("SELECT line FROM handoff_records WHERE job = 'job-0' ORDER BY slot, seq LIMIT 2")
    # pgbench would take a colon for the start of a variable.
    intent, outcome = rows.replace(":", "=").splitlines()
    script.write_text(
        r"\set slot random(1, 4000000000000000000)"
        + COMMIT.format(seq=1, line=intent, lease="'host', now() + interval '1 minute'")
        + COMMIT.format(seq=2, line=outcome, lease="NULL, NULL")
    )


def pgbench_rate(script: Path, clients: int, *options: str) -> float:
    start_afresh([])
    argv = ["pgbench", "--no-vacuum", f"--file={script}", f"--time={PGBENCH_SECONDS}"]
    argv += [f"--client={clients}", f"--jobs={clients}", *options, os.environ["DATABASE_URL"]]
    report = subprocess.run(argv, check=True, capture_output=True, text=True).stdout
    return float(re.findall(r"tps = ([\d.]+)", report)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_binaries_option(parser)
    parser.add_argument("--runs", type=int, default=40, help="for each executor")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--earlier-records", type=int, default=1_000_000)
    arguments = parser.parse_args()
    port, password = (os.environ[f"HANDOFF_TEST_POSTGRES_{key}"] for key in ("PORT", "PASSWORD"))
    server = f"loader:{password}@127.0.0.1:{port}"
    os.environ["DATABASE_URL"] = f"postgres://{server}/postgres?sslmode=require"

    with TemporaryDirectory() as folder, receiving() as receiver:
        hosts = [
            Host(arguments.binaries, Path(folder, f"job-{number}"), receiver.url, arguments.runs)
            for number in range(max(COUNTS))
        ]
        hosts[0].run_in_one_process()
        script = Path(folder, "two-commits.sql")
        write_pgbench_script(script)
        sql(EARLIER.format(count=arguments.earlier_records))
        sql("ANALYZE")

        print("| executors | one connection | pgbench | a process a run | pgbench -C |")
        print("| --- | --- | --- | --- | --- |")
        for count in COUNTS:
            rounds = [
                (
                    handoff_rate(hosts[:count], Host.run_in_one_process, receiver),
                    pgbench_rate(script, count),
                    handoff_rate(hosts[:count], Host.run_a_process_each, receiver),
                    pgbench_rate(script, count, "--connect"),
                )
                for _ in range(arguments.rounds)
            ]
            medians = (f"{statistics.median(rates):,.0f}" for rates in zip(*rounds, strict=True))
            print(f"| {count} | {' | '.join(medians)} |", flush=True)


if __name__ == "__main__":
    main()
