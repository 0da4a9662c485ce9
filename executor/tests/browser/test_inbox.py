"""The inbox says what `executor status` says, and each trouble opens to its cause."""

import os
import re
import shutil
import subprocess

from playwright.sync_api import expect

from browsing import FullHomeTest, PageTest, Phone
from busy_home import JOBS, SECTION
from home import BINARIES

STATES = {
    "ok": "OK",
    "waiting": "Waiting",
    "overdue": "Overdue",
    "failing": "Failing",
    "in_doubt": "In doubt",
}


class AtADesk(FullHomeTest):
    def rows_under(self, heading):
        return self.page.locator(f"section:has(> h2:text-is('{heading}')) .row")

    def test_it_agrees_with_status(self):
        page, statuses = self.open(), self.home.statuses()
        self.assertEqual(len(statuses), JOBS)
        expect(page.locator(".job")).to_have_count(JOBS)
        for status in statuses:
            job = status["job"]
            expect(page.locator(f".job[href$='/{job}'] .pill")).to_contain_text(STATES[status["state"]])
            for trouble in status["troubles"]:
                if trouble["state"] == "waiting":
                    rows = self.rows_under("Waiting for review")
                else:
                    rows = page.locator(".row", has_text=trouble["headline"])
                expect(rows.filter(has=page.locator(f".muted:text-matches('^{job}( |$)')"))).to_have_count(1)
        self.expect_status("7 runs need you. 5 jobs are not working.")
        headings = ["In doubt", "Not working", "Waiting for review", "Worth knowing", "On their way", "Jobs"]
        expect(page.get_by_role("heading", level=2)).to_have_text(headings)
        expect(self.link("A slot is overdue")).to_contain_text("5 slots")
        expect(self.link("Slots were missed")).to_contain_text("11 slots")
        expect(self.rows_under("Waiting for review").filter(has_text="Ten tips")).to_have_count(1)
        self.assertLess(page.locator(".job").last.bounding_box()["height"], 50)
        self.inspect("inbox")

    def test_each_trouble_opens_to_its_cause_and_what_to_do(self):
        for name, row, cause, advice in (
            ("run-in-doubt", "A step is in doubt", "The site said no", "--not-done"),
            ("run-failed", "A run failed", "The site said no", "--keep"),
            ("failed-attempt", "Planning failed", "unknown variant", "plan roundup --slot"),
            ("job-overdue", "A slot is overdue", "has not been heard from", "check the timer"),
            ("job-broken", "Its file cannot be used", "jobs/blog.toml:1", "fix the TOML"),
        ):
            with self.subTest(name):
                page = self.open()
                self.press(page.locator(".row", has_text=row))
                expect(page.locator(".callout", has_text=cause)).to_be_visible()
                expect(page.get_by_text(advice).first).to_be_visible()
                if not name.startswith("job"):
                    expect(page.get_by_text("Model call for").first).to_be_visible()
                self.inspect(name)


class OnAPhone(Phone, AtADesk):
    pass


class AsAHomeChanges(PageTest):
    def test_a_pause_is_said_at_the_top(self):
        self.home.job("digest")
        page = self.open()
        self.expect_status("Nothing is waiting for you")
        self.home.do("executor", "pause", "--reason", "The site is being moved.")
        page.reload()
        expect(page.get_by_role("heading", level=2).first).to_have_text("Everything is paused")
        expect(page.locator(".callout")).to_contain_text(re.compile("being moved.*unpause", re.DOTALL))
        expect(page.get_by_role("status")).not_to_contain_text("Nothing is waiting")
        self.inspect("inbox-paused")

    def test_a_wrong_home_is_said_at_the_top(self):
        (self.home.path / "jobs").rmdir()
        page = self.open()
        expect(page.get_by_role("heading", level=2).first).to_have_text("This may be the wrong home")
        expect(page.get_by_text("Nothing is waiting")).to_have_count(0)

    def test_a_ledger_that_cannot_be_read_is_said_at_the_top(self):
        self.home.doubt()
        # Not by its mode, which root ignores.
        shutil.rmtree(self.home.path / "ledger")
        self.home.write("ledger", "")
        page = self.open()
        expect(page.get_by_role("heading", level=2).first).to_contain_text("The ledger cannot be read")

    def test_a_shown_command_works_outside_the_home_and_ends_the_warning(self):
        self.home.failed_planning()
        page = self.open()
        self.press(page.locator(".row", has_text="Planning failed"))
        self.home.have_the_model_write("At last", SECTION)
        command = page.locator(".command").text_content()
        environment = os.environ | {"PATH": f"{BINARIES}:{os.environ['PATH']}"}
        subprocess.run(["sh", "-c", command], cwd="/", env=environment, capture_output=True, check=True)
        self.open()
        expect(self.link("At last")).to_be_visible()
        expect(page.get_by_text("Planning failed")).to_have_count(0)

    def test_an_approval_under_a_broken_job_is_not_promised_a_tick(self):
        page = self.open(self.home.broken_job())
        self.press(self.button("Approve"))
        expect(page.get_by_text("until its job's file is mended")).to_be_visible()
        expect(page.get_by_text("The next tick sends it")).to_have_count(0)
        self.inspect("run-of-a-broken-job")


class AsAHomeChangesOnAPhone(Phone, AsAHomeChanges):
    pass
