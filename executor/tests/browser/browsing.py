"""What the tests of the review page share. `.ci/parts/review-test` runs them in Chromium.

AXE names axe-core's axe.min.js. With SCREENSHOTS set to a folder, each page is saved there.
"""

import atexit
import functools
import os
import shutil
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path

from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright

from busy_home import BusyHome, full_home
from home import BINARIES

AXE = Path(os.environ["AXE"]).read_text()
FIND_VIOLATIONS = """async rules => {
    const found = await axe.run({ preload: false, resultTypes: ["violations"], ...rules });
    return found.violations.map(it => [it.id, it.nodes[0].html]);
}"""
# A link in the text under review is exempt, as in WCAG. A label or an ::after widens what a finger can hit.
FIND_SMALL_TARGETS = """() => [...document.querySelectorAll("a, button, summary, input, select, textarea")]
    .filter(it => it.checkVisibility() && !it.matches("article a"))
    .filter(it => {
        const box = (it.closest("label") ?? it).getBoundingClientRect();
        const height = Math.max(box.height, parseFloat(getComputedStyle(it, "::after").height) || 0);
        return Math.round(Math.min(box.width, height)) < 44;
    })
    .map(it => it.outerHTML.slice(0, 200))"""
TABS_MAX = 100

expect.set_options(timeout=15_000)


@functools.cache
def browser() -> Browser:
    playwright = sync_playwright().start()
    atexit.register(playwright.stop)
    return playwright.chromium.launch(executable_path=shutil.which("chromium"))


class Phone:
    width, height, is_phone = 360, 740, True


class PageTest(unittest.TestCase):
    """At a desk, unless `Phone` is mixed in. The server starts at the first `open`."""

    width, height, is_phone = 1280, 900, False
    home_type = BusyHome

    @classmethod
    def setUpClass(cls):
        # Shared, since a new one costs more than most tests do.
        cls.page = cls.enterClassContext(cls.blank_page())

    @classmethod
    def blank_page(cls) -> Page:
        viewport = {"width": cls.width, "height": cls.height}
        page = browser().new_page(viewport=viewport, is_mobile=cls.is_phone, has_touch=cls.is_phone)
        page.set_default_timeout(20_000)
        return page

    def setUp(self):
        self.home = self.make_home()
        self.address, self.strays = None, []
        self.page.context.clear_cookies()
        self.watch(self.page)

    def make_home(self):
        return self.home_type(Path(self.enterContext(tempfile.TemporaryDirectory())))

    def new_page(self) -> Page:
        """With cookies of its own, as another person's is."""
        return self.watch(self.enterContext(self.blank_page()))

    def watch(self, page: Page) -> Page:
        """Notes whatever the page tries to fetch from elsewhere, and refuses it."""

        def note(said):
            if "Security Policy" in said.text:
                self.strays.append(said.text)

        def refuse(route):
            self.strays.append(route.request.url)
            route.abort()

        page.on("console", note)
        page.route(lambda url: not url.startswith(self.address), refuse)
        self.addCleanup(page.remove_listener, "console", note)
        self.addCleanup(page.unroute_all)
        return page

    def serve(self):
        serve = [BINARIES / "executor", "serve", "--quiet", "--listen", "0"]
        server = self.enterContext(subprocess.Popen(serve, cwd=self.home.path, stdout=subprocess.PIPE))
        self.addCleanup(server.kill)
        self.address, _, self.token = server.stdout.readline().decode().strip().partition("?token=")

    def open(self, path="", page=None, token=None) -> Page:
        page = page or self.page
        if not self.address:
            self.serve()
        page.goto(f"{self.address}{path}?token={token or self.token}")
        expect(page).to_have_url(self.address + path)
        return page

    def tab_to(self, target: Locator):
        for _ in range(TABS_MAX):
            self.page.keyboard.press("Tab")
            if target.evaluate("it => it == document.activeElement"):
                return
        self.fail(f"Tab does not reach {target}")

    def press(self, target: Locator):
        """Follows a link or submits a form: by touch on a phone, and by keyboard alone at a desk."""
        with self.page.expect_navigation():
            self.activate(target)

    def activate(self, target: Locator, key="Enter"):
        if self.is_phone:
            target.tap()
        else:
            self.tab_to(target)
            self.page.keyboard.press(key)

    def save(self, run: str) -> str:
        """Saves an edit while the planner ticks, as it does under systemd. Returns the repair."""
        repair, is_over = f"{run}.r2", threading.Event()

        def tick_until_sealed():
            while not is_over.wait(0.1) and not (self.home.path / repair).exists():
                self.home.call("planner", "tick")

        planner = threading.Thread(target=tick_until_sealed)
        planner.start()
        try:
            self.press(self.button("Save"))
        finally:
            is_over.set()
            planner.join()
        # On a busy machine the server stops waiting first.
        if self.page.url == self.address + run:
            self.home.do("planner", "tick")
            self.page.reload()
            self.press(self.link("Go to its repair"))
        expect(self.page).to_have_url(self.address + repair)
        return repair

    def link(self, name: str) -> Locator:
        return self.page.get_by_role("link", name=name)

    def button(self, name: str) -> Locator:
        return self.page.get_by_role("button", name=name, exact=True)

    def expect_status(self, words: str):
        expect(self.page.get_by_role("status")).to_contain_text(words)

    def inspect(self, name: str, page=None):
        """Holds the page, with everything unfolded, to what every page must keep."""
        page = page or self.page
        if folder := os.environ.get("SCREENSHOTS"):
            for scheme in ("light", "dark"):
                page.emulate_media(color_scheme=scheme)
                size = "phone" if self.is_phone else "desk"
                page.screenshot(path=f"{folder}/{name}-{size}-{scheme}.png", full_page=True)
        self.assertEqual(page.locator("script, img, iframe, body style, article form").count(), 0)
        self.assertEqual(self.strays, [])
        page.evaluate("document.querySelectorAll('details:not(form *)').forEach(it => it.open = true)")
        self.assertFalse({"\x1b", "\u202e"} & set(page.locator("html").text_content()))
        self.assertEqual(page.evaluate("document.documentElement.scrollWidth"), self.width, name)
        if self.is_phone:
            with self.subTest(f"the touch targets of {name}"):
                self.assertEqual(page.evaluate(FIND_SMALL_TARGETS), [])
        page.evaluate(AXE)
        for scheme, rules in (("light", {}), ("dark", {"runOnly": ["color-contrast"]})):
            page.emulate_media(color_scheme=scheme)
            with self.subTest(f"axe on {name}, {scheme}"):
                self.assertEqual(page.evaluate(FIND_VIOLATIONS, rules), [])


class FullHomeTest(PageTest):
    """For tests that change nothing, and so can share a home."""

    def make_home(self):
        home, self.made = full_home()
        return home
