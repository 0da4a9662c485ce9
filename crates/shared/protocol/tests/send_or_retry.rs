//! The decision table, row by row, then the rules that hold over all of it.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use handoff_protocol::{
    Attempted, Doubt, Finding, RETRY_WAIT_MAX, RecoveryStrategy, StepAction, StepFacts, StepState, decide,
};

const LANDS: Duration = Duration::from_secs(30);
const FOR_EVER: RecoveryStrategy = RecoveryStrategy::Keyed { remembers: Duration::MAX, lands: LANDS };
const FOR_AN_HOUR: RecoveryStrategy =
    RecoveryStrategy::Keyed { remembers: Duration::from_secs(3600), lands: LANDS };
const SEARCHABLE: RecoveryStrategy = RecoveryStrategy::Searchable { lands: LANDS };
const CLASSES: [RecoveryStrategy; 4] = [FOR_EVER, FOR_AN_HOUR, SEARCHABLE, RecoveryStrategy::Blind];

const FRESH: StepFacts = StepFacts { attempted: None, waited: false, finding: None };
const WAITED: StepFacts = StepFacts { waited: true, ..FRESH };
const ATTEMPTED: StepFacts = StepFacts { attempted: Some(Attempted::Otherwise), ..FRESH };
const REFUSED: StepFacts = StepFacts { attempted: Some(Attempted::Refused), ..FRESH };

fn at(seconds: i64) -> DateTime<Utc> {
    DateTime::UNIX_EPOCH + TimeDelta::seconds(seconds)
}

/// In doubt over attempts at 0 s and 100 s.
fn maybe_sent(retry_at: Option<DateTime<Utc>>) -> StepState {
    StepState::MaybeSent { doubt: Doubt { first: at(0), last: at(100) }, retry_at }
}

fn all_facts() -> Vec<StepFacts> {
    let findings = [Finding::Present, Finding::Absent, Finding::Unreachable, Finding::Unclear].map(Some);
    let mut all = Vec::new();
    for attempted in [None, Some(Attempted::Otherwise), Some(Attempted::Refused)] {
        for finding in findings.into_iter().chain([None]) {
            all.extend([false, true].map(|waited| StepFacts { attempted, waited, finding }));
        }
    }
    all
}

fn every_case() -> impl Iterator<Item = (RecoveryStrategy, StepFacts, DateTime<Utc>)> {
    let times = [-1, 100, 3590, 1_000_000].map(at);
    CLASSES.into_iter().flat_map(move |class| {
        all_facts().into_iter().flat_map(move |facts| times.map(|now| (class, facts, now)))
    })
}

#[test]
fn a_step_that_is_done_or_failed_is_left_alone() {
    for (class, facts, now) in every_case() {
        assert_eq!(decide(StepState::Done, class, facts, now), StepAction::Nothing);
        assert_eq!(decide(StepState::Failed, class, facts, now), StepAction::Nothing);
    }
}

#[test]
fn an_unsent_step_is_sent_once_by_each_executor() {
    for (class, facts, now) in every_case() {
        let expected = if facts.attempted.is_none() { StepAction::Send } else { StepAction::Defer };
        assert_eq!(decide(StepState::NotSent { retry_at: None }, class, facts, now), expected);
    }
}

#[test]
fn retry_after_is_obeyed_unless_only_a_clock_set_back_explains_it() {
    let longest = i64::try_from(RETRY_WAIT_MAX.as_secs()).unwrap();
    let rows = [
        (-1, StepAction::Send),
        (0, StepAction::Send),
        (1, StepAction::Defer),
        (longest, StepAction::Defer),
        (longest + 1, StepAction::Send),
    ];
    for (wait, expected) in rows {
        let retry_at = Some(at(100 + wait));
        for class in CLASSES {
            assert_eq!(decide(StepState::NotSent { retry_at }, class, FRESH, at(100)), expected, "{wait} s");
        }
        assert_eq!(decide(maybe_sent(retry_at), FOR_EVER, WAITED, at(100)), expected, "{wait} s");
    }
}

#[test]
fn a_blind_doubt_is_never_guessed_at() {
    for (_, facts, now) in every_case() {
        assert_eq!(decide(maybe_sent(None), RecoveryStrategy::Blind, facts, now), StepAction::InDoubt);
    }
}

#[test]
fn a_keyed_doubt_is_repeated_after_the_wait() {
    let rows = [
        (FRESH, StepAction::Wait(LANDS)),
        (WAITED, StepAction::Send),
        (ATTEMPTED, StepAction::Defer),
        (REFUSED, StepAction::InDoubt),
    ];
    for (facts, expected) in rows {
        for (class, now) in [(FOR_AN_HOUR, 100), (FOR_EVER, 100), (FOR_EVER, -1), (FOR_EVER, 1 << 32)] {
            assert_eq!(decide(maybe_sent(None), class, facts, at(now)), expected, "{class:?} at {now} s");
        }
    }
}

#[test]
fn a_key_must_outlive_the_wait_and_the_repeat_counting_from_the_first_attempt() {
    let rows = [
        (FRESH, 3539, StepAction::Wait(LANDS)),
        (FRESH, 3540, StepAction::InDoubt),
        (WAITED, 3569, StepAction::Send),
        (WAITED, 3570, StepAction::InDoubt),
    ];
    for (facts, now, expected) in rows {
        assert_eq!(decide(maybe_sent(None), FOR_AN_HOUR, facts, at(now)), expected, "at {now} s");
    }
}

#[test]
fn a_limited_key_is_not_trusted_once_the_clock_reads_earlier_than_an_attempt() {
    for now in [-1, 99] {
        assert_eq!(decide(maybe_sent(None), FOR_AN_HOUR, WAITED, at(now)), StepAction::InDoubt);
    }
}

#[test]
fn a_searchable_doubt_follows_the_search_whatever_the_clock_says() {
    for (_, facts, now) in every_case() {
        let expected = match (facts.finding, facts.waited, facts.attempted) {
            (None, _, _) => StepAction::Search,
            (Some(Finding::Present), _, _) => StepAction::Settle { done: true },
            (Some(Finding::Absent), true, _) => StepAction::Settle { done: false },
            (Some(Finding::Absent), false, None) => StepAction::Wait(LANDS),
            (Some(Finding::Absent), false, Some(_)) | (Some(Finding::Unreachable), _, _) => StepAction::Defer,
            (Some(Finding::Unclear), _, _) => StepAction::InDoubt,
        };
        assert_eq!(decide(maybe_sent(None), SEARCHABLE, facts, now), expected, "{facts:?}");
    }
}

#[test]
fn absence_counts_at_once_where_nothing_lands_late() {
    let (class, facts) = (
        RecoveryStrategy::Searchable { lands: Duration::ZERO },
        StepFacts { finding: Some(Finding::Absent), ..FRESH },
    );
    assert_eq!(decide(maybe_sent(None), class, facts, at(100)), StepAction::Settle { done: false });
}

#[test]
fn a_search_does_not_outlast_a_wait_nor_a_wait_an_attempt() {
    let mut facts = StepFacts { finding: Some(Finding::Absent), ..FRESH };
    facts.note_wait();
    assert_eq!(facts, WAITED);
    facts.finding = Some(Finding::Absent);
    facts.note_attempt(Attempted::Otherwise);
    assert_eq!(facts, ATTEMPTED);
}
