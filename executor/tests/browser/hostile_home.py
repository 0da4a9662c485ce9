"""A home in which every field that a model, an input or a reviewer fills holds markup and escapes."""

import json
import subprocess
import sys
from pathlib import Path

MARKUP = "</pre></textarea></title>\"'><img src=x onerror=hit()><script>hit()</script>"
HOSTILE = f"{MARKUP}\x1b[2J\u202e{'W' * 90}"
TITLE = f"News {MARKUP}\u202e"
SECTION = f"""{HOSTILE}

<iframe src="https://example.net/frame"></iframe><style>body {{ display: none }}</style>

![a picture](https://example.net/pixel.png) and [our site](https://example.net/elsewhere), &#8238;

| a | b |
| :-: | --: |
| `{"x" * 200}` | <form><button>Approve</button></form> |
"""
JOB = f"""
prompt = "Tell our users what changed."
model = {{ provider = "command", argv = [{json.dumps(sys.executable)}, "model.py"] }}
inputs.notes.file = "notes.txt"
destinations.site = {{ kind = "directory", path = "public" }}
destinations.tracker = {{ kind = "command", argv = ["./tracker.sh", "{{label}}"] }}
steps = [
  {{ id = "post", to = "site", send = "article" }},
  {{ id = "label", to = "tracker", send = "note", params.label.type = "string" }},
]

[artifacts.article]
kind = "article"
outline = ["## New"]
links.max = 10
allow = ["html", "hidden_characters"]

[artifacts.note]
kind = "message"
allow = ["html", "hidden_characters"]
"""
MODEL = """
import json, os
wanted = json.load(open(os.environ["HANDOFF_SCHEMA_FILE"]))["properties"]
print(json.dumps(next(reply for reply in json.load(open("replies.json")) if reply.keys() & wanted)))
"""


class HostileHome:
    def __init__(self, binaries: Path, path: Path) -> None:
        self.binaries, self.path = binaries, path
        (path / "jobs").mkdir()
        (path / "jobs/digest.toml").write_text(JOB)
        (path / "notes.txt").write_text(HOSTILE)
        (path / "model.py").write_text(MODEL)
        (path / "tracker.sh").write_text('#!/bin/sh\necho "$1" >&2\ntest ! -e broken\n')
        (path / "tracker.sh").chmod(0o755)
        self.have_the_model_write(SECTION)

    def have_the_model_write(self, section: str) -> None:
        article = {"title": TITLE, "language": "en", "tags": ["news"]}
        decision = {
            "action": "act",
            "reason": HOSTILE,
            "content": {"article": article, "note": {"language": "en"}},
            "steps": [{"id": "post"}, {"id": "label", "params": {"label": MARKUP}}],
        }
        replies = [decision, {"section_1": section}, {"text": HOSTILE}]
        (self.path / "replies.json").write_text(json.dumps(replies))

    def run(self, binary: str, *arguments: str) -> dict[str, str]:
        ran = subprocess.run(
            [self.binaries / binary, *arguments], cwd=self.path, capture_output=True, check=False
        )
        return json.loads(ran.stdout)

    def plan(self, day: int) -> str:
        line = self.run("planner", "plan", "digest", "--slot", f"2027-01-{day:02}T07:00:00Z")
        assert line["status"] == "sealed", line
        (self.path / line["run"] / "approvals").mkdir()
        (self.path / line["run"] / "approvals" / MARKUP.replace("/", "")).write_text(HOSTILE)
        return line["run"]
