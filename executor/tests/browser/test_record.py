"""Who said so, and what left then."""

import subprocess

from playwright.sync_api import expect

from browsing import PageTest, Phone
from busy_home import SECTION


class AtADesk(PageTest):
    def test_a_published_run_is_shown_as_it_was(self):
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", self.home.path / "key"], check=True)
        key = (self.home.path / "key.pub").read_text()
        self.home.write("signers", f"editor {key}")
        self.home.job("digest", 'approvers = "signers"')
        run = self.home.article("digest")
        page = self.open(run)
        expect(self.button("Approve")).to_have_count(0)
        expect(page.locator(".command", has_text=" reject ")).to_contain_text("--seal")
        self.inspect("run-to-sign")
        self.home.do("executor", "approve", run, "--key", "key")
        self.assertEqual(self.home.send(run), "published")

        self.home.write("signers", f'editor valid-before="20200101" {key}')
        elsewhere = 'destinations.site = { kind = "directory", path = "elsewhere" }'
        self.home.job("digest", 'approvers = "signers"\napprovals = 2', elsewhere)
        page.reload()
        self.expect_status("Published")
        expect(page.locator("#verdict")).to_contain_text("Approved by editor")
        expect(page.locator("#verdict")).not_to_contain_text("counts for nothing")
        self.activate(page.get_by_text("Exactly what left"))
        left = page.locator(".effect pre")
        expect(left).to_be_visible()
        self.assertIn(SECTION, self.home.published())
        self.assertIn(self.home.published().strip(), left.text_content())
        expect(page.locator(".reading")).not_to_contain_text("elsewhere")

    def test_a_token_names_its_reviewer_until_it_is_withdrawn(self):
        run = self.home.article("digest")
        self.serve()
        first, second = (self.home.do("executor", "token", "add", name) for name in ("iOS desk", "legal"))
        page, second_page = self.open(run, token=first), self.open(run, self.new_page(), second)
        expect(page.get_by_label("Your name")).to_have_count(0)
        self.inspect("run-with-own-token")

        self.home.do("executor", "token", "withdraw", "legal")
        second_page.get_by_role("button", name="Approve").click()
        for token in (second, self.token):
            second_page.get_by_label("Token").fill(token)
            with second_page.expect_navigation():
                second_page.keyboard.press("Enter")
            expect(second_page.get_by_text("That is no reviewer's token")).to_be_visible()
        self.assertEqual(self.home.send(run), "waiting")

        self.press(self.button("Approve"))
        expect(page.locator("#verdict")).to_contain_text("Approved by iOS desk")

    def test_after_a_sign_out_back_shows_no_run(self):
        page = self.open(self.home.article("digest"))
        self.press(self.button("Sign out"))
        expect(page.get_by_label("Token")).to_be_visible()
        self.assertEqual(page.context.cookies(), [])
        page.go_back()
        expect(page.get_by_label("Token")).to_be_visible()

    def test_the_cookie_is_for_the_path_of_the_page(self):
        self.home.write("handoff.toml", 'review_url = "http://localhost/review"')
        self.home.article("digest")
        page = self.open("review/")
        self.assertEqual([cookie["path"] for cookie in page.context.cookies()], ["/review/"])
        self.press(self.link("This week"))
        self.expect_status("Waiting")
        self.press(self.button("Sign out"))
        self.assertEqual(page.context.cookies(), [])

    def test_two_rejections_with_no_name_both_reach_the_repair(self):
        run, reasons = self.home.article("digest"), ["The price is wrong.", "It is too long."]
        pages = [self.open(run), self.open(run, self.new_page())]
        for page, reason in zip(pages, reasons, strict=True):
            page.get_by_text("Reject…").click()
            page.get_by_label("What is wrong?").fill(reason)
            page.get_by_role("button", name="Reject for good").click()
            expect(page.locator("#verdict q", has_text=reason)).to_be_visible()
        self.home.have_the_model_write("This week", "Shorter.")
        page = self.open(self.home.seal("repair", run))
        for reason in reasons:
            expect(page.locator("section", has_text="What this repair changes")).to_contain_text(reason)

    def test_a_run_that_is_gone_leads_back_to_the_inbox(self):
        self.home.job("digest")
        page = self.open("runs/digest/2020-01-06T070000Z")
        expect(page.get_by_role("heading", level=1)).to_have_text("Nothing here")
        self.inspect("not-found")
        self.press(self.link("Back to the inbox"))
        expect(page.get_by_role("heading", level=1)).to_have_text("Inbox")


class OnAPhone(Phone, AtADesk):
    pass
