"""The review page in Chromium, at a desk and on a phone. `.ci/parts/review-test` runs it.

AXE names axe-core's axe.min.js. With SCREENSHOTS set to a folder, each page is saved there.
"""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from hostile_home import MARKUP, SECTION, HostileHome

BINARIES = Path(os.environ.get("HANDOFF_TEST_BINARIES", "target/debug")).resolve()
AXE = Path(os.environ["AXE"]).read_text()
FIND_VIOLATIONS = """async rules => {
    const found = await axe.run({ preload: false, resultTypes: ["violations"], ...rules });
    return found.violations.map(it => [it.id, it.nodes[0].html]);
}"""


class AtADesk(unittest.TestCase):
    width, height, is_phone = 1280, 900, False

    @classmethod
    def setUpClass(cls):
        chromium = cls.enterClassContext(sync_playwright()).chromium
        cls.browser = chromium.launch(executable_path=shutil.which("chromium"))
        cls.addClassCleanup(cls.browser.close)

    def setUp(self):
        self.home = HostileHome(BINARIES, Path(self.enterContext(tempfile.TemporaryDirectory())))
        serve = [BINARIES / "executor", "serve", "--quiet", "--listen", "0"]
        server = self.enterContext(subprocess.Popen(serve, cwd=self.home.path, stdout=subprocess.PIPE))
        self.addCleanup(server.kill)
        self.address, self.token = server.stdout.readline().decode().strip().split("?token=")

        viewport = {"width": self.width, "height": self.height}
        self.page = self.browser.new_page(viewport=viewport, is_mobile=self.is_phone, has_touch=self.is_phone)
        self.addCleanup(self.page.close)
        self.page.set_default_timeout(20_000)
        self.strays = []
        self.page.route(lambda url: not url.startswith(self.address), self.refuse)
        self.page.on("console", lambda said: "Security Policy" in said.text and self.strays.append(said.text))

    def refuse(self, route):
        self.strays.append(route.request.url)
        route.abort()

    def open(self, path=""):
        self.page.goto(f"{self.address}{path}?token={self.token}")
        expect(self.page).to_have_url(self.address + path)

    def inspect(self, name):
        """Holds the page, with everything unfolded, to what every page must keep."""
        page = self.page
        self.assertEqual(page.locator("script, img, iframe, body style, article form").count(), 0)
        self.assertEqual(self.strays, [])
        page.evaluate("document.querySelectorAll('details:not(form *)').forEach(it => it.open = true)")
        self.assertFalse({"\x1b", "\u202e"} & set(page.locator("html").text_content()))
        self.assertEqual(page.evaluate("document.documentElement.scrollWidth"), self.width)
        page.evaluate(AXE)
        for scheme, rules in (("light", {}), ("dark", {"runOnly": ["color-contrast"]})):
            page.emulate_media(color_scheme=scheme)
            found = page.evaluate(FIND_VIOLATIONS, rules)
            self.assertEqual(found, [], f"{name}, {scheme}")
            if folder := os.environ.get("SCREENSHOTS"):
                page.screenshot(path=f"{folder}/{type(self).__name__}-{name}-{scheme}.png", full_page=True)

    def test_a_reviewer_reads_and_approves(self):
        run, page = self.home.plan(4), self.page
        self.open()
        self.inspect("inbox")
        page.get_by_role("link", name="News").click()
        self.inspect("waiting")
        expect(page.get_by_role("heading", level=1)).to_have_text(f"News {MARKUP}\\u{{202e}}")
        for place in (
            ".effect strong",
            "q",
            "article",
            "details:has-text('Input') pre",
            "pre:has-text('action')",
        ):
            expect(page.locator(place).first).to_contain_text("<script>hit()</script>")
        expect(page.get_by_text("Image, not loaded")).to_be_visible()
        expect(page.get_by_role("link", name="our site")).to_contain_text("example.net")

        page.get_by_label("Your name").fill(MARKUP)
        page.get_by_role("button", name="Approve").click()
        expect(page.get_by_role("status")).to_contain_text("Approved and not yet sent")
        self.assertEqual(self.home.run("executor", "run", run)["status"], "published")
        page.reload()
        expect(page.get_by_role("status")).to_contain_text("Published")
        self.inspect("published")

    def test_a_reviewer_rejects_and_then_reads_the_repair(self):
        run, page = self.home.plan(4), self.page
        self.open(run)
        page.get_by_text("Reject…").click()
        page.get_by_label("What is wrong?").fill(" ")
        page.get_by_role("button", name="Reject for good").click()
        expect(page.get_by_role("alert")).to_contain_text("needs a reason")
        page.get_by_text("Reject…").click()
        page.get_by_label("What is wrong?").fill(MARKUP)
        self.inspect("rejecting")
        page.get_by_role("button", name="Reject for good").click()
        expect(page.get_by_role("status")).to_contain_text("Rejected")
        self.assertEqual(self.home.run("executor", "run", run)["status"], "refused")

        self.home.have_the_model_write(SECTION.replace("a picture", "<b>another</b> picture"))
        self.assertEqual(self.home.run("planner", "repair", run)["status"], "sealed")
        page.reload()
        self.inspect("rejected")
        page.get_by_role("link", name="Go to its repair").click()
        expect(page.get_by_role("status")).to_contain_text("Waiting for approval")
        expect(page.locator("ins")).to_contain_text("<b>another</b>")
        self.inspect("repair")

    def test_a_double_click_on_reject_never_approves(self):
        run, page = self.home.plan(4), self.page
        self.open(run)
        reject, approve = page.get_by_text("Reject…"), page.get_by_role("button", name="Approve")
        for start in ("closed", "open"):
            for place in ("start", "center", "end"):
                reject.evaluate("(it, open) => it.parentNode.open = open", start == "open")
                reject.evaluate("(it, block) => it.scrollIntoView({ block })", place)
                box = reject.bounding_box()
                for across in (0.05, 0.5, 0.95):
                    page.mouse.dblclick(box["x"] + box["width"] * across, box["y"] + box["height"] / 2)
                    page.wait_for_load_state()
                    expect(page.get_by_role("status")).to_contain_text("Waiting")

        # Whatever the page's height, since no part of one button is above or below the other.
        reject.evaluate("it => it.parentNode.open = false")
        box = approve.bounding_box()
        self.assertLess(box["x"] + box["width"], reject.bounding_box()["x"])
        self.assertEqual(self.home.run("executor", "run", run)["status"], "waiting")

    def test_a_reason_that_was_typed_and_folded_away_approves_nothing(self):
        run, page = self.home.plan(4), self.page
        self.open(run)
        page.get_by_text("Reject…").click()
        page.get_by_label("What is wrong?").fill("The price is wrong.")
        page.get_by_text("Reject…").click()
        page.get_by_role("button", name="Approve").click()
        expect(page.get_by_role("alert")).to_contain_text("an approval takes no reason")
        expect(page.get_by_label("What is wrong?")).to_have_value("The price is wrong.")
        self.assertEqual(self.home.run("executor", "run", run)["status"], "waiting")

    def test_a_doubt_leads_the_inbox_and_says_what_to_do(self):
        run, page = self.home.plan(4), self.page
        self.home.plan(5)
        (self.home.path / "broken").touch()
        self.home.run("executor", "approve", run)
        self.assertEqual(self.home.run("executor", "run", run)["status"], "in_doubt")
        self.open()
        expect(page.get_by_role("heading", level=2).first).to_have_text("In doubt")
        page.get_by_role("link", name="07:00 UTC: In doubt").click()
        expect(page.get_by_text("--not-done")).to_be_visible()
        self.inspect("in-doubt")

    def test_a_link_from_a_notice_works_by_keyboard_alone(self):
        run, page = self.home.plan(4), self.page
        page.goto(self.address + run)
        self.inspect("sign-in")
        page.keyboard.type(self.token + "\n")
        expect(page.get_by_role("status")).to_contain_text("Waiting")

        # From another site, as webmail is. The cookie must come along.
        page.goto(f"data:text/html,<a href='{self.address}{run}'>Review</a>")
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_contain_text("Waiting")
        for key in ("Tab", "Tab", "Tab", "Enter", "Tab"):
            page.keyboard.press(key)
        expect(page.get_by_label("Your name")).to_be_focused()
        page.keyboard.type("Enter must not approve\n, but this does")
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.locator("#verdict")).to_contain_text("Approved by Enter must not approve, but this does")


class OnAPhone(AtADesk):
    width, height, is_phone = 360, 740, True
