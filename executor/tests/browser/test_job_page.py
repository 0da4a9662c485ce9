"""A job's schedule, chart and history, over a year of runs."""

from playwright.sync_api import expect

from browsing import FullHomeTest, Phone
from busy_home import WEEKS, days_ago, title_of_week

NEWEST_FIRST = range(WEEKS, 0, -1)
REJECTED = [week for week in NEWEST_FIRST if week % 10 == 0]


class AtADesk(FullHomeTest):
    def expect_weeks(self, weeks):
        expect(self.page.locator("#history .row bdi")).to_have_text([title_of_week(week) for week in weeks])

    def test_the_whole_history_can_be_reached(self):
        page = self.open()
        self.press(page.locator(".job", has_text="weekly"))
        self.expect_weeks(NEWEST_FIRST[:50])
        self.inspect("job")
        self.press(self.link("Older"))
        self.expect_weeks(NEWEST_FIRST[50:])
        expect(self.link("Older")).to_have_count(0)
        self.press(self.link("Newer"))
        self.expect_weeks(NEWEST_FIRST[:50])

    def test_a_search_a_filter_and_a_date_narrow_it(self):
        page = self.open("jobs/weekly")
        page.get_by_label("Search").fill("MÁLAGA café")
        self.press(self.button("Show"))
        self.expect_weeks(week for week in NEWEST_FIRST if "Málaga" in title_of_week(week))

        page.get_by_role("combobox", name="Outcome").select_option("withdrawn")
        self.press(self.button("Show"))
        expect(page.get_by_text("No run fits")).to_be_visible()

        page.get_by_label("Search").clear()
        self.press(self.button("Show"))
        self.expect_weeks(REJECTED)

        page.get_by_label("On or before").fill(days_ago(7 * (WEEKS - 25))[:10])
        self.press(self.button("Show"))
        self.expect_weeks([20, 10])

    def test_the_chart_adds_up_to_what_status_counts(self):
        page = self.open("jobs/weekly")
        self.press(self.link("By month"))
        self.activate(page.get_by_text("The figures", exact=True))
        expect(page.locator("#chart table")).to_be_visible()
        rows = [row.locator("td").all_inner_texts() for row in page.locator("#chart tbody tr").all()]
        totals = [sum(int(cell.replace(",", "")) for cell in column) for column in zip(*rows, strict=True)]
        tokens = self.home.run("executor", "status", "weekly", "--json")["tokens"]["total"]
        self.assertEqual(totals, [WEEKS - len(REJECTED), 0, 0, len(REJECTED), 0, tokens])
        expect(page.locator(".bars rect.good").first).to_be_visible()

    def test_it_gives_the_schedule_and_the_coming_slots(self):
        page = self.open("jobs/team-29")
        expect(page.locator(".facts")).to_contain_text("0 8 29 2 *")
        expect(page.locator(".facts dd", has_text="29 Feb")).to_have_count(3)
        expect(page.get_by_text("It has no runs yet")).to_be_visible()

    def test_a_run_leads_to_those_beside_it(self):
        page = self.open(self.made["year"][0])
        title = page.get_by_role("heading", level=1)
        expect(self.link("The run before")).to_have_count(0)
        self.press(self.link("The run after"))
        expect(title).to_have_text(title_of_week(2))
        self.inspect("run-published")
        self.press(self.link("The run before"))
        expect(title).to_have_text(title_of_week(1))


class OnAPhone(Phone, AtADesk):
    pass
