"""What a run's page shows of each kind of content."""

from playwright.sync_api import expect

from browsing import FullHomeTest, Phone
from busy_home import FIGURES

COUNT_LINES = """cell => {
    const range = document.createRange();
    range.selectNodeContents(cell);
    return new Set([...range.getClientRects()].map(it => it.top)).size;
}"""


class AtADesk(FullHomeTest):
    def test_flags_come_first_and_a_block_shows_its_passages(self):
        page = self.open(self.made["flagged"])
        expect(page.get_by_role("heading", level=2).first).to_have_text("Flagged")
        self.inspect("run-flagged")
        first, second = (page.get_by_role("group", name=f"Sources of line {line}") for line in (1, 3))
        expect(first).to_be_hidden()
        self.activate(self.link('"9,000" is not in notes#1'))
        expect(page.locator("article p:has(:target)")).to_contain_text("You can export 9,000 rows.")
        self.activate(page.get_by_role("button", name="line 1"))
        expect(first).to_be_in_viewport(ratio=1)
        expect(first.locator("> span")).to_contain_text(["Flagged", "Export up to 5000 rows"])
        self.inspect("run-sources")
        self.activate(self.button("Close"))
        self.activate(page.get_by_role("button", name="line 3"))
        expect(second).to_contain_text("Fix late reminders")
        expect(first).to_be_hidden()

    def test_close_is_never_where_approve_is(self):
        page = self.open(self.made["flagged"])
        self.activate(page.get_by_role("button", name="line 1"))
        approve, close = (self.button(name).bounding_box() for name in ("Approve", "Close"))
        self.assertLess(approve["x"] + approve["width"], close["x"])

    def test_an_effect_is_under_its_item(self):
        page = self.open(self.made["items"])
        item = page.locator("section", has=page.get_by_role("heading", name="#412 Login fails on Safari"))
        expect(item).to_contain_text("The button does nothing.")
        expect(item.locator("article")).to_contain_text("We are looking into it.")
        expect(item.locator(".effect")).to_contain_text("answer[412]")
        self.inspect("run-items")

    def test_a_patch_is_a_diff(self):
        page = self.open(self.made["patch"])
        expect(page.locator("del")).to_contain_text("Export up to 500 rows")
        expect(page.locator("ins")).to_contain_text("Export up to 5000 rows")
        self.inspect("run-patch")

    def test_the_issues_of_a_data_run_are_a_table(self):
        page = self.open(self.made["data"])
        issues = page.get_by_role("group", name="clean.issues")
        expect(issues.get_by_role("cell", name="not in the stock file")).to_be_visible()
        self.inspect("run-data")

    def test_a_wide_table_keeps_its_figures_whole(self):
        page = self.open(self.made["table"])
        cells, scroller = page.locator("article td"), page.locator("article .scroller")
        expect(cells).to_have_text(FIGURES)
        self.assertEqual([cell.evaluate(COUNT_LINES) for cell in cells.all()], [1] * len(FIGURES))
        self.inspect("run-table")
        self.tab_to(scroller)
        if self.is_phone:
            expect(cells.last).not_to_be_in_viewport()
        for _ in range(15):
            page.keyboard.press("ArrowRight")
        expect(cells.last).to_be_in_viewport(ratio=0.9)

    def test_a_title_of_a_link_and_an_unused_definition_are_shown(self):
        article = self.open(self.made["table"]).locator("article")
        expect(article.get_by_text("Half price until Friday")).to_be_visible()
        expect(article.get_by_text("https://example.net/unused")).to_be_visible()


class OnAPhone(Phone, AtADesk):
    pass
