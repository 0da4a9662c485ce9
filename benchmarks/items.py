"""Shows that ten times the items cost at most twelve times as much, and that their calls run side by side.

The model is a server in this process, so a command's processor time leaves it out. Each item gets a cited reply, and
each reply is a POST. `curl` beside it sends as many requests, and does nothing else. It exits 1 if a target is missed.
"""

import argparse
import json
import re
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

from handoff_home import FIRST_SLOT, add_binaries_option, run_id
from measures import meets, milliseconds_of, processor_seconds_of

RATIO_MAX = 12
SLOW_CALL_SECONDS = 0.2
JOB = """
prompt = "Answer each issue."
review = "none"
actions = ["act"]
expires_after = "90y"
model = {{ provider = "openai", name = "m", base_url = "{url}", parallel = {parallel} }}
inputs.issues = {{ file = "issues.json", unseen = true, id = "/number" }}
inputs.guide.file = "guide.md"
artifacts.reply = {{ kind = "message", each = "issue", sources = "cited", language = "en", links.from = "inputs" }}
destinations.tracker = {{ kind = "http", url = "{url}/issues/{{issue}}", json.body = "{{body}}" }}
[[steps]]
id = "answer"
to = "tracker"
send = "reply"
times = {{ min = 0, max = 300 }}
key = ["issue"]
params.issue = {{ from = "inputs.issues", field = "/number" }}
once_per = "7d"
"""
QUESTION = "When I export a notebook of {} notes, the pictures are left out. How do I keep them? "
ANSWER = "Open the File menu, choose Export, and tick the box that keeps your pictures."


def reply_to(request: str) -> object:
    if "Now write" in request:
        return {"text": [{"sources": ["guide#1"], "text": ANSWER}]}
    numbers = dict.fromkeys(re.findall(r"notebook of (\d+) notes", request))
    return {"steps": [{"id": "answer", "params": {"issue": int(number)}} for number in numbers]}


@contextmanager
def serving(call_seconds: float) -> Iterator[str]:
    """Is both the model and the tracker."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = self.rfile.read(int(self.headers["Content-Length"])).decode()
            time.sleep(call_seconds)
            choice = {"message": {"content": json.dumps(reply_to(request))}, "finish_reason": "stop"}
            body = json.dumps(
                {"choices": [choice], "usage": {"prompt_tokens": 1, "completion_tokens": 1}}
            ).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@contextmanager
def home_of(binaries: Path, url: str, size: int, parallel: int = 4) -> Iterator[dict[str, list[str]]]:
    """Yields the command lines to measure, in their order."""
    with TemporaryDirectory() as scratch:
        home = Path(scratch)
        (home / "jobs").mkdir()
        (home / "jobs/triage.toml").write_text(JOB.format(url=url, parallel=parallel))
        (home / "guide.md").write_text(f"{ANSWER}\n\n" * 50)
        issues = [{"number": n, "title": "Export", "body": QUESTION.format(n) * 6} for n in range(size)]
        (home / "issues.json").write_text(json.dumps(issues))
        planner, executor = ([str(binaries / name), "--home", scratch] for name in ("planner", "executor"))
        run = f"triage/{run_id(FIRST_SLOT)}"
        yield {
            "planner plan": [*planner, "plan", "triage", "--slot", FIRST_SLOT.isoformat()],
            "executor show": [*executor, "show", run],
            "executor run": [*executor, "run", run],
            "curl": ["curl", "--silent", "--fail", "--data", ANSWER, f"{url}/issues/[1-{size}]"],
        }
        written = len(list((home / "runs" / run / "items/reply").glob("*.raw.md")))
        assert written == size, f"only {written} of {size} texts were written"


def costs(binaries: Path, url: str, size: int, rounds: int) -> dict[str, float]:
    trials = []
    for _ in range(rounds):
        with home_of(binaries, url, size) as commands:
            trials.append({name: processor_seconds_of(argv) for name, argv in commands.items()})
    return {name: statistics.median(trial[name] for trial in trials) for name in trials[0]}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_binaries_option(parser)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()

    with serving(0) as url:
        few, many = (costs(options.binaries, url, size, options.rounds) for size in (30, 300))
    verdicts = [
        meets(
            f"{name}, {few[name]:.3f} s for 30 and {many[name]:.3f} s for 300",
            many[name] / few[name],
            RATIO_MAX,
        )
        for name in few
    ]
    with serving(SLOW_CALL_SECONDS) as url:
        for parallel in (1, 4, 32):
            with home_of(options.binaries, url, 30, parallel) as commands:
                seconds = milliseconds_of(commands["planner plan"]) / 1000
            print(f"30 items at {SLOW_CALL_SECONDS} s a call, parallel = {parallel}: {seconds:.2f} s")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
