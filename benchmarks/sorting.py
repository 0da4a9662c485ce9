#!/usr/bin/env python3
"""Measures how often the embedded model gives a commit subject the kind that its author gave it.

Each line of the file is a subject that starts with `feat:`, `fix:` or `docs:`. The model sees it without that label.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections import Counter
from itertools import islice
from pathlib import Path

from handoff_home import add_binaries_option

KINDS = {"feat": "feature", "fix": "bug fix", "docs": "documentation"}
# With more, the planner may have enough picks before it has asked about them all.
SUBJECTS_PER_RUN = 12
JOB = """
prompt = "Tell our users what changed."
actions = ["act"]
inputs.commits.file = "commits.txt"
artifacts.article = {{ kind = "article", sources = "quoted", title = "Changes" }}
destinations.site = {{ kind = "directory", path = "public" }}
model = {{ provider = "embedded", name = "{model}", seed = 1 }}
"""


def kinds_given(binaries: Path, model: str, subjects: list[str]) -> dict[str, str]:
    """By subject. The planner does not ask about one that its own rules take for housekeeping."""
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        (home / "jobs").mkdir()
        (home / "jobs/sort.toml").write_text(JOB.format(model=model))
        (home / "commits.txt").write_text("".join(f"- {subject}\n" for subject in subjects))
        plan = [str(binaries / "planner"), "-q", "plan", "sort"]
        line = json.loads(subprocess.run(plan, cwd=home, check=True, stdout=subprocess.PIPE).stdout)
        calls = map(json.loads, (home / line["run"] / "transcript.jsonl").read_text().splitlines())
        return {call["prompt"][-1]["content"].splitlines()[-1][2:-3]: call["reply"].strip() for call in calls}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_binaries_option(parser)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("subjects", type=Path)
    options = parser.parse_args()
    labelled = re.findall(
        r"^(feat|fix|docs)(?:\(.*?\))?!?: (.+)$", options.subjects.read_text(), re.MULTILINE
    )

    counts: Counter[tuple[str, str]] = Counter()
    rest = iter(labelled)
    while batch := list(islice(rest, SUBJECTS_PER_RUN)):
        given = kinds_given(options.binaries, options.model, [subject for _, subject in batch])
        counts.update((KINDS[label], given.get(subject, "not asked")) for label, subject in batch)
    for (wanted, found), count in sorted(counts.items()):
        print(f"{wanted:14} as {found:14} {count:4}")
    agreed = sum(count for (wanted, found), count in counts.items() if wanted == found)
    asked = sum(count for (_, found), count in counts.items() if found != "not asked")
    print(f"agreed on {agreed} of the {asked} that it was asked about, out of {len(labelled)}")


if __name__ == "__main__":
    main()
