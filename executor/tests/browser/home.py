"""A home in a temporary folder, and the two binaries run in it."""

import json
import os
import subprocess
import sys
from pathlib import Path

BINARIES = Path(os.environ.get("HANDOFF_TEST_BINARIES", "target/debug")).resolve()
MODEL = f'model = {{ provider = "command", argv = [{json.dumps(sys.executable)}, "-IS", "model.py"] }}'
SCRIPTED_MODEL = """
import json, os
wanted = json.load(open(os.environ["HANDOFF_SCHEMA_FILE"]))["properties"]
print(json.dumps(next(reply for reply in json.load(open("replies.json")) if reply.keys() & wanted)))
"""


class Home:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.write("model.py", SCRIPTED_MODEL)
        (path / "jobs").mkdir(exist_ok=True)

    def write(self, name: str, content: object) -> None:
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content))

    def call(self, binary: str, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [BINARIES / binary, *arguments], cwd=self.path, capture_output=True, text=True, check=False
        )

    def do(self, binary: str, *arguments: str) -> str:
        """For a command that must succeed."""
        ran = self.call(binary, *arguments)
        assert ran.returncode == 0, ran
        return ran.stdout.strip()

    def run(self, binary: str, *arguments: str) -> dict:
        """For a command that prints one line of JSON, however it ends."""
        ran = self.call(binary, *arguments)
        assert ran.stdout, ran
        return json.loads(ran.stdout)

    def seal(self, *arguments: str) -> str:
        return json.loads(self.do("planner", *arguments))["run"]

    def send(self, run: str) -> str:
        return self.run("executor", "run", run)["status"]

    def statuses(self) -> list[dict]:
        return [json.loads(line) for line in self.call("executor", "status", "--json").stdout.splitlines()]

    def published(self) -> str:
        return "".join(file.read_text() for file in sorted(self.path.glob("public/*")))
