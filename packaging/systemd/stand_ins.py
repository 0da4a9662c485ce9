"""A model hub and a webhook's receiver, on loopback."""

import functools
import hashlib
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import ClassVar

COMMIT = Path("/model/refs/main").read_text().strip()
MODEL = Path("/model/snapshots") / COMMIT


def serve(handler: type[BaseHTTPRequestHandler]) -> str:
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


@functools.cache
def sha256(file: Path) -> str:
    with file.open("rb") as source:
        return hashlib.file_digest(source, "sha256").hexdigest()


class Quiet(BaseHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


class Hub(Quiet):
    """Serves the real model's files."""

    asked: ClassVar[list[str]] = []

    def do_HEAD(self) -> None:
        file = MODEL / Path(self.path).name
        self.asked.append(f"{self.command} {file.name}")
        if not file.is_file():
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", sha256(file))
        self.send_header("Content-Length", str(file.stat().st_size))
        self.end_headers()
        if self.command == "GET":
            with file.open("rb") as source:
                shutil.copyfileobj(source, self.wfile)

    do_GET = do_HEAD


class Receiver(Quiet):
    """Notes each POST. One to /slow has no answer until `may_answer` is set."""

    posts: ClassVar[list[tuple[str, dict[str, str]]]] = []
    may_answer = threading.Event()

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.posts.append((self.path, {name.lower(): value for name, value in self.headers.items()}))
        if self.path.startswith("/slow"):
            self.may_answer.wait()
        self.send_response(204)
        self.end_headers()

    @classmethod
    def count(cls, path: str) -> int:
        return sum(found == path for found, _ in cls.posts)


def posting_job(url: str, review: str = "none") -> str:
    """A job with no model, whose one step is a POST. `url` is TOML."""
    return f"""review = "{review}"
steps = [{{ id = "tell", to = "hook" }}]
[destinations.hook]
kind = "webhook"
timeout = "10m"
url = {url}
"""
