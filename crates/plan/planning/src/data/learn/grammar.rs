//! The programs that a small model may write for one contract, as a Lark grammar.
//!
//! It is the common part of the language: the contract's own fields, each where its type fits, in the steps
//! that the contract allows, in one order. The model is left only the choices that the rule settles.

use handoff_data::{Contract, Field, ValueKind, field_expression};
use handoff_schemas::data::{Issues, Records};
use serde_json::{Value, json};

/// Everything is a terminal, which makes the grammar regular, so that a reply must end.
const EXPRESSIONS: &str = r#"
QUOTED: /'[^'"\\\x00-\x1f]{0,24}'/
DIGITS: /-?(0|[1-9][0-9]{0,8})(\.[0-9]{1,4})?/
CHANGE: "trim(" | "lower(" | "upper(" | "title(" | "squish("
TEXT_1: TEXT_0 | CHANGE TEXT_0 ")" | "part(" TEXT_0 ", " QUOTED ", " /-?[1-9]/ ")" | "replace(" TEXT_0 ", " QUOTED ", " QUOTED ")"
TEXT_2: TEXT_1 | CHANGE TEXT_1 ")"
TEXT: TEXT_2 | "concat(" TEXT_1 (", " (TEXT_1 | QUOTED)){1,4} ")" | "coalesce(" TEXT_2 ", " QUOTED ")"
NUMBER_1: NUMBER_0 | DIGITS | "number(" TEXT_1 ")"
NUMBER_2: NUMBER_1 ((" + " | " - " | " * " | " / ") NUMBER_1){0,2}
NUMBER: NUMBER_2 | "round(" NUMBER_2 ", " /[0-9]/ ")" | "coalesce(" NUMBER_0 ", " DIGITS ")"
DATE: DATE_0 | "date(" TEXT_0 (", " QUOTED){1,3} ")"
EQUAL: " == " | " != "
TEST: BOOLEAN_0 | ANY_0 EQUAL "null" | "is_blank(" ANY_0 ")" | TEXT_1 EQUAL QUOTED | NUMBER_0 (EQUAL | " < " | " <= " | " > " | " >= ") NUMBER_1
BOOLEAN: TEST ((" and " | " or ") TEST)?
ANY: ANY_0 | TEXT | NUMBER | DATE
TOTAL: "count()" | ("sum(" | "min(" | "max(") NUMBER_2 ")"
ISSUE: "{\"issue\": {\"when\": \"" BOOLEAN "\", \"reason\": \"" /[a-zA-Z][a-zA-Z0-9 _-]{0,40}/ "\"}}, "
KEPT_ISSUE: "{\"issue\": {\"when\": \"" BOOLEAN "\", \"reason\": \"" /[a-zA-Z][a-zA-Z0-9 _-]{0,40}/ "\", \"keep\": true}}, "
FILTER: "{\"filter\": \"" BOOLEAN "\"}, "
DEDUPE: "{\"dedupe\": {\"by\": [\"" (ANY_0 | TEXT_2) "\"]" ", \"keep\": \"last\""? "}}, "
"#;

/// Matches nothing.
const NOTHING: &str = r"/[^\s\S]/";

pub fn of(contract: &Contract) -> String {
    let (from, main) = contract.inputs.first().expect("a contract has an input");
    let mut fields: Vec<_> = main.fields().collect();
    let mut program = literal(&format!(r#"{{"from": "{from}", "steps": ["#));
    for (name, other) in contract.inputs.iter().skip(1) {
        let ours = choice(fields.iter().copied());
        let theirs = choice(other.fields());
        let new: Vec<_> =
            other.fields().filter(|field| fields.iter().all(|old| old.name != field.name)).collect();
        let take: Vec<_> = new
            .iter()
            .map(|field| format!("{}: {}", json!(field.name), json!(field_expression(&field.name))))
            .collect();
        let opening = literal(&format!(r#"{{"lookup": {{"in": "{name}", "on": {{""#));
        let closing = literal(&format!(r#""}}, "take": {{{}}}}}}}, "#, take.join(", ")));
        program += &format!(r#" {opening} ({ours}) "\": \"" ({theirs}) {closing}"#);
        fields.extend(new);
    }
    program += match (contract.file.issues, contract.file.records) {
        (Issues::None, _) => "",
        (Issues::Allowed, Records::KeepAll) => " KEPT_ISSUE{1,2}",
        (Issues::Allowed, Records::Accounted | Records::Any) => " ISSUE{1,2}",
    };
    program += &format!(" {}", ending(contract));

    let kinds = [
        ("TEXT", ValueKind::Text),
        ("NUMBER", ValueKind::Number),
        ("DATE", ValueKind::Date),
        ("BOOLEAN", ValueKind::Boolean),
        ("ANY", ValueKind::Any),
    ];
    let of_kind = |(name, kind): (&str, ValueKind)| {
        format!(
            "{name}_0: {}\n",
            choice(fields.iter().copied().filter(|field| ValueKind::of_field(field).fits(kind)))
        )
    };
    format!("start: PROGRAM\nPROGRAM: {program} \"]}}\"\n{}{EXPRESSIONS}", kinds.map(of_kind).concat())
}

/// The step that gives the output's fields, with those that may stand around it.
fn ending(Contract { file, output, .. }: &Contract) -> String {
    let map = format!(r#""{{\"map\": " {} "}}""#, object(output.fields(), None));
    let mut ending = map.clone();
    if file.records == Records::Any {
        let (totals, by): (Vec<_>, Vec<_>) =
            output.fields().partition(|field| ValueKind::of_field(field) == ValueKind::Number);
        let by = object(by.into_iter(), None);
        let totals = object(totals.into_iter(), Some("TOTAL"));
        ending = format!(
            r#"FILTER? DEDUPE? ({map} | "{{\"group\": {{\"by\": " {by} ", \"totals\": " {totals} "}}}}")"#
        );
    }
    if file.ordered {
        ending += &format!(r#" (", {{\"sort\": [\"" ({}) " desc"? "\"]}}")?"#, choice(output.fields()));
    }
    ending
}

/// A JSON object with these keys. Each value is `terminal` or, without one, an expression of the field's kind.
fn object<'f>(fields: impl Iterator<Item = &'f Field>, terminal: Option<&str>) -> String {
    let member = |field: &Field| {
        let value = terminal.unwrap_or(match ValueKind::of_field(field) {
            ValueKind::Text => "TEXT",
            ValueKind::Number => "NUMBER",
            ValueKind::Date => "DATE",
            ValueKind::Boolean => "BOOLEAN",
            ValueKind::Any | ValueKind::Null | ValueKind::Nested => "ANY",
        });
        format!(r#"{} {value} "\"""#, literal(&format!("{}: \"", json!(field.name))))
    };
    format!(r#""{{" {} "}}""#, fields.map(member).collect::<Vec<_>>().join(r#" ", " "#))
}

/// Any one of these fields, as it is written inside a JSON string.
fn choice<'f>(fields: impl Iterator<Item = &'f Field>) -> String {
    let written = |field: &Field| {
        let quoted = literal(&field_expression(&field.name));
        literal(&quoted[1..quoted.len() - 1])
    };
    let choices: Vec<_> = fields.map(written).collect();
    if choices.is_empty() { NOTHING.into() } else { choices.join(" | ") }
}

fn literal(text: &str) -> String {
    Value::from(text).to_string()
}
