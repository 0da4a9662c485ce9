"""A home with a run of each kind and each trouble. All of it is made by the binaries, so none is forged."""

import atexit
import functools
import shutil
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from home import MODEL, Home

STARTED = datetime.now(UTC)
JOBS = 30
WEEKS = 53
SUBJECTS = ["Faster exports", "Café menus in Málaga", "Calmer reminders", "A new iOS app"]
SITE = 'destinations.site = { kind = "directory", path = "public" }'
ARTICLE = f"""
prompt = "Tell our users what changed."
{MODEL}
inputs.notes.file = "notes.md"
artifacts.article = {{ kind = "article", outline = ["## New"], links.max = 5, words.max = 200 }}
"""
NOTES = "- Export up to 5000 rows\n- Fix late reminders\n"
SECTION = "Exports are faster, and the cafe's menu is back."
SOURCED = f"""
prompt = "Tell our users what changed."
timezone = "Europe/Madrid"
expires_after = "2d"
actions = ["act"]
inputs.notes.file = "notes.md"
{SITE}
artifacts.article = {{ kind = "article", sources = "cited", title = "What is new", language = "en" }}
"""
ISSUES = [
    {"number": 412, "title": "Login fails on Safari", "body": "The button does nothing."},
    {"number": 413, "title": "How do I export?", "body": "I cannot find the menu."},
]
TRIAGE = f"""
prompt = "Answer the new issues."
{MODEL}
inputs.issues.file = "issues.json"
destinations.tracker = {{ kind = "command", argv = ["sh", "-c", 'cat >"answer-$0"', "{{issue}}"] }}
artifacts.reply = {{ kind = "message", each = "issue" }}

[[steps]]
id = "answer"
to = "tracker"
send = "reply"
times = {{ min = 0, max = 30 }}
key = ["issue"]
params.issue = {{ from = "inputs.issues", field = "/number" }}
"""
CHANGELOG = f"""
prompt = "Add this week's changes to the changelog."
{MODEL}
inputs.changelog.file = "CHANGELOG.md"
artifacts.change = {{ kind = "edit", files = {{ "CHANGELOG.md" = "inputs.changelog" }} }}
destinations.code = {{ kind = "command", argv = ["cat"] }}
"""
COLUMNS = ["invoice", "customer", "net", "tax", "shipping", "discount", "total"]
FIGURES = ["INV-2041", "Northwind", "$12,490.00", "$2,622.90", "$1,150.00", "$1,249.00", "$15,013.90"]
TABLE = "\n".join(f"| {' | '.join(row)} |" for row in (COLUMNS, ["---"] * 7, FIGURES))


def days_ago(days: int) -> str:
    return f"{STARTED - timedelta(days=days, hours=1):%Y-%m-%dT%H}:00:00Z"


def title_of_week(week: int) -> str:
    return f"{SUBJECTS[week % len(SUBJECTS)]}, week {week}"


