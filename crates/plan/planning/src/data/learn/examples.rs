//! Worked examples for a small model: each is a task as it is put to one, and the program for it.

use handoff_data::Contract;
use handoff_schemas::data::{Issues, Records};

type WorkedExample = (&'static str, &'static str);

const TEXT: WorkedExample = (
    "Input places: town (text), zip (text), note (text)\nOutput: postcode (text), city (text), remark (text)\n\
     Rule: zip becomes postcode. town, trimmed and in upper case, becomes city. note, trimmed, becomes remark.",
    r#"{"from": "places", "steps": [{"map": {"postcode": "zip", "city": "upper(trim(town))", "remark": "trim(note)"}}]}"#,
);
const NUMBERS: WorkedExample = (
    "Input trips: driver (text), km (a number), rate (a number), day (text)\n\
     Output: who (text), cost (a number), date (a date)\n\
     Rule: driver, in lower case, becomes who. cost is km times rate, rounded to 1 place. day is written DD.MM.YYYY and becomes date.",
    r#"{"from": "trips", "steps": [{"map": {"who": "lower(driver)", "cost": "round(km * rate, 1)", "date": "date(day, '%d.%m.%Y')"}}]}"#,
);
const ISSUE: WorkedExample = (
    "Input pets: pet (text), age (a number)\nOutput: pet (text), years (a number)\n\
     Rule: A pet whose age is above 40 is an issue. age becomes years.",
    r#"{"from": "pets", "steps": [{"issue": {"when": "age > 40", "reason": "too old"}}, {"map": {"pet": "pet", "years": "age"}}]}"#,
);
const FILTER: WorkedExample = (
    "Input books: isbn (text), pages (a number)\nOutput: isbn (text), pages (a number)\n\
     Rule: Keep the books with at least 50 pages, and only the first of each isbn. Sort by pages, the most first.",
    r#"{"from": "books", "steps": [{"filter": "pages >= 50"}, {"dedupe": {"by": ["isbn"]}}, {"map": {"isbn": "isbn", "pages": "pages"}}, {"sort": ["pages desc"]}]}"#,
);
const GROUP: WorkedExample = (
    "Input goals: team (text), points (a number)\nOutput: team (text), games (a number), score (a number)\n\
     Rule: One row for each team. games is how many rows it has, and score is the sum of its points.",
    r#"{"from": "goals", "steps": [{"group": {"by": {"team": "team"}, "totals": {"games": "count()", "score": "sum(points)"}}}]}"#,
);
const LOOKUP: WorkedExample = (
    "Input flights: flight (text), to (text)\nInput airports: iata (text), city (text)\nOutput: flight (text), goes_to (text)\n\
     Rule: Find the airport whose iata is the flight's to. Its city becomes goes_to.",
    r#"{"from": "flights", "steps": [{"lookup": {"in": "airports", "on": {"to": "iata"}, "take": {"iata": "iata", "city": "city"}}}, {"map": {"flight": "flight", "goes_to": "city"}}]}"#,
);
const LOOKUP_WITH_ISSUE: WorkedExample = (
    "Input loans: loan (text), card (text)\nInput members: number (text), surname (text)\nOutput: loan (text), holder (text)\n\
     Rule: Find the member whose number is the loan's card. Its surname becomes holder. A loan with no such member is an issue.",
    r#"{"from": "loans", "steps": [{"lookup": {"in": "members", "on": {"card": "number"}, "take": {"number": "number", "surname": "surname"}}}, {"issue": {"when": "number == null", "reason": "no such member"}}, {"map": {"loan": "loan", "holder": "surname"}}]}"#,
);

/// The examples of the steps that this contract allows. A small model copies most from the last.
pub fn like(contract: &Contract) -> impl Iterator<Item = WorkedExample> {
    let reports = contract.file.issues == Issues::Allowed;
    let looks_up = contract.inputs.len() > 1;
    let is_free = contract.file.records == Records::Any;
    let examples = [
        (NUMBERS, true),
        (TEXT, true),
        (FILTER, is_free),
        (GROUP, is_free),
        (ISSUE, reports),
        (LOOKUP, looks_up && !reports),
        (LOOKUP_WITH_ISSUE, looks_up && reports),
    ];
    examples.into_iter().filter_map(|(example, fits)| fits.then_some(example))
}
