//! Which run may act, and which reason comes first when several apply.

mod common;

use common::{intent, original, outcome, problem, repair, second_plan, settled, slot};
use handoff_protocol::{Admission, RunFacts, admit};
use handoff_schemas::{
    Digest,
    journal::{Event, Outcome, Sealed},
};

/// A run with nothing against it, which sends `post` and then `ship`.
fn run(id: Sealed, post: &str) -> RunFacts {
    RunFacts {
        id,
        steps: vec![("post".into(), Digest::of(post)), ("ship".into(), Digest::of("ship"))],
        is_valid: true,
        is_repaired: false,
        is_expired: false,
        is_overtaken: false,
        is_rejected: false,
        awaits_review: false,
        has_failed: false,
        repeats_items: false,
    }
}

fn with_everything_against_it(run: RunFacts) -> RunFacts {
    RunFacts {
        is_valid: false,
        is_repaired: true,
        is_expired: true,
        is_overtaken: true,
        is_rejected: true,
        awaits_review: true,
        repeats_items: true,
        ..run
    }
}

fn posted() -> Vec<Event> {
    vec![intent(original(), "post", "text"), outcome("post", Outcome::Done { url: None })]
}

fn finished() -> Vec<Event> {
    [posted(), vec![intent(original(), "ship", "ship"), settled("ship", true)]].concat()
}

#[test]
fn reasons_to_stop_come_in_order() {
    let mut facts = with_everything_against_it(run(original(), "text"));
    let (doubt, refusal) =
        (intent(original(), "post", "text"), Event::Refused { of: original(), problem: problem() });
    assert_eq!(admit(&slot(&[refusal.clone(), doubt]), &facts), Admission::Settle { step: "post".into() });
    assert_eq!(admit(&slot(&[refusal]), &facts), Admission::AlreadyRefused);

    let empty = slot(&[]);
    assert_eq!(admit(&empty, &facts), Admission::Replaced);
    facts.is_repaired = false;
    assert_eq!(admit(&empty, &facts), Admission::Rejected);
    let unrejected = RunFacts { is_rejected: false, ..facts.clone() };
    assert_eq!(admit(&empty, &unrejected), Admission::Stale);
    assert_eq!(admit(&empty, &RunFacts { is_overtaken: false, ..unrejected }), Admission::Invalid);
    facts.is_valid = true;
    assert_eq!(admit(&empty, &facts), Admission::Rejected);
    facts.is_rejected = false;
    assert_eq!(admit(&empty, &facts), Admission::Stale);
    facts.is_overtaken = false;
    assert_eq!(admit(&empty, &facts), Admission::Expired);
    facts.is_expired = false;
    assert_eq!(admit(&empty, &facts), Admission::AlreadySent);
    facts.repeats_items = false;
    assert_eq!(admit(&empty, &facts), Admission::Waiting);
    facts.awaits_review = false;
    assert_eq!(admit(&empty, &facts), Admission::Act);
}

#[test]
fn a_finished_run_stays_finished() {
    let facts = with_everything_against_it(run(original(), "text"));
    assert_eq!(admit(&slot(&finished()), &facts), Admission::Finished);
}

#[test]
fn a_refusal_lasts_after_its_cause_has_gone_and_binds_no_other_run() {
    let refused = slot(&[Event::Refused { of: original(), problem: problem() }]);
    assert_eq!(admit(&refused, &run(original(), "text")), Admission::AlreadyRefused);
    assert_eq!(admit(&refused, &run(second_plan(), "text")), Admission::Act);
}

#[test]
fn a_run_that_has_begun_is_not_stale() {
    let facts = RunFacts { is_overtaken: true, ..run(original(), "text") };
    assert_eq!(admit(&slot(&posted()), &facts), Admission::Act);
}

#[test]
fn a_repair_settles_then_takes_over_then_acts() {
    let (mut events, facts) = (vec![intent(original(), "post", "text")], run(repair(), "new text"));
    assert_eq!(admit(&slot(&events), &facts), Admission::Settle { step: "post".into() });
    events.push(settled("post", false));
    assert_eq!(admit(&slot(&events), &facts), Admission::TakeOver);
    events.push(Event::TookOver { by: repair() });
    assert_eq!(admit(&slot(&events), &facts), Admission::Act);
    assert_eq!(admit(&slot(&events), &run(original(), "text")), Admission::Replaced);
}

#[test]
fn a_repair_can_keep_a_finished_step_but_not_change_or_drop_it() {
    let (posted, refused) = (slot(&posted()), Admission::ChangesFinished { step: "post".into() });
    let mut facts = run(repair(), "text");
    assert_eq!(admit(&posted, &facts), Admission::TakeOver);
    assert_eq!(admit(&posted, &run(repair(), "new text")), refused);
    facts.steps.remove(0);
    assert_eq!(admit(&posted, &facts), refused);
}

#[test]
fn a_step_done_by_hand_fits_any_content() {
    assert_eq!(admit(&slot(&[settled("post", true)]), &run(original(), "any text")), Admission::Act);
}

#[test]
fn a_second_plan_may_act_only_if_the_first_had_no_effect() {
    let put_off = [intent(original(), "post", "text"), outcome("post", Outcome::not_sent(problem()))];
    assert_eq!(admit(&slot(&put_off), &run(second_plan(), "other text")), Admission::Act);
    for text in ["text", "other text"] {
        assert_eq!(admit(&slot(&posted()), &run(second_plan(), text)), Admission::Replaced);
    }
}

#[test]
fn another_run_is_finished_only_if_its_own_content_is_out() {
    for id in [second_plan(), repair()] {
        assert_eq!(admit(&slot(&finished()), &run(id, "text")), Admission::Finished);
        assert_ne!(admit(&slot(&finished()), &run(id, "other text")), Admission::Finished);
    }
}

#[test]
fn a_skip_needs_no_review_and_a_repair_that_skips_still_replaces() {
    let skip = |id| RunFacts { steps: Vec::new(), is_expired: true, awaits_review: true, ..run(id, "") };
    assert_eq!(admit(&slot(&[]), &skip(original())), Admission::NothingToDo);
    assert_eq!(admit(&slot(&posted()), &skip(repair())), Admission::TakeOver);
}
