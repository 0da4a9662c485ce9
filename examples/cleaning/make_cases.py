"""Makes messy inputs for the ten contracts, and their expected results in plain Python, with no Handoff.

Usage: make_cases.py FOLDER ROWS CASE...    Each case's name is its seed.
"""

import csv
import json
import re
import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from decimal import ROUND_HALF_EVEN, ROUND_HALF_UP, Decimal
from pathlib import Path
from random import Random
from typing import Any

Row = dict[str, Any]
NAMES = ["ana  maría", " JEAN-LUC roy", "zoë o'neil ", "Lee, Kim", '"Big" Al', "=cmd"]


@dataclass
class Case:
    folder: Path
    random: Random
    count: int
    rows: list[Row] = field(default_factory=list)
    issues: list[int] = field(default_factory=list)

    def pick(self, *choices: Any) -> Any:
        return self.random.choice(choices)

    def day(self, span: int = 365) -> date:
        return date(2027, 1, 1) + timedelta(self.random.randrange(span))

    def money(self, most: int) -> Decimal:
        return Decimal(self.random.randrange(most * 100)).scaleb(-2)

    def write(self, file: str, make: Callable[[int], Row], title: str = "") -> list[Row]:
        """Writes an input. One with a title is saved as a German spreadsheet saves it."""
        rows = [make(number) for number in range(1, self.count + 1)]
        with (self.folder / file).open("w", newline="", encoding="utf-8-sig" if title else "utf-8") as out:
            if file.endswith(".csv"):
                out.write(title)
                dialect: Row = {"delimiter": ";"} if title else {"lineterminator": "\n"}
                writer = csv.DictWriter(out, list(rows[0]), **dialect)
                writer.writeheader()
                writer.writerows(rows)
            else:
                out.write(listed(rows) if file.endswith(".json") else "\n".join(map(line, rows)))
                out.write("\n")
        return rows


def line(row: Row) -> str:
    text = json.dumps(row, ensure_ascii=False, default=lambda value: f"<{value}>")
    return re.sub(r'"<(-?\d+(\.\d+)?)>"', r"\1", text)


def listed(rows: list[Row]) -> str:
    return "[\n" + ",\n".join(map(line, rows)) + "\n]"


def cents(amount: Decimal, rounding: str = ROUND_HALF_UP) -> Decimal:
    return amount.quantize(Decimal("0.01"), rounding)


def contacts(case: Case) -> None:
    def make(_: int) -> Row:
        user = f"user{case.random.randrange(case.count)}"
        email = case.pick(f"{user}@example.org", f" {user.upper()}@Example.org ", f"{user}@example", user)
        return {"name": case.pick(*NAMES), "email": email, "country": case.pick("", " ", "es", "DE ")}

    seen = set()
    for number, row in enumerate(case.write("contacts.csv", make), 1):
        email = row["email"].strip().lower()
        if email in seen or not email.endswith("@example.org"):
            case.issues.append(number)
            continue
        seen.add(email)
        name = " ".join("-".join(map(str.capitalize, word.split("-"))) for word in row["name"].split())
        case.rows.append({"name": name, "email": email, "country": row["country"].strip().upper() or "US"})


def invoices(case: Case) -> None:
    def make(number: int) -> Row:
        amount = case.pick("${:,.2f}", "(${:,.2f})", "${:,.0f}", "{}").format(case.money(case.pick(9, 99999)))
        return {
            "invoice": f"{number:05}",
            "amount": amount,
            "tax_percent": case.pick("0", "8.875", "10", "21"),
        }

    for row in case.write("invoices.csv", make):
        net = cents(Decimal(re.sub("[$,)]", "", row["amount"]).replace("(", "-")))
        tax = cents(net * Decimal(row["tax_percent"]) / 100)
        case.rows.append({"invoice": row["invoice"], "net": net, "tax": tax, "gross": net + tax})


