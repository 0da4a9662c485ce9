"""A Handoff home whose one job sends an article to a webhook."""

import argparse
import json
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

# In the past, since `run` and `serve` read the real clock, and a future slot takes other paths.
FIRST_SLOT = datetime(2026, 1, 5, 7, tzinfo=UTC)
JOB = """
prompt = "Tell our users what changed."
review = "none"

[artifacts.article]
kind = "article"
language = "en"
outline = ["## New", "## Fixed"]

[destinations.hook]
kind = "webhook"
"""
ARTICLE = """## New

You can now search inside the files that you have attached to a note. The results show
the page on which each match was found, and open the file at that page. Shared notebooks
have a history, so you can see who changed a note and bring an earlier version back.

## Fixed

The reminders no longer arrive an hour late when the clocks change. A note that was
edited on two devices at once now keeps both versions, and asks you which one to use.
Large pictures no longer slow down the list of notes on older phones.
"""


def add_binaries_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--binaries",
        type=release_binaries,
        default=str(Path(__file__).parent.parent / "target/release"),
        help="the folder with release builds of planner and executor",
    )


def release_binaries(folder: str) -> Path:
    for binary in (Path(folder, "planner"), Path(folder, "executor")):
        if not binary.is_file():
            raise argparse.ArgumentTypeError(f"{binary} has not been built")
        if b"HANDOFF_CRASH" in binary.read_bytes():
            raise argparse.ArgumentTypeError(f"{binary} has a debug build's crash points")
    return Path(folder).resolve()


class Home:
    def __init__(self, binaries: Path, path: Path, url: str, settings: str = "", job: str = "digest") -> None:
        self.binaries = binaries
        self.path = path
        self.job = job
        self.next_slot = FIRST_SLOT
        decision = {"action": "act", "content": {"article": {"title": "This week"}}}
        (path / "jobs").mkdir(parents=True)
        (path / f"jobs/{job}.toml").write_text(f'{JOB}url = "{url}"\n{settings}')
        (path / "draft").mkdir()
        (path / "draft/decision.json").write_text(json.dumps(decision))
        (path / "draft/article.raw.md").write_text(ARTICLE)

    def seal(self) -> list[str]:
        """Seals the next slot, and returns the command line that runs it."""
        slot = self.next_slot
        self.next_slot += timedelta(hours=1)
        home = ["--home", str(self.path)]
        seal = ["seal", self.job, "--from", str(self.path / "draft")]
        planner = [str(self.binaries / "planner"), *home, *seal]
        subprocess.run([*planner, "--slot", slot.isoformat()], check=True, capture_output=True)
        return [str(self.binaries / "executor"), *home, "run", f"{self.job}/{run_id(slot)}"]


def run_id(slot: datetime) -> str:
    return slot.strftime("%Y-%m-%dT%H%M%SZ")
