//! What a job's slots share: the lock, and `.newest`, which is only a cache.

mod common;

use std::{
    fs,
    ops::Bound::{Excluded, Unbounded},
    path::PathBuf,
};

use common::{Home, day};
use handoff_schemas::{Code, Slot};

fn note(home: &Home) -> PathBuf {
    home.ledger.folder().join(".newest")
}

fn newer_than(home: &Home, number: u8) -> Option<Slot> {
    home.ledger.newest_that_acted((Excluded(day(number)), Unbounded)).expect("a readable ledger")
}

/// Day 2 has acted, and day 3 has a file but no effect.
fn home() -> Home {
    let home = Home::new();
    home.record(day(2), true);
    home.record(day(3), false);
    home
}

#[test]
fn one_lock_covers_every_slot_until_it_is_dropped() {
    let home = Home::new();
    let locked = home.ledger.lock(day(1)).unwrap();
    assert_eq!(home.ledger.lock(day(2)).err().unwrap().code(), Code::Locked);
    drop(locked);
    assert!(home.ledger.lock(day(2)).is_ok());
}

#[test]
fn only_a_newer_slot_with_an_effect_counts() {
    assert_eq!(newer_than(&Home::new(), 1), None);
    let home = home();
    assert_eq!([1, 2, 3, 4].map(|number| newer_than(&home, number)), [Some(day(2)), None, None, None]);
}

#[test]
fn a_note_that_is_absent_or_garbled_changes_no_answer_and_is_made_again() {
    let long = "x".repeat(100);
    for garbled in [None, Some(""), Some("2027-01-01T070000Z"), Some("\0\0\0\n"), Some(&long)] {
        let home = home();
        garbled.map_or_else(|| fs::remove_file(note(&home)), |text| fs::write(note(&home), text)).unwrap();
        assert_eq!(newer_than(&home, 1), Some(day(2)), "{garbled:?}");

        home.record(day(1), false);
        assert_eq!(fs::read_to_string(note(&home)).unwrap(), format!("{}\n", day(3)), "{garbled:?}");
    }
}

/// A power cut can keep a new slot's file, and lose the change to the note that came before it.
#[test]
fn a_note_that_fell_behind_is_mended_before_its_slot_goes_on() {
    let home = home();
    fs::write(note(&home), format!("{}\n", day(2))).unwrap();
    home.record(day(3), true);
    assert_eq!(newer_than(&home, 2), Some(day(3)));
}

#[test]
fn a_damaged_slot_makes_no_other_stale() {
    let home = home();
    fs::write(home.file(day(2)), "bad\nlines\n").unwrap();
    assert_eq!(newer_than(&home, 1), None);
}
