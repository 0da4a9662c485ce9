//! The fast path against slow and obvious code: `serde_json`, the `csv` crate and a general validator, on
//! seeded inputs, cut into pieces of any size.

use std::collections::HashSet;

use fastrand::Rng;
use handoff_schemas::{data::Format, decision::validator, json};
use indexmap::IndexMap;
use rust_decimal::Decimal;
use serde_json::{Value, json};

use crate::{
    Trial,
    generated::{SEEDS, fields, file, lines, paced, pick, rows},
};

/// Each program, with what it should give.
fn programs(rows: &[Value]) -> [(Value, Vec<Value>); 4] {
    let (key, qty) =
        (|row: &Value| row["key"].as_str().unwrap().to_owned(), |row: &Value| row["qty"].as_i64().unwrap());
    let tidy = |row: &Value| json!({ "label": row["name"].as_str().unwrap().trim(), "twice": 2 * qty(row) });
    let mut sorted = rows.to_vec();
    sorted.sort_by_key(|row| (std::cmp::Reverse(key(row)), qty(row)));
    let mut seen = HashSet::new();
    let mut last: Vec<_> =
        rows.iter().rev().filter(|row| seen.insert((key(row), qty(row) % 2))).cloned().collect();
    last.reverse();
    let mut groups = IndexMap::<_, Vec<_>>::new();
    rows.iter().for_each(|row| groups.entry(key(row)).or_default().push(row));
    let totals = groups.iter().map(|(key, rows)| {
        let all: Vec<_> = rows.iter().map(|row| qty(row)).collect();
        let (sum, first, last) = (all.iter().sum::<i64>(), &rows[0]["name"], &rows[rows.len() - 1]["name"]);
        json!({ "key": key, "n": all.len(), "sum": sum, "max": all.iter().max(), "all": all, "first": first, "last": last })
    });
    let group = json!({ "by": { "key": "key" }, "totals": {
        "n": "count()", "sum": "sum(qty)", "max": "max(qty)", "all": "list(qty)", "first": "first(name)", "last": "last(name)",
    } });
    [
        (
            json!([{ "filter": "qty > 2" }, { "map": { "label": "trim(name)", "twice": "qty * 2" } }]),
            rows.iter().filter(|row| qty(row) > 2).map(tidy).collect(),
        ),
        (json!([{ "sort": ["key desc", "qty"] }]), sorted),
        (json!([{ "dedupe": { "by": ["key", "qty % 2"], "keep": "last" } }]), last),
        (json!([{ "group": group }]), totals.collect()),
    ]
}

#[test]
fn programs_give_what_plain_code_gives() {
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let rows = rows(rng);
        let (name, bytes) = file(rng, &rows, (seed % 3) as u8);
        for (steps, wanted) in programs(&rows) {
            assert_eq!(
                lines(&paced(rng, Trial::new(fields(), steps)).rows(name, &bytes)),
                wanted,
                "seed {seed}"
            );
        }
    }
}

#[test]
fn lookups_and_issues_give_what_plain_code_gives() {
    let steps = json!([
        { "lookup": { "in": "other", "on": { "qty": "qty" }, "take": { "name": "name" }, "keep": "first" } },
        { "issue": { "when": "name == null", "reason": "unmatched" } },
    ]);
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let (ours, theirs) = (rows(rng), rows(rng));
        let ((name, bytes), (_, other)) = (file(rng, &ours, (seed % 3) as u8), file(rng, &theirs, 0));
        let trial = Trial::new(fields(), steps.clone()).with("inputs/other/properties", fields());
        let made = paced(rng, trial).run(&[(name, &bytes), ("other", &other)]).unwrap();
        let (mut wanted, mut unmatched) = (Vec::new(), Vec::new());
        for (index, row) in ours.iter().enumerate() {
            match theirs.iter().find(|other| other["qty"] == row["qty"]) {
                Some(other) => {
                    wanted.push(json!({ "key": row["key"], "name": other["name"], "qty": row["qty"] }))
                }
                None => unmatched.push(json!(index + 1)),
            }
        }
        assert_eq!(lines(&made.rows), wanted, "seed {seed}");
        assert_eq!(
            lines(&made.issues).iter().map(|issue| issue["row"].clone()).collect::<Vec<_>>(),
            unmatched,
            "seed {seed}"
        );
    }
}

#[test]
fn what_is_written_reads_back_the_same() {
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let rows = rows(rng);
        let (name, bytes) = file(rng, &rows, 0);
        let mut written =
            |format| paced(rng, Trial { format, ..Trial::new(fields(), json!([])) }).rows(name, &bytes);
        assert_eq!(serde_json::from_str::<Vec<Value>>(&written(Format::Json)).unwrap(), rows, "seed {seed}");
        let csv = written(Format::CsvExact);
        let row = |record: csv::StringRecord| json!({ "key": record[0], "name": record[1], "qty": record[2].parse::<i64>().unwrap() });
        let read: Vec<_> = csv::Reader::from_reader(csv.as_bytes())
            .into_records()
            .map(|record| row(record.unwrap()))
            .collect();
        assert_eq!(read, rows, "seed {seed}");
    }
}

