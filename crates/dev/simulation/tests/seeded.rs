//! The first seeds keep every promise, and each flaw makes some seed break one.

use handoff_simulation::{
    Flaw,
    seeded::{Case, Promise, Tally, simulate},
};

const SEEDS: u64 = 100;
/// A search for a duplicate stops at the first, long before this.
const SEEDS_TO_FIND_A_FLAW_MAX: u64 = 1000;

fn finds_a_duplicate(flaw: Flaw) -> bool {
    let mut violations = (0..SEEDS_TO_FIND_A_FLAW_MAX).filter_map(|seed| simulate(seed, Some(flaw)).err());
    violations.any(|violation| violation.promise == Promise::NoDuplicate)
}

#[test]
fn every_promise_holds_through_every_hard_case() {
    let mut total = Tally::default();
    for seed in 0..SEEDS {
        total.absorb(simulate(seed, None).unwrap_or_else(|violation| panic!("{violation}")));
    }
    let missed: Vec<_> = Case::ALL.iter().filter(|case| total.count(**case) == 0).collect();
    assert!(missed.is_empty(), "no seed met {missed:?}");
}

#[test]
fn a_seed_replays_exactly() {
    let play = || simulate(7, None).unwrap_or_else(|violation| panic!("{violation}"));
    assert_eq!(play(), play());
}

#[test]
fn without_the_sync_there_is_a_duplicate() {
    assert!(finds_a_duplicate(Flaw::NoSyncBeforeSend));
}

#[test]
fn with_a_timeout_read_as_failure_there_is_a_duplicate() {
    assert!(finds_a_duplicate(Flaw::TimeoutReadAsFailure));
}

#[test]
fn without_the_wait_there_is_a_duplicate() {
    assert!(finds_a_duplicate(Flaw::AbsenceTrustedAtOnce));
}

#[test]
fn without_the_lock_there_is_a_duplicate() {
    assert!(finds_a_duplicate(Flaw::NoLock));
}