class BusyHome(Home):
    """Each method adds one job or one run, so that a test pays only for what it looks at."""

    def job(self, name: str, keys: str = "", destination: str = SITE) -> None:
        self.write("notes.md", NOTES)
        self.write(f"jobs/{name}.toml", f"{keys}\n{destination}\n{ARTICLE}")

    def script(self, content: dict, steps: list[dict], reply: dict) -> None:
        decision = {"action": "act", "reason": "There is news.", "content": content, "steps": steps}
        self.write("replies.json", [{key: value for key, value in decision.items() if value}, reply])

    def have_the_model_write(self, title: str, section: str) -> None:
        content = {"article": {"title": title, "language": "en", "tags": ["news"]}}
        self.script(content, [{"id": "site"}], {"section_1": section})

    def plan(self, job: str, slot: str = "") -> str:
        return self.seal("plan", job, "--slot", slot or days_ago(0))

    def article(self, job: str, title: str = "This week", section: str = SECTION, slot: str = "") -> str:
        if not (self.path / f"jobs/{job}.toml").exists():
            self.job(job)
        self.have_the_model_write(title, section)
        return self.plan(job, slot)

    def year(self) -> list[str]:
        """Oldest first. Every tenth is rejected."""
        self.job("weekly", 'review = "none"\ntimezone = "Europe/Madrid"')
        runs = []
        for week in range(1, WEEKS + 1):
            run = self.article("weekly", title_of_week(week), slot=days_ago(7 * (WEEKS - week)))
            if week % 10 == 0:
                self.do("executor", "reject", run, "--reason", "Too thin.")
            assert self.send(run) == ("published" if week % 10 else "refused")
            runs.append(run)
        return runs

    def flagged(self) -> str:
        self.write("notes.md", NOTES)
        self.write("jobs/news.toml", SOURCED)
        self.write("draft/decision.json", {})
        self.write("draft/article.raw.md", "You can export 9,000 rows.\n\nReminders are on time.\n")
        self.write("draft/article.sources.json", {"blocks": [["notes#1"], ["notes#2"]]})
        return self.seal("seal", "news", "--from", "draft")

    def items(self) -> str:
        self.write("issues.json", ISSUES)
        self.write("jobs/triage.toml", TRIAGE)
        steps = [{"id": "answer", "params": {"issue": issue["number"]}} for issue in ISSUES]
        reply = {"text": "Thank you. We are looking into it."}
        self.script({"reply": {"language": "en"}}, steps, reply)
        return self.plan("triage")

    def patch(self) -> str:
        self.write("CHANGELOG.md", "# Changes\n\n- Export up to 500 rows\n")
        self.write("jobs/changelog.toml", CHANGELOG)
        edits = [{"file": "CHANGELOG.md", "find": "500 rows", "replace": "5000 rows"}]
        self.script({}, [{"id": "code"}], {"edits": edits})
        return self.plan("changelog")

    def data(self) -> str:
        self.do("planner", "init", "--example", "tidy-items")
        job = (self.path / "jobs/stocked.toml").read_text()
        self.write("jobs/stocked.toml", job.replace('review = "none"', "").replace("schedule =", "# "))
        return self.seal("plan", "stocked")

    def table(self) -> str:
        link = '[our prices](https://example.net/prices "Half price until Friday")'
        unused = "[spare]: https://example.net/unused"
        return self.article("sales", "Sales by invoice", f"{TABLE}\n\nSee {link}.\n\n{unused}")

    def sent_to_a_command(self, job: str, title: str, exit_code: int) -> str:
        argv = f'["sh", "-c", "echo The site said no. >&2; exit {exit_code}"]'
        site = f'destinations.site = {{ kind = "command", argv = {argv}, exits.failed = [65] }}'
        self.job(job, 'review = "none"', site)
        run = self.article(job, title)
        assert self.send(run) == ("failed" if exit_code == 65 else "in_doubt")
        return run

    def failed_send(self) -> str:
        return self.sent_to_a_command("status-page", "Planned maintenance", 65)

    def doubt(self) -> str:
        return self.sent_to_a_command("newsletter", "The monthly letter", 1)

    def failed_planning(self) -> str:
        """Returns the slot."""
        slot = days_ago(0)
        self.job("roundup")
        self.write("replies.json", [{"action": "ponder"}])
        assert self.run("planner", "plan", "roundup", "--slot", slot)["status"] == "failed"
        return slot

    def last_ticked(self, job: str, days: int) -> None:
        """A daily job, whose one tick was so many slots ago."""
        last = days_ago(days)
        self.job(job, f'review = "none"\nschedule = "0 {int(last[11:13])} * * *"')
        self.have_the_model_write("Good morning", SECTION)
        self.do("planner", "tick", job, "--now", last)
        self.do("executor", "tick", job, "--now", last)

    def overdue(self) -> None:
        self.last_ticked("morning", 5)

    def missed(self) -> None:
        """Twelve slots are due, and only the latest is planned."""
        self.last_ticked("evening", 12)
        self.call("planner", "tick", "evening")

    def broken_job(self) -> str:
        run = self.article("blog", "Ten tips for exports")
        self.write("jobs/blog.toml", "prompt = \n")
        return run

    def fill_with_healthy_jobs(self) -> None:
        for number in range(len(list(self.path.glob("jobs/*.toml"))), JOBS):
            self.job(f"team-{number}", 'schedule = "0 8 29 2 *"')


@functools.cache
def full_home() -> tuple[BusyHome, dict]:
    """Thirty jobs and a year of runs, made once for the tests that only read. With what each method gave."""
    home = BusyHome(Path(tempfile.mkdtemp()))
    atexit.register(shutil.rmtree, home.path)
    waiting = [home.data, home.flagged, home.items, home.patch, home.table]
    troubles = [home.failed_send, home.doubt, home.failed_planning, home.overdue, home.missed]
    made = {add.__name__: add() for add in (*waiting, *troubles, home.broken_job, home.year)}
    home.fill_with_healthy_jobs()
    return home, made
