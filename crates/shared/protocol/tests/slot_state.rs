//! What records add up to.

mod common;

use common::{intent, original, outcome, problem, repair, second_plan, settled, slot};
use handoff_protocol::StepState;
use handoff_schemas::journal::{Event, Outcome};

const NOT_SENT: StepState = StepState::NotSent { retry_at: None };

fn attempt() -> Event {
    intent(original(), "post", "text")
}

fn state(events: &[Event]) -> StepState {
    slot(events).step("post").state_for(original())
}

fn no_effect() -> [Event; 2] {
    [Outcome::not_sent(problem()), Outcome::Failed { problem: problem() }]
        .map(|answer| outcome("post", answer))
}

#[test]
fn an_attempt_is_a_doubt_until_it_has_a_clear_answer() {
    let [not_sent, failed] = no_effect();
    assert!(matches!(state(&[attempt()]), StepState::MaybeSent { .. }));
    assert!(matches!(
        state(&[attempt(), outcome("post", Outcome::maybe_sent("500"))]),
        StepState::MaybeSent { .. }
    ));
    assert_eq!(state(&[attempt(), outcome("post", Outcome::Done { url: None })]), StepState::Done);
    assert_eq!(state(&[attempt(), not_sent]), NOT_SENT);
    assert_eq!(state(&[attempt(), failed]), StepState::Failed);
}

#[test]
fn a_failure_never_clears_an_earlier_doubt() {
    for answer in no_effect() {
        assert_eq!(
            slot(&[attempt(), attempt(), answer]).step("post").doubt(),
            slot(&[attempt()]).step("post").doubt()
        );
    }
}

#[test]
fn a_doubt_spans_its_first_attempt_and_its_last() {
    let doubt = slot(&[attempt(), attempt(), attempt()]).step("post").doubt().unwrap();
    assert_eq!((doubt.first.timestamp(), doubt.last.timestamp()), (0, 2));
}

#[test]
fn settling_answers_every_attempt_so_far() {
    assert_eq!(state(&[attempt(), attempt(), settled("post", false)]), NOT_SENT);
    assert_eq!(state(&[attempt(), attempt(), settled("post", true)]), StepState::Done);
}

#[test]
fn nothing_reopens_a_step_that_is_done() {
    for later in no_effect().into_iter().chain([attempt(), settled("post", false)]) {
        assert_eq!(state(&[attempt(), settled("post", true), later]), StepState::Done);
    }
}

#[test]
fn a_refusal_of_one_runs_bytes_leaves_its_repair_free() {
    let [_, failed] = no_effect();
    assert_eq!(slot(&[attempt(), failed]).step("post").state_for(repair()), NOT_SENT);
}

#[test]
fn attempts_are_rivals_only_while_both_are_in_doubt_with_other_bytes() {
    let has_rivals = |events: &[Event]| slot(events).step("post").has_rival_attempts();
    let other = || intent(second_plan(), "post", "other text");
    assert!(has_rivals(&[attempt(), other()]));
    assert!(has_rivals(&[attempt(), other(), other()]));
    assert!(!has_rivals(&[attempt(), intent(repair(), "post", "text")]));
    assert!(!has_rivals(&[attempt(), settled("post", false), other()]));
    assert!(!has_rivals(&[attempt(), other(), settled("post", false), other()]));
}

#[test]
fn the_slot_never_goes_back_to_an_earlier_revision() {
    assert_eq!(slot(&[Event::TookOver { by: repair() }, attempt()]).holder(), Some(repair()));
}
