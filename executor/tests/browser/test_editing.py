"""From a wrong word to a published correction, with nothing that was typed lost on the way."""

from playwright.sync_api import expect

from browsing import PageTest, Phone

TEXT = "## New\n\nExports are faster, and the café's menu is back."


class AtADesk(PageTest):
    def start_editing(self) -> str:
        run = self.home.article("digest")
        self.open(run)
        self.press(self.link("Edit"))
        self.title, self.text = (self.page.get_by_label(f"{part} of article") for part in ("Title", "Text"))
        return run

    def approve_and_send(self, run):
        self.press(self.button("Approve"))
        self.expect_status("Approved")
        self.assertEqual(self.home.send(run), "published")

    def test_an_edit_is_checked_saved_compared_and_approved(self):
        run, page = self.start_editing(), self.page
        self.tab_to(self.title)
        page.keyboard.type("iOS and the café\n")
        # Enter in a field checks, and never saves.
        self.expect_status("is not saved yet")
        self.text.fill(TEXT)
        page.get_by_label("Your name").fill("iOS desk")
        self.press(self.button("Check"))
        expect(page.locator("ins")).to_contain_text(["iOS and the café", "the café's menu"])
        self.inspect("edit-checked")

        repair = self.save(run)
        expect(page.get_by_role("heading", level=1)).to_have_text("iOS and the café")
        expect(page.get_by_text("This is the edit by")).to_contain_text("iOS desk")
        expect(page.locator("del")).to_contain_text(["This week", "the cafe's menu"])
        self.inspect("repair")
        self.assertEqual(self.home.send(repair), "waiting")
        self.approve_and_send(repair)
        self.assertIn(TEXT, self.home.published())
        self.assertNotIn("cafe's", self.home.published())

    def test_a_dropped_effect_is_not_sent(self):
        run = self.home.items()
        page = self.open(f"{run}/edit")
        self.inspect("edit-items")
        page.get_by_label("Text of reply for #412").fill("Mended in the next release.")
        self.activate(page.get_by_role("checkbox", name="#413 How do I export?"), key="Space")
        repair = self.save(run)
        expect(page.locator("del", has_text="answer[413]").first).to_be_visible()
        self.approve_and_send(repair)
        sent = {file.name: file.read_text().strip() for file in self.home.path.glob("answer-*")}
        self.assertEqual(sent, {"answer-412": "Mended in the next release."})

    def test_a_refusal_says_why_and_keeps_what_was_typed(self):
        run, page = self.start_editing(), self.page
        too_long = "\n" + TEXT + " More." * 200
        self.title.fill("A new title")
        self.text.fill(too_long)
        page.get_by_label("Why").fill("It was thin.")
        self.press(self.button("Save"))
        expect(page.get_by_role("alert")).to_contain_text("words")
        expect(self.title).to_have_value("A new title")
        expect(self.text).to_have_value(too_long)
        expect(page.get_by_label("Why")).to_have_value("It was thin.")
        self.inspect("edit-refused")
        self.assertEqual(self.home.send(run), "waiting")

    def test_back_keeps_what_was_typed(self):
        self.start_editing()
        self.text.fill(TEXT)
        self.press(self.link("Back to the run"))
        self.page.go_back()
        expect(self.text).to_have_value(TEXT)

    def test_back_keeps_what_was_typed_after_a_check(self):
        self.start_editing()
        self.press(self.button("Check"))
        self.text.fill(TEXT)
        self.press(self.link("Back to the run"))
        self.page.go_back()
        expect(self.text).to_have_value(TEXT)

    def test_back_keeps_the_reason_for_a_rejection(self):
        page = self.open(self.home.article("digest"))
        self.activate(page.get_by_text("Reject…"))
        page.get_by_label("What is wrong?").fill("The price is wrong.")
        self.press(page.locator(".crumb"))
        page.go_back()
        expect(page.get_by_label("What is wrong?")).to_have_value("The price is wrong.")

    def test_an_expired_cookie_and_a_mistyped_token_lose_nothing(self):
        _, page = self.start_editing(), self.page
        self.text.fill(TEXT)
        page.context.clear_cookies()
        self.press(self.button("Check"))
        for token in ("mistyped", self.token):
            page.get_by_label("Token").fill(token)
            self.press(self.button("Continue"))
        expect(self.text).to_have_value(TEXT)
        self.expect_status("is not saved yet")

    def test_a_run_that_went_out_meanwhile_gives_the_text_back(self):
        run, page = self.start_editing(), self.page
        self.text.fill(TEXT)
        self.home.do("executor", "approve", run)
        self.assertEqual(self.home.send(run), "published")
        self.press(self.button("Save"))
        expect(page.get_by_role("alert")).to_contain_text("not saved")
        expect(page.locator("textarea[readonly]").last).to_have_value(TEXT)

    def test_an_edit_that_was_sealed_first_gives_the_text_back(self):
        run, page = self.start_editing(), self.page
        self.text.fill(TEXT)
        self.home.do("executor", "edit", run, "--title", "What legal calls it", "--by", "legal")
        self.home.do("planner", "tick")
        self.press(self.button("Save"))
        expect(page.get_by_role("alert")).to_contain_text("not saved")
        expect(page.locator("textarea[readonly]").last).to_have_value(TEXT)
        self.inspect("edit-too-late")
        self.press(self.link("Edit its repair"))
        expect(self.title).to_have_value("What legal calls it")

    def test_two_edits_at_once_lose_neither(self):
        run, page = self.start_editing(), self.page
        self.text.fill(TEXT)
        page.get_by_label("Your name").fill("editor")
        self.home.do("executor", "edit", run, "--title", "What legal calls it", "--by", "legal")
        self.press(self.button("Save"))
        expect(page.get_by_role("alert")).to_contain_text("not saved")
        expect(page.locator("section", has_text="The edit by legal")).to_contain_text("What legal calls it")
        expect(self.text).to_have_value(TEXT)
        self.inspect("edit-rival")

        self.press(self.button("Save in place of theirs"))
        expect(page.get_by_text("The planner's next tick repairs it")).to_be_visible()
        self.home.do("planner", "tick")
        self.press(self.link("Look again"))
        self.press(self.link("Go to its repair"))
        expect(page.locator("article")).to_contain_text("the café's menu")
        expect(page.locator("section", has_text="The edit by legal")).to_contain_text("What legal calls it")


class OnAPhone(Phone, AtADesk):
    pass