def bookings(case: Case) -> None:
    formats = ["%Y-%m-%d", "%d %b %Y", "%B %d, %Y", "%d/%m/%Y", "%m/%d/%Y"]

    def make(number: int) -> Row:
        arrival = case.day().strftime(case.pick(*formats, "31/02/%Y", "%d/%m/%y"))
        return {"booking": f"B{number}", "arrival": arrival, "nights": case.random.randrange(1, 40)}

    for number, row in enumerate(case.write("bookings.csv", make), 1):
        readings = set()
        for spelling in formats:
            with suppress(ValueError):
                readings.add(datetime.strptime(row["arrival"], spelling).replace(tzinfo=UTC).date())
        if len(readings) != 1:
            case.issues.append(number)
            continue
        day = readings.pop()
        stay = {"arrival": str(day), "departure": str(day + timedelta(row["nights"])), "weekday": f"{day:%A}"}
        case.rows.append({"booking": row["booking"]} | stay)


def statement(case: Case) -> None:
    def make(_: int) -> Row:
        amount = f"{case.money(3000) - 1500:,}".translate(str.maketrans(",.", ".,"))
        party = case.pick("Stadtwerke  Süd", "Miete; Mai", "Bäckerei\nam Markt")
        return {"Buchungstag": f"{case.day(20):%d.%m.%Y}", "Empfänger": party, "Betrag (EUR)": amount}

    for row in case.write("statement.csv", make, title="Umsätze Girokonto;;\r\n;;\r\n"):
        amount = Decimal(row["Betrag (EUR)"].replace(".", "").replace(",", "."))
        day, party = "-".join(reversed(row["Buchungstag"].split("."))), " ".join(row["Empfänger"].split())
        case.rows.append(
            {"date": day, "party": party, "direction": "out" if amount < 0 else "in", "amount": abs(amount)}
        )
    case.rows.sort(key=lambda row: row["date"])


def phones(case: Case) -> None:
    def make(number: int) -> Row:
        form = case.pick(
            "(202) 555-{}", "+1 202.555.{}", "1-202-555-{} x12", "202555{}x 7", "555-{}", "+4 202 555 {}"
        )
        return {"customer": str(number * 7), "phone": form.format(f"01{case.random.randrange(100):02}")}

    for number, row in enumerate(case.write("phones.csv", make), 1):
        main, _, extension = row["phone"].partition("x")
        found = re.fullmatch(r"1?(\d{10})", "".join(filter(str.isdigit, main)))
        if not found:
            case.issues.append(number)
            continue
        more = {"extension": extension.strip()} if extension else {}
        case.rows.append({"customer": row["customer"].zfill(6), "phone": "+1" + found[1]} | more)


def monthly_sales(case: Case) -> None:
    def make(_: int) -> Row:
        sale = {"Day": str(case.day(59)), "Region": case.pick("north", "North ", "SOUTH", " south")}
        return sale | {
            "Qty": case.pick(1, 2, 7),
            "Price": case.money(80),
            "Refunded": case.pick("no", "FALSE", "0", "Yes"),
        }

    groups = defaultdict(list)
    for row in case.write("sales.csv", make):
        if row["Refunded"] != "Yes":
            groups[row["Region"].strip().upper(), row["Day"][:7]].append(row["Qty"] * row["Price"])
    for (region, month), sales in groups.items():
        totals = {
            "orders": len(sales),
            "revenue": sum(sales),
            "mean": cents(Decimal(sum(sales)) / len(sales)),
        }
        case.rows.append({"region": region, "month": month} | totals)
    case.rows.sort(key=lambda row: (row["month"], -row["revenue"]))


def priced_orders(case: Case) -> None:
    def key() -> tuple[str, str]:
        return f"P{case.random.randrange(case.count // 3)}", case.pick("EUR", "USD")

    def price(_: int) -> Row:
        return dict(zip(["code", "currency"], key(), strict=True)) | {"price": case.money(50)}

    def order(number: int) -> Row:
        sku, currency = key()
        return {
            "order": number,
            "sku": case.pick(sku, f" {sku.lower()}"),
            "currency": currency,
            "qty": case.pick(1, 9, 10, 15),
        }

    prices = {(row["code"], row["currency"]): row["price"] for row in case.write("prices.csv", price)}
    for row in case.write("orders.jsonl", order):
        each = prices.get((row["sku"].strip().upper(), row["currency"]))
        if each is None:
            case.issues.append(row["order"])
            continue
        total = row["qty"] * each * (Decimal("0.9") if row["qty"] >= 10 else 1)
        case.rows.append(
            {"order": row["order"], "currency": row["currency"], "total": cents(total, ROUND_HALF_EVEN)}
        )


