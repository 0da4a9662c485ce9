//! The fast path against slow and obvious code: `serde_json`, the `csv` crate and a general validator, on
//! seeded inputs, cut into pieces of any size.

use std::collections::HashSet;

use fastrand::Rng;
use handoff_schemas::{data::Format, decision::validator, json};
use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::Trial;

const SEEDS: u64 = 90;

fn pick<T: Clone>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())].clone()
}

fn text(rng: &mut Rng) -> String {
    let pieces = [
        "a",
        "B",
        " ",
        "é",
        "😀",
        "\"",
        "\\",
        ",",
        ";",
        "\n",
        "\r\n",
        "\t",
        "}",
        "]",
        "\u{a0}",
        "sixteen bytes on",
    ];
    (0..rng.usize(..6)).map(|_| pick(rng, &pieces)).collect()
}

fn rows(rng: &mut Rng) -> Vec<Value> {
    let count = rng.usize(1..40);
    let row = |_| json!({ "key": pick(rng, &["a", "b", "a\0", "é", "ab"]), "name": text(rng), "qty": rng.i64(-3..30) });
    (0..count).map(row).collect()
}

fn fields() -> Value {
    json!({ "key": { "type": "string" }, "name": { "type": "string" }, "qty": { "type": "integer" } })
}

/// One row as some program might write it: most like the one before, and some with other keys or spacing.
fn spelled(rng: &mut Rng, row: &Value, has_lines: bool) -> String {
    let mut members: Vec<_> = row.as_object().unwrap().clone().into_iter().collect();
    if rng.u8(..4) == 0 {
        members.push((
            text(rng),
            pick(rng, &[json!([text(&mut rng.clone()), { "x": null }]), json!(-1.5e-7), json!(true)]),
        ));
        rng.shuffle(&mut members);
    }
    let row = Value::Object(members.into_iter().collect());
    match rng.u8(..8) {
        0 if has_lines => format!("{row:#}"),
        1 => row.to_string().replace('é', "\\u00e9"),
        _ => row.to_string(),
    }
}

fn file(rng: &mut Rng, rows: &[Value], kind: u8) -> (&'static str, Vec<u8>) {
    let mut each = |has_lines| rows.iter().map(|row| spelled(rng, row, has_lines)).collect::<Vec<_>>();
    match kind {
        0 => ("in.jsonl", each(false).join(pick(rng, &["\n", "\r\n", " \n\n"])).into()),
        1 => ("in.json", format!(" [{}]\n", each(true).join(pick(rng, &[",", " ,\n"]))).into()),
        _ => {
            let mut writer = csv::WriterBuilder::new()
                .delimiter(pick(rng, b",;\t"))
                .terminator(pick(rng, &[csv::Terminator::CRLF, csv::Terminator::Any(b'\n')]))
                .quote_style(pick(rng, &[csv::QuoteStyle::Necessary, csv::QuoteStyle::Always]))
                .from_writer(Vec::new());
            writer.write_record(["qty", "name", "other", "key"]).unwrap();
            for row in rows {
                let [name, key] = ["name", "key"].map(|field| row[field].as_str().unwrap());
                writer.write_record([&row["qty"].to_string(), name, &text(rng), key]).unwrap();
            }
            ("in.csv", writer.into_inner().unwrap())
        }
    }
}

fn paced(rng: &mut Rng, trial: Trial) -> Trial {
    trial.paced(rng.usize(1..5), pick(rng, &[1, 17, 64, 300, 1 << 20]))
}

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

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
fn the_first_fault_is_reported_however_the_work_is_shared() {
    let text: String =
        (1..=200).map(|row| format!("{{\"qty\":{}}}\n", if row % 77 == 0 { "1.5" } else { "1" })).collect();
    for seed in 0..30 {
        let error =
            paced(&mut Rng::with_seed(seed), Trial::new(fields(), json!([]))).error("in.jsonl", &text);
        assert!(error.contains("row 77 (line 77)"), "seed {seed}: {error}");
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
