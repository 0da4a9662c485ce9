//! The same checks must fail on a broken protocol, or their passing means nothing.
//!
//! The binaries have no switch for this. Instead the ledger and the journal are rewritten, with good
//! checksums, into what a flawed executor would have left.

use handoff_schemas::{
    Code, Digest, Problem,
    journal::{Event, Outcome, Record},
};
use handoff_test_support::{Reply, Request, wait_until};

use crate::{
    audit::{self, Violation},
    fixture::CrashFixture,
    named_points::crash_a_first_run_everywhere,
    random_kills::{KILLS_MAX, kill_until},
    steps::Step,
};

pub fn apply_flaw(fixture: &CrashFixture) {
    let Some(flaw) = fixture.flaw else { return };
    let mut records = fixture.ledger();
    flaw(&mut records);
    if records != fixture.ledger() {
        let text: String = records.iter().map(stored_line).collect();
        fixture.home.replace_ledger(&fixture.run(), &text);
        fixture.home.write(&fixture.journal_path(), &text);
    }
}

fn stored_line(record: &Record) -> String {
    let record = serde_json::to_string(record).expect("a record is JSON");
    format!("{{\"sha256\":\"{}\",\"record\":{record}}}\n", Digest::of(&record))
}

/// As if nothing were made durable before the send.
fn lose_the_open_intent(records: &mut Vec<Record>) {
    records.pop_if(|last| matches!(last.event, Event::Intent { .. }));
}

/// As if a step were marked done before its send.
fn take_the_open_intent_as_done(records: &mut Vec<Record>) {
    if let Some(last @ Record { event: Event::Intent { step, .. }, .. }) = records.last() {
        let event = Event::Outcome { step: step.clone(), outcome: Outcome::Done { url: None } };
        records.push(Record { seq: last.seq + 1, event, ..*last });
    }
}

fn read_silence_as_failure(records: &mut Vec<Record>) {
    if let Some(last) =
        records.pop_if(|last| matches!(last.event, Event::Outcome { outcome: Outcome::MaybeSent { .. }, .. }))
        && let Event::Outcome { step, .. } = last.event
    {
        let outcome = Outcome::not_sent(Problem::new(Code::Unavailable, "no answer in time", "try again"));
        records.push(Record { event: Event::Outcome { step, outcome }, ..last });
    }
}

fn flawed(mut fixture: CrashFixture, flaw: fn(&mut Vec<Record>)) -> CrashFixture {
    fixture.flaw = Some(flaw);
    fixture
}

/// A blind webhook that acts on its first request, and never answers it.
fn hanging_webhook_fixture() -> CrashFixture {
    let answer = |request: &Request| if request.number == 0 { Reply::Hang } else { Reply::text(200, "") };
    let fixture = CrashFixture::answering(&[Step::BlindWebhook], answer);
    fixture.home.edit("jobs/digest.toml", "kind = 'webhook'", "kind = 'webhook'\ntimeout = '1s'");
    fixture
}

#[test]
fn named_points_catch_a_send_with_no_durable_intent() {
    for step in [Step::BlindWebhook, Step::ProbedCommand] {
        let fixture = flawed(CrashFixture::new(&[step]), lose_the_open_intent);
        assert_eq!(crash_a_first_run_everywhere(&fixture), Err(Violation::Duplicate(step)));
    }
}

#[test]
fn named_points_catch_a_step_marked_done_before_its_send() {
    let fixture = flawed(CrashFixture::new(&[Step::Directory]), take_the_open_intent_as_done);
    assert_eq!(crash_a_first_run_everywhere(&fixture), Err(Violation::UnreportedLoss(Step::Directory)));
}

#[test]
fn kills_catch_a_send_with_no_durable_intent() {
    let steps = [Step::BlindWebhook, Step::ProbedCommand, Step::BlindCommand];
    let mut fixture = flawed(CrashFixture::new(&steps), lose_the_open_intent);
    let ending = kill_until(&mut fixture, |tally| tally.kills >= KILLS_MAX);
    assert!(matches!(ending, Err(Violation::Duplicate(_))), "{ending:?}");
}

#[test]
fn a_time_out_is_repeated_only_if_it_is_read_as_a_failure() {
    assert_eq!(audit::finish(&hanging_webhook_fixture()), Ok(()));

    let fixture = flawed(hanging_webhook_fixture(), read_silence_as_failure);
    // The flawed executor would have asked no one, so the real one's `in_doubt` goes unanswered.
    wait_until("the request has arrived", || {
        fixture.home.run();
        audit::check(&fixture).is_ok() && fixture.effects(Step::BlindWebhook) == 1
    });
    assert_eq!(audit::finish(&fixture), Err(Violation::Duplicate(Step::BlindWebhook)));
}
