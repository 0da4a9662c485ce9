"""Verdicts, in a home where every text is hostile."""

from playwright.sync_api import expect

from browsing import PageTest, Phone
from hostile_home import HOSTILE, MARKUP, SECTION, HostileHome


class AtADesk(PageTest):
    home_type = HostileHome

    def test_a_reviewer_reads_and_approves(self):
        run, page = self.home.plan(4), self.page
        self.open()
        self.inspect("hostile-inbox")
        page.get_by_role("link", name="News").click()
        self.inspect("hostile-waiting")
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
        self.inspect("hostile-published")

    def test_a_reviewer_rejects_and_then_reads_the_repair(self):
        run, page = self.home.plan(4), self.page
        self.open(run)
        page.get_by_text("Reject…").click()
        page.get_by_label("What is wrong?").fill(" ")
        page.get_by_role("button", name="Reject for good").click()
        expect(page.get_by_role("alert")).to_contain_text("needs a reason")
        page.get_by_text("Reject…").click()
        page.get_by_label("What is wrong?").fill(MARKUP)
        self.inspect("hostile-rejecting")
        page.get_by_role("button", name="Reject for good").click()
        expect(page.get_by_role("status")).to_contain_text("Rejected")
        self.assertEqual(self.home.run("executor", "run", run)["status"], "refused")

        self.home.have_the_model_write(SECTION.replace("a picture", "<b>another</b> picture"))
        self.assertEqual(self.home.run("planner", "repair", run)["status"], "sealed")
        page.reload()
        self.inspect("hostile-rejected")
        page.get_by_role("link", name="Go to its repair").click()
        expect(page.get_by_role("status")).to_contain_text("Waiting for approval")
        expect(page.locator("ins")).to_contain_text("<b>another</b>")
        self.inspect("hostile-repair")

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
        page.get_by_role("link", name="A step is in doubt").click()
        expect(page.get_by_text("--not-done")).to_be_visible()
        self.inspect("hostile-in-doubt")

    def test_a_link_from_a_notice_works_by_keyboard_alone(self):
        run, page = self.home.plan(4), self.page
        self.serve()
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

    def test_hostile_text_stays_text_in_a_search_and_in_an_edit(self):
        run, page = self.home.plan(4), self.page
        self.open("jobs/digest")
        page.get_by_label("Search").fill(MARKUP)
        self.press(self.button("Show"))
        expect(page.get_by_label("Search")).to_have_value(MARKUP)
        expect(page.locator("#history .row")).to_contain_text(MARKUP)
        self.inspect("hostile-job")

        self.open(f"{run}/edit")
        self.press(self.button("Check"))
        self.expect_status("You have changed nothing")
        note = page.get_by_label("Text of note")
        note.fill(f"{note.input_value()} Again: {MARKUP}")
        page.get_by_label("Your name").fill(MARKUP)
        page.get_by_label("Why").fill(MARKUP)
        self.press(self.button("Check"))
        expect(page.locator("ins")).to_contain_text(f"Again: {MARKUP}")
        expect(page.get_by_label("Why")).to_have_value(MARKUP)
        self.inspect("hostile-edit")

        page.context.clear_cookies()
        self.press(self.button("Check"))
        self.inspect("hostile-sign-in")
        page.get_by_label("Token").fill(self.token)
        self.press(self.button("Continue"))
        repair = self.save(run)
        expect(page.get_by_text("This is the edit by")).to_contain_text(MARKUP)
        sealed = (self.home.path / repair / "note.raw.md").read_text()
        self.assertEqual(sealed.strip(), f"{HOSTILE} Again: {MARKUP}")
        self.inspect("hostile-edited")

    def test_hostile_text_stays_text_in_a_failed_attempt(self):
        self.home.write("replies.json", [{"action": HOSTILE}])
        self.assertEqual(self.home.run("planner", "plan", "digest")["status"], "failed")
        self.open()
        self.press(self.link("Planning failed").first)
        expect(self.page.locator(".callout")).to_contain_text("<img src=x")
        self.inspect("hostile-attempt")


class OnAPhone(Phone, AtADesk):
    pass
