"""The job that `planner init` writes, from the embedded model to a web server."""

import json
import urllib.request
from pathlib import Path

from host import HOME, enter, finds_nothing, runs_of, step, wait_for, wait_until, write
from stand_ins import Hub, serve

CACHE = Path("/var/lib/handoff-planner/.cache/huggingface/hub")
SITE = "http://127.0.0.1:8080"
# One thread, since other tests are running.
MODEL = '[model]\nprovider = "embedded"\nname = "HuggingFaceTB/SmolLM2-360M-Instruct"\nthreads = 1\n'


def start_hub() -> None:
    write("/etc/handoff/planner/env", f"HF_ENDPOINT={serve(Hub)}\n")


def start_nginx(more: str = "") -> None:
    site = f"server {{ listen 127.0.0.1:8080; root {HOME}/public;\n{more}\n}}\n"
    write("/etc/nginx/sites-enabled/default", site)
    enter("sudo systemctl restart nginx")


def fetch(post: Path) -> bytes:
    with urllib.request.urlopen(f"{SITE}/{post.name}", timeout=120) as answer:
        return bytes(answer.read())


def wait_for_the_model(job: str) -> None:
    def is_sealed() -> bool:
        # So small a model may write something unfit, and the tick then asks it again in five minutes.
        for file in (HOME / "runs" / job).glob("*.failed-*/failure.json"):
            error = json.loads(file.read_text())["error"]
            assert error["code"] in ("check_failed", "invalid_reply", "gave_up"), error
        return bool(runs_of(job))

    wait_until(f"the model has planned `{job}`", is_sealed, seconds=900)


def is_published() -> None:
    step("The timers publish a slot that the embedded model wrote, as two users")
    wait_for_the_model("digest")
    run = wait_for("digest", "published")
    assert "SmolLM2-360M-Instruct" in (run / "transcript.jsonl").read_text()
    (post,) = (HOME / "public").iterdir()
    assert (run / "article.raw.md").read_text().strip() in post.read_text()
    assert (run / "plan.json").owner() == "handoff-planner"
    for file in (run / "journal.jsonl", HOME / "ledger/digest" / f"{run.name}.jsonl", post):
        assert file.owner() == "handoff-executor", file

    step("The model was downloaded into the planner's own cache")
    (weights,) = CACHE.glob("*/snapshots/*/model.safetensors")
    assert weights.owner() == "handoff-planner"
    assert Hub.asked.count("GET model.safetensors") == 1, Hub.asked

    step("nginx, as www-data, can read the post")
    assert fetch(post) == post.read_bytes()

    step("The planner can write nothing of the ledger, and `status` is ok for both users")
    finds_nothing("sudo -u handoff-planner find ledger -writable")
    for user in ("handoff-planner", "handoff-executor"):
        assert json.loads(enter(f"sudo -u {user} executor status digest --json"))["state"] == "ok"
