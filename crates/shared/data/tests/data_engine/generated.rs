//! Seeded rows, the files that hold them, and ways to share out the work.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::Trial;

pub const SEEDS: u64 = 90;

pub fn pick<T: Clone>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())].clone()
}

/// Half are plain, so that records with no quote or escape follow each other.
fn text(rng: &mut Rng) -> String {
    let plain = ["a", "B", " ", "é", "😀", "}", "]", "\u{a0}", "sixteen bytes on"];
    let pieces = if rng.bool() {
        plain.to_vec()
    } else {
        [&plain[..], &["\"", "\\", ",", ";", "\n", "\r\n", "\t"]].concat()
    };
    (0..rng.usize(..6)).map(|_| pick(rng, &pieces)).collect()
}

/// Now and then, more than one batch holds.
pub fn rows(rng: &mut Rng) -> Vec<Value> {
    let count = if rng.u8(..10) == 0 { rng.usize(200..400) } else { rng.usize(1..40) };
    let row = |_| json!({ "key": pick(rng, &["a", "b", "a\0", "é", "ab"]), "name": text(rng), "qty": rng.i64(-3..30) });
    (0..count).map(row).collect()
}

pub fn fields() -> Value {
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

pub fn file(rng: &mut Rng, rows: &[Value], kind: u8) -> (&'static str, Vec<u8>) {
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

pub fn paced(rng: &mut Rng, trial: Trial) -> Trial {
    trial.paced(rng.usize(1..5), pick(rng, &[1, 17, 64, 300, 1 << 20]))
}

pub fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