#[test]
fn damaged_json_is_refused_exactly_when_a_strict_parser_refuses_it() {
    let (mut refused, trial) = (0, || Trial::new(json!({ "qty": {} }), json!([])));
    for seed in 0..10 * SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let (rows, is_array) = (rows(rng), seed % 2 == 1);
        let (name, mut bytes) = file(rng, &rows[..rows.len().min(6)], is_array.into());
        let at = rng.usize(2..bytes.len());
        bytes.splice(
            at..at + rng.usize(..2),
            pick(rng, &[&b"\""[..], b",", b"}", b"]", b"\\", b"0", b".", b"\n", b" ", b"\xff", b""]).to_vec(),
        );
        let parsed: Option<Vec<_>> = if is_array {
            json::parse(&bytes).ok().and_then(|list| list.as_array().cloned())
        } else {
            let lines = bytes.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
            lines.map(|line| json::parse(line).ok()).collect()
        };
        let wanted =
            parsed.map(|rows| rows.iter().map(|row| json!({ "qty": row["qty"] })).collect::<Vec<_>>());
        let made = paced(rng, trial()).run(&[(name, &bytes)]);
        refused += u64::from(made.is_err());
        assert_eq!(
            made.ok().map(|made| lines(&made.rows)),
            wanted,
            "seed {seed}: {}",
            String::from_utf8_lossy(&bytes)
        );
    }
    assert!((SEEDS..9 * SEEDS).contains(&refused), "{refused}");
}

#[test]
fn a_row_keeps_nothing_of_the_one_before_it() {
    let names = ["a", "a key of more than sixteen bytes", "a key of more than sixteen bytez"];
    let fields = Value::from_iter(names.map(|name| (name, json!({}))));
    for seed in 0..SEEDS / 10 {
        let (rng, mut present) = (&mut Rng::with_seed(seed), [true; 3]);
        let (mut text, mut wanted) = (String::new(), Vec::new());
        for _ in 0..400 {
            present[rng.usize(..3)] ^= rng.u8(..5) == 0;
            let values = present.map(|is_there| {
                is_there.then(|| pick(rng, &[json!(1), json!("x"), json!(false), json!(null)]))
            });
            let members = || names.into_iter().zip(values.clone());
            text += &format!(
                "{}\n",
                Value::from_iter(members().filter_map(|(name, value)| Some((name, value?))))
            );
            wanted.push(Value::from_iter(members()));
        }
        assert_eq!(
            lines(&Trial::new(fields.clone(), json!([])).rows("in.jsonl", text)),
            wanted,
            "seed {seed}"
        );
    }
}

#[test]
fn arithmetic_is_exact_on_either_side_of_a_machine_word() {
    let spelled = |units: i128, scale: u32| Decimal::from_i128_with_scale(units, scale).to_string();
    let fields = || json!({ "a": { "type": "number" }, "b": { "type": "number" } });
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let (mut text, mut wanted, mut total) = (String::new(), String::new(), 0);
        for _ in 0..20 {
            let [a, b] = [20, 4].map(|digits_max| {
                let bound = 10_i128.pow(rng.u32(1..=digits_max));
                rng.i128(-bound..bound)
            });
            let scale = rng.u32(..3);
            let hundredths = a * 10_i128.pow(2 - scale);
            text += &format!("{{\"a\":{},\"b\":{}}}\n", spelled(a, scale), spelled(b, 2));
            let (less, times) = (spelled(hundredths - b, 2), spelled(a * b, scale + 2));
            wanted += &format!("{{\"less\":{less},\"times\":{times},\"below\":{}}}\n", hundredths < b);
            total += hundredths + b;
        }
        let mut rows = |step| paced(rng, Trial::new(fields(), json!([step]))).rows("in.jsonl", &text);
        assert_eq!(
            rows(json!({ "map": { "less": "a - b", "times": "a * b", "below": "a < b" } })),
            wanted,
            "seed {seed}"
        );
        let sum = rows(json!({ "group": { "by": {}, "totals": { "sum": "sum(a + b)" } } }));
        assert_eq!(sum, format!("{{\"sum\":{}}}\n", spelled(total, 2)), "seed {seed}");
    }
}

#[test]
fn a_compiled_schema_agrees_with_a_general_validator() {
    let keywords = json!([
        ["type", "string"], ["type", "integer"], ["type", ["number", "null"]], ["type", ["array", "boolean"]],
        ["minLength", 2], ["maxLength", 2], ["pattern", "^\\d+$"], ["format", "date"], ["format", "email"],
        ["enum", ["a", "12"]], ["enum", [1, "a"]], ["const", "é😀"], ["const", 2], ["multipleOf", 2],
        ["minimum", 1.5], ["maximum", 2], ["exclusiveMinimum", -1], ["exclusiveMaximum", 1e2],
        ["anyOf", [{ "type": "null" }, { "type": "integer" }]], ["items", { "type": "string" }],
    ]);
    let values = json!([
        "",
        "a",
        "12",
        "٣",
        "é😀",
        "2027-02-28",
        "2027-02-29",
        "a@example.org",
        -1,
        1,
        1.5,
        2.0,
        100,
        null,
        true,
        [],
        [1],
        {}
    ]);
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let chosen = (0..rng.usize(1..3)).map(|_| pick(rng, keywords.as_array().unwrap()));
        let field = Value::Object(
            chosen.map(|pair| (pair[0].as_str().unwrap().to_owned(), pair[1].clone())).collect(),
        );
        let required = if rng.bool() { json!(["v"]) } else { json!([]) };
        let schema =
            json!({ "properties": { "v": field }, "required": required, "additionalProperties": rng.bool() });
        let general = validator(schema.as_object().unwrap()).unwrap();
        let trial =
            Trial::new(json!({}), json!([{ "map": { "ok": "true" } }])).with("inputs/in", schema.clone());
        for row in values
            .as_array()
            .unwrap()
            .iter()
            .map(|value| json!({ "v": value }))
            .chain([json!({}), json!({ "w": 1 })])
        {
            let passed = trial.run(&[("in.jsonl", row.to_string().as_bytes())]).is_ok();
            assert_eq!(passed, general.is_valid(&row), "{row} under {schema}");
        }
    }
}
