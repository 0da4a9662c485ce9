"""From a notice to a verdict, and what follows a rejection."""

import re

from playwright.sync_api import expect

from browsing import PageTest, Phone
from busy_home import SECTION

THEN_A_LINK = """
destinations.site = { kind = "command", argv = ["false"] }
destinations.chat = { kind = "command", argv = ["echo", "{steps.site.url}"] }
steps = [{ id = "site", to = "site", send = "article" }, { id = "tell", to = "chat" }]
"""


class AtADesk(PageTest):
    def reject(self, reason: str):
        self.activate(self.page.get_by_text("Reject…"))
        self.page.get_by_label("What is wrong?").fill(reason)
        self.press(self.button("Reject for good"))

    def test_a_notice_opens_with_the_text_and_leads_to_its_run(self):
        notices = 'notify.to = "desk"\ndestinations.desk = { kind = "command", argv = ["tee", "notice"] }'
        self.home.job("digest", f'timezone = "Europe/Madrid"\n{notices}')
        self.home.article("digest", "Faster exports")
        self.open()
        self.home.write("handoff.toml", f'review_url = "{self.address}"')
        self.home.call("executor", "tick")
        opening, link, rest = re.split(r"(http://\S+)", (self.home.path / "notice").read_text(), maxsplit=1)
        self.assertIn(SECTION, opening)
        self.assertRegex(rest, r"expires at [^\n]* Europe/Madrid")
        self.page.goto(link)
        expect(self.page.get_by_role("heading", level=1)).to_have_text("Faster exports")

    def test_with_repairs_a_rejection_brings_a_new_try(self):
        self.home.job("digest", "repairs = 1")
        page = self.open(self.home.article("digest"))
        self.reject("Say which exports.")
        expect(page.get_by_text("The planner's next tick repairs it")).to_be_visible()
        self.home.have_the_model_write("This week", "Exports to CSV are faster than they were.")
        self.home.do("planner", "tick")
        self.press(self.link("Look again"))
        self.press(self.link("Go to its repair"))
        self.expect_status("Waiting")
        expect(page.get_by_text("Before it,")).to_contain_text("Say which exports.")
        expect(page.locator("ins")).to_contain_text("Exports to CSV")

    def test_a_block_changed_by_hand_loses_its_flag_and_names_its_editor(self):
        run = self.home.flagged()
        page = self.open()
        expect(self.link("What is new")).to_contain_text("1 flag")
        self.open(f"{run}/edit")
        page.get_by_label("Text of article").fill("You can export 4,000 rows.\n\nReminders are on time.")
        page.get_by_label("Your name").fill("editor")
        self.save(run)
        expect(page.get_by_role("heading", name="Flagged")).to_have_count(0)
        self.activate(page.get_by_role("button", name="edited"))
        expect(page.get_by_text("Changed by hand, by editor")).to_be_visible()

    def test_a_doubt_asks_for_the_address_and_says_how_far_a_rejection_reaches(self):
        self.home.job("digest", 'review = "none"', THEN_A_LINK)
        content = {"article": {"title": "This week", "language": "en", "tags": ["news"]}}
        self.home.script(content, [{"id": "site"}, {"id": "tell"}], {"section_1": SECTION})
        run = self.home.plan("digest")
        self.assertEqual(self.home.send(run), "in_doubt")
        page = self.open()
        expect(page.locator(".row", has_text="in doubt")).not_to_contain_text(re.compile(r"\d\d:\d\dZ"))
        self.open(run)
        expect(page.get_by_text("--done --url")).to_be_visible()
        self.reject("Too soon.")
        expect(page.locator(".callout", has_text="cannot recall")).to_contain_text("It stops tell")
        expect(page.locator(".effect", has_text="tell").first).to_contain_text("will not")
        self.inspect("rejected-in-doubt")

    def test_a_repair_that_gives_the_same_data_offers_to_read_the_file_again(self):
        page = self.open(self.home.seal("repair", self.home.data(), "--keep"))
        expect(page.locator(".command")).to_contain_text("--reread")


class OnAPhone(Phone, AtADesk):
    pass
