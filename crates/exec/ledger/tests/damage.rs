//! A torn last line is dropped. Any other damage is named by its line, and stops that slot alone.

mod common;

use std::fs;

use common::{Home, day};
use handoff_ledger::{Damage, SlotLog};
use handoff_schemas::{Code, Digest, Problem};

/// A home with three lines in the first day's file, and those lines.
fn three_lines() -> (Home, [String; 3]) {
    let home = Home::new();
    (0..3).for_each(|_| home.record(day(1), false));
    let text = fs::read_to_string(home.file(day(1))).expect("the slot's file");
    let lines: Vec<_> = text.split_inclusive('\n').map(str::to_owned).collect();
    (home, lines.try_into().expect("three lines"))
}

/// How many records were read, and the number of the damaged line.
fn parse(bytes: impl Into<Vec<u8>>) -> (usize, Option<u32>) {
    match SlotLog::parse(bytes.into()) {
        (lines, None) => (lines.records().len(), None),
        (lines, Some(Damage::Line { number, .. })) => (lines.records().len(), Some(number)),
        (_, Some(other)) => panic!("{other:?}"),
    }
}

/// The line with its record edited, under a checksum that fits.
fn rewritten(line: &str, from: &str, to: &str) -> String {
    let (_, rest) = line.split_once(r#""record":"#).expect("a record");
    let record = rest.strip_suffix("}\n").expect("a whole line").replace(from, to);
    format!("{{\"sha256\":\"{}\",\"record\":{record}}}\n", Digest::of(&record))
}

#[test]
fn every_truncation_keeps_exactly_the_whole_lines() {
    let text = three_lines().1.concat();
    for length in 0..=text.len() {
        let (torn, whole) = (&text[..length], text[..length].matches('\n').count());
        assert_eq!(parse(torn), (whole, None), "cut at {length}");
        assert_eq!(parse(format!("{torn}\0\0\0")), (whole, None), "zeros from {length}");
    }
}

#[test]
fn every_change_of_one_byte_is_caught_at_its_line() {
    let [first, second, _] = three_lines().1;
    let bytes = [first.as_bytes(), second.as_bytes()].concat();
    for (index, value) in (0..bytes.len()).flat_map(|index| (0..=u8::MAX).map(move |value| (index, value))) {
        let mut changed = bytes.clone();
        changed[index] = value;
        let expected = match index {
            _ if changed == bytes => continue,
            _ if index < first.len() => (0, Some(1)),
            // A new line break leaves a bad line that is not the last.
            _ if value == b'\n' => (1, Some(2)),
            _ => (1, None),
        };
        assert_eq!(parse(changed), expected, "byte {index} set to {value}");
    }
}

#[test]
fn a_missing_repeated_or_swapped_line_is_named() {
    let [a, b, c] = &three_lines().1;
    let rows: [(&[&String], _); 6] = [
        (&[b, c], 1),
        (&[a, c], 2),
        (&[a, a, b, c], 2),
        (&[a, b, c, c], 4),
        (&[b, a, c], 1),
        (&[a, c, b], 2),
    ];
    for (lines, number) in rows {
        let text: String = lines.iter().map(|line| line.as_str()).collect();
        assert_eq!(parse(text).1, Some(number));
    }
}

#[test]
fn a_line_that_turned_to_zeros_does_not_take_the_last_one_with_it() {
    let [first, second, third] = three_lines().1;
    assert_eq!(parse([first, "\0".repeat(second.len()), third].concat()), (1, Some(2)));
}

#[test]
fn an_unknown_record_under_a_good_checksum_is_no_tear() {
    let [first, second, _] = three_lines().1;
    assert_eq!(parse(first + &rewritten(&second, "settled", "undone")), (1, Some(2)));
}

#[test]
fn a_newer_format_is_refused_by_name_whatever_its_shape() {
    let (home, [first, second, _]) = three_lines();
    fs::write(home.file(day(1)), first + &rewritten(&second, r#""format":1"#, r#""format":3,"new":0"#))
        .unwrap();
    assert_eq!(home.ledger.read(day(1)).unwrap_err().code(), Code::NewerFormat);
}

#[test]
fn the_next_append_takes_the_place_of_a_torn_line() {
    let (home, lines) = three_lines();
    fs::write(home.file(day(1)), lines[..2].concat() + &"torn".repeat(200)).unwrap();
    home.record(day(1), false);
    assert_eq!(fs::read_to_string(home.file(day(1))).unwrap(), lines.concat());
}

#[test]
fn damage_stops_its_own_slot_alone_and_is_left_as_it_was() {
    let (home, [first, _, third]) = three_lines();
    let damaged = first + &third;
    fs::write(home.file(day(1)), &damaged).unwrap();

    let problem = Problem::from(home.ledger.lock(day(1)).err().unwrap());
    assert_eq!(problem.code, Code::LedgerDamaged);
    assert!(problem.message.contains("2027-01-01T070000Z.jsonl, line 2"), "{problem}");
    assert_eq!(fs::read_to_string(home.file(day(1))).unwrap(), damaged);

    home.record(day(2), true);
    assert_eq!(home.ledger.read(day(2)).unwrap().records().len(), 1);
}
