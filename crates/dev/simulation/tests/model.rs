//! The model keeps its properties for each class, and loses them to each flaw.

use handoff_protocol::RecoveryStrategy;
use handoff_simulation::{
    Flaw,
    classes::{KEYED_FOR_AN_HOUR, KEYED_FOR_EVER, SEARCHABLE},
    model::{NO_DUPLICATE, Protocol},
};
use stateright::{Checker, HasDiscoveries, Model};

fn assert_properties_hold(class: RecoveryStrategy) {
    let more_faults = Protocol { class, steps: 1, starts_max: 3, faults_max: 2, flaw: None };
    let more_steps = Protocol { steps: 2, starts_max: 2, faults_max: 1, ..more_faults };
    for model in [more_faults, more_steps] {
        model.checker().spawn_bfs().join().assert_properties();
    }
}

fn finds_a_duplicate(class: RecoveryStrategy, flaw: Flaw) -> bool {
    let model = Protocol { class, steps: 1, starts_max: 2, faults_max: 1, flaw: Some(flaw) };
    let checker = model.checker().finish_when(HasDiscoveries::AnyOf([NO_DUPLICATE].into()));
    checker.spawn_bfs().join().discovery(NO_DUPLICATE).is_some()
}

#[test]
fn a_step_keyed_for_ever_happens_once() {
    assert_properties_hold(KEYED_FOR_EVER);
}

#[test]
fn a_step_keyed_for_a_time_happens_once_or_is_in_doubt() {
    assert_properties_hold(KEYED_FOR_AN_HOUR);
}

#[test]
fn a_searchable_step_happens_once() {
    assert_properties_hold(SEARCHABLE);
}

#[test]
fn a_blind_step_happens_once_or_is_in_doubt() {
    assert_properties_hold(RecoveryStrategy::Blind);
}

#[test]
fn without_the_sync_there_is_a_duplicate() {
    assert!(finds_a_duplicate(RecoveryStrategy::Blind, Flaw::NoSyncBeforeSend));
}

#[test]
fn with_a_timeout_read_as_failure_there_is_a_duplicate() {
    assert!(finds_a_duplicate(RecoveryStrategy::Blind, Flaw::TimeoutReadAsFailure));
}

#[test]
fn without_the_wait_there_is_a_duplicate() {
    assert!(finds_a_duplicate(SEARCHABLE, Flaw::AbsenceTrustedAtOnce));
}

#[test]
fn without_the_lock_there_is_a_duplicate() {
    assert!(finds_a_duplicate(RecoveryStrategy::Blind, Flaw::NoLock));
}
