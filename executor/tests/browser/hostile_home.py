"""A home in which every field that a model, an input or a reviewer fills holds markup and escapes."""

from pathlib import Path

from home import MODEL, Home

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
{MODEL}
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


class HostileHome(Home):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.write("jobs/digest.toml", JOB)
        self.write("notes.txt", HOSTILE)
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
        self.write("replies.json", replies)

    def plan(self, day: int) -> str:
        line = self.run("planner", "plan", "digest", "--slot", f"2027-01-{day:02}T07:00:00Z")
        assert line["status"] == "sealed", line
        (self.path / line["run"] / "approvals").mkdir()
        (self.path / line["run"] / "approvals" / MARKUP.replace("/", "")).write_text(HOSTILE)
        return line["run"]
