//! Short ways to write a slot's history.

use chrono::{DateTime, TimeDelta};
use handoff_protocol::SlotState;
use handoff_schemas::{
    Code, Digest, FORMAT, Problem,
    journal::{Event, Intent, Outcome, Record, Sealed, Witness},
};

fn sealed(run: &str, seal: &str) -> Sealed {
    Sealed { run: run.parse().expect("a run's name"), seal: Digest::of(seal) }
}

pub fn original() -> Sealed {
    sealed("2027-01-04T070000Z", "original")
}

pub fn second_plan() -> Sealed {
    sealed("2027-01-04T070000Z", "second plan")
}

pub fn repair() -> Sealed {
    sealed("2027-01-04T070000Z.r2", "repair")
}

pub fn problem() -> Problem {
    Problem::new(Code::Expired, "message", "hint")
}

pub fn intent(by: Sealed, step: &str, content: &str) -> Event {
    let (key, content) = (Digest::of(step), Digest::of(content));
    let to = "site".parse().expect("a name");
    Event::Intent { step: step.into(), intent: Intent { by, key, to, identity: key, content, sent: content } }
}

pub fn outcome(step: &str, outcome: Outcome) -> Event {
    Event::Outcome { step: step.into(), outcome }
}

pub fn settled(step: &str, done: bool) -> Event {
    Event::Settled { step: step.into(), by: Witness::Operator, done, url: None }
}

/// The events are a second apart, from the epoch.
pub fn slot(events: &[Event]) -> SlotState {
    let record = |(event, seq): (&Event, u32)| {
        let at = DateTime::UNIX_EPOCH + TimeDelta::seconds(seq.into());
        Record { format: FORMAT, seq: seq + 1, at, event: event.clone() }
    };
    SlotState::of(&events.iter().zip(0..).map(record).collect::<Vec<_>>())
}