def tag_counts(case: Case) -> None:
    def make(number: int) -> Row:
        tags = case.pick(", ", ";").join(
            case.random.choices(["Rust", "rust ", "cron", "", "CSV", "été"], k=3)
        )
        return {"slug": f"post-{number}"} | dict(
            case.pick({"tags": tags}, {"tags": tags}, {"tags": None}, {})
        )

    slugs = defaultdict(list)
    for row in case.write("posts.jsonl", make):
        for tag in {tag.strip().lower() for tag in re.split("[,;]", row.get("tags") or "")} - {""}:
            slugs[tag].append(row["slug"])
    case.rows = [{"tag": tag, "posts": len(found), "slugs": found} for tag, found in slugs.items()]
    case.rows.sort(key=lambda row: (-row["posts"], row["tag"]))


def access_log(case: Case) -> None:
    def make(number: int) -> Row:
        time = f"{case.day():%d/%b/%Y}:{case.pick('00:10:59', '23:45:00')} {case.pick('+0000', '-0700', '+0530')}"
        request = f'"GET /notes/{number}{case.pick("", "?q=a")} HTTP/1.1" {case.pick("200 5120", "304 -", "404 0", "")}'
        return {"line": f"192.0.2.{number % 256} - - [{time}] {request}"}

    for number, row in enumerate(case.write("log.jsonl", make), 1):
        words = row["line"].split()
        if len(words) != 10:
            case.issues.append(number)
            continue
        at = datetime.strptime(f"{words[3]} {words[4]}", "[%d/%b/%Y:%H:%M:%S %z]").astimezone(UTC)
        sizes = {"status": int(words[8]), "bytes": int(words[9].replace("-", "0"))}
        case.rows.append({"at": f"{at:%Y-%m-%dT%H:%M:%SZ}", "path": words[6].split("?")[0]} | sizes)


def tickets(case: Case) -> None:
    revisions = case.random.sample(range(case.count * 10), case.count)

    def make(number: int) -> Row:
        return {
            "id": case.random.randrange(case.count // 2) * 9,
            "revision": revisions[number - 1],
            "state": case.pick("New", "reopened", "CLOSED", "resolved", "blocked"),
            "assignee": case.pick(None, {"login": "on-call", "id": 7}, {"id": 8}),
            "labels": case.random.sample(["bug", "docs", "p1"], case.pick(0, 1, 3)),
            "opened": str(case.day(30)),
            "updated": str(case.day() + timedelta(30)),
        }

    latest = {
        row["id"]: row for row in sorted(case.write("updates.json", make), key=lambda row: row["revision"])
    }
    statuses = {"new": "open", "reopened": "open", "closed": "done", "resolved": "done"}
    for number, row in sorted(latest.items()):
        age = date.fromisoformat(row["updated"]) - date.fromisoformat(row["opened"])
        ticket = {"id": number, "status": statuses.get(row["state"].lower(), "waiting")}
        owner = (row["assignee"] or {}).get("login", "nobody")
        case.rows.append(ticket | {"owner": owner, "labels": "|".join(row["labels"]), "age_days": age.days})


TASKS = [
    contacts,
    invoices,
    bookings,
    statement,
    phones,
    monthly_sales,
    priced_orders,
    tag_counts,
    access_log,
    tickets,
]

if __name__ == "__main__":
    for task in TASKS:
        for name in sys.argv[3:]:
            made = Case(
                Path(sys.argv[1], task.__name__.replace("_", "-"), name), Random(name), int(sys.argv[2])
            )
            made.folder.mkdir(parents=True, exist_ok=True)
            task(made)
            issues = json.dumps([{"row": number} for number in made.issues])
            (made.folder / "expected.json").write_text(
                f'{{"rows": {listed(made.rows)}, "issues": {issues}}}\n', "utf-8"
            )
