//! No result depends on how rows are shared out among threads, pieces and batches.

use fastrand::Rng;
use serde_json::json;

use crate::{
    Trial, assert_contains,
    generated::{SEEDS, fields, file, lines, paced, pick, rows},
};

#[test]
fn the_fault_of_the_first_row_is_reported_whichever_step_meets_it() {
    let steps = json!([
        { "set": { "x": "1 / (qty - 1)" } },
        { "filter": "1 / (qty - 2) != 0" },
        { "each": { "of": "split(concat(qty, ' 9'), ' ')", "as": "item" } },
        { "set": { "y": "1 / (number(text(item)) - 3)" } },
    ]);
    let faults = [
        ("}", "not valid JSON"),
        ("1.5", "expected a whole number"),
        ("1", "field `x`"),
        ("2", "`1 / (qty - 2) != 0`"),
        ("3", "field `y`"),
        ("4", "the output breaks the contract"),
    ];
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let (mut quantities, first) = (["7"; 300], rng.usize(..280));
        let (quantity, words) = pick(rng, &faults);
        quantities[first] = quantity;
        for _ in 0..3 {
            quantities[first + rng.usize(1..20)] = pick(rng, &faults).0;
        }
        let text = quantities.map(|qty| format!("{{\"qty\":{qty}}}\n")).concat();
        let trial = Trial::new(fields(), steps.clone()).with("output/properties/qty/minimum", json!(5));
        let error = paced(rng, trial).error("in.jsonl", &text);
        assert_contains(&error, &format!("row {0} (line {0}): ", first + 1));
        assert_contains(&error, words);
    }
}

#[test]
fn issues_are_told_row_by_row_and_not_step_by_step() {
    let report =
        |when: &str, reason: &str| json!({ "issue": { "when": when, "reason": reason, "keep": true } });
    let steps = json!([
        { "sort": ["qty"] },
        report("qty % 2 == 0", "even"),
        report("qty > 9", "many"),
        { "each": { "of": "split('a b', ' ')", "as": "item" } },
        report("item == 'b'", "second"),
        report("item == 'a'", "first"),
    ]);
    for seed in 0..SEEDS / 3 {
        let rng = &mut Rng::with_seed(seed);
        let rows = rows(rng);
        let (name, bytes) = file(rng, &rows, (seed % 3) as u8);
        let mut sorted: Vec<_> = rows.iter().map(|row| row["qty"].as_i64().unwrap()).zip(1..).collect();
        sorted.sort();
        let mut wanted = Vec::new();
        for (qty, row) in sorted {
            let reasons = [("even", qty % 2 == 0), ("many", qty > 9), ("first", true), ("second", true)];
            wanted.extend(reasons.iter().filter(|(_, holds)| *holds).map(|(reason, _)| json!([row, reason])));
        }
        let made = paced(rng, Trial::new(fields(), steps.clone())).run(&[(name, &bytes)]).unwrap();
        let told: Vec<_> =
            lines(&made.issues).iter().map(|issue| json!([issue["row"], issue["reason"]])).collect();
        assert_eq!(told, wanted, "seed {seed}");
    }
}

/// A piece of one short record is too small for the quick way of splitting, so it is read the general way.
#[test]
fn damaged_csv_is_read_alike_record_by_record_and_all_at_once() {
    let mut refused = 0;
    for seed in 0..3 * SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let mut text = "key,name,qty\n".to_owned();
        for _ in 0..40 {
            let usual = ["a,b,1\n", "key, ,22\r\n", ",é,\n", " ,\t,\n", "\n", "\"a,\",b,3\n", "a,b\"c,4,\n"];
            text += pick(rng, &usual);
        }
        let at = text.floor_char_boundary(rng.usize(13..text.len()));
        text.insert_str(at, pick(rng, &["\"", ",", "\n", "\r", " ", "x", "\nkey,name,qty\n", ""]));
        let read = |piece_bytes| {
            let trial = Trial::new(fields(), json!([])).paced(1, piece_bytes);
            trial.run(&[("in.csv", text.as_bytes())]).map_err(|problem| problem.to_string())
        };
        let at_once = read(1 << 20);
        refused += u64::from(at_once.is_err());
        assert_eq!(at_once, read(1), "seed {seed}: {text:?}");
    }
    assert!((SEEDS / 2..5 * SEEDS / 2).contains(&refused), "{refused}");
}
