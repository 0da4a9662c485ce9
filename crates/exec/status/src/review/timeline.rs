//! What has happened to a run, in order.

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use handoff_approvals::Tally;
use handoff_schemas::{
    job::Zone,
    journal::{Event, Outcome, Record, Sealed, Witness},
};
use handoff_store::SealedRun;
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct TimelineEvent {
    pub at: DateTime<Utc>,
    /// The same time, in the job's zone.
    pub local_time: String,
    pub what: String,
}

pub(super) fn of(run: &SealedRun, tally: &Tally, records: &[Record], zone: &Zone) -> Vec<TimelineEvent> {
    let verdicts = tally
        .counted
        .iter()
        .filter_map(|counted| Some((counted.at?, format!("{} by {}", counted.verdict.done(), counted.by))));
    let mut events: Vec<_> = records.iter().map(|record| (record.at, in_words(&record.event, run))).collect();
    // The ledger keeps its own order, whatever the clock did. The rest is fitted in around it.
    let is_before = |record: &&Record| record.event.run().is_none_or(|sealed| sealed.run < run.id().run);
    let created_at = run.plan().created_at;
    let start =
        records.iter().take_while(is_before).take_while(|it| it.at.trunc_subsecs(0) <= created_at).count();
    events.insert(start, (created_at, format!("Planned, and sealed as {}", run.id().seal.short())));
    for (at, what) in verdicts {
        let earlier = events[start + 1..].iter().take_while(|(other, _)| *other <= at).count();
        events.insert(start + 1 + earlier, (at, what));
    }
    events.into_iter().map(|(at, what)| TimelineEvent { at, local_time: zone.describe(at), what }).collect()
}

fn in_words(event: &Event, run: &SealedRun) -> String {
    let whose = |sealed: &Sealed| {
        if *sealed == run.id() { "This run".into() } else { format!("Run {}", sealed.run) }
    };
    match event {
        Event::Intent { step, intent } => {
            format!("{} began to send `{step}` to `{}`", whose(&intent.by), intent.to)
        }
        Event::Outcome { step, outcome } => match outcome {
            Outcome::Done { url: Some(url) } => format!("`{step}` was done, at {url}"),
            Outcome::Done { url: None } => format!("`{step}` was done"),
            Outcome::NotSent { problem, .. } => format!("`{step}` was not sent: {problem}"),
            Outcome::Failed { problem } => format!("`{step}` failed: {problem}"),
            Outcome::MaybeSent { cause, .. } => format!("`{step}` may have been done: {cause}"),
        },
        Event::Settled { step, by, done, .. } => {
            let witness = match by {
                Witness::OncePer(slot) => {
                    return format!(
                        "`{step}` was held back, since the slot {slot} had that effect or may have"
                    );
                }
                Witness::Search => "A search",
                Witness::Operator => "An operator",
                Witness::Journal => "An adopted journal",
            };
            format!("{witness} found that `{step}` was {}", if *done { "done" } else { "not done" })
        }
        Event::TookOver { by } => format!("{} took the slot over", whose(by)),
        Event::Refused { of, problem } => format!("{} was closed as {}", whose(of), problem.code),
    }
}

/// A length of time as a person would say it, rounded down: `2 days`, `1 hour`.
pub fn span(time: TimeDelta) -> String {
    let (count, unit) = match time.num_minutes() {
        ..1 => return "under a minute".into(),
        minutes @ 1..60 => (minutes, "minute"),
        60..2880 => (time.num_hours(), "hour"),
        _ => (time.num_days(), "day"),
    };
    super::counted(count.unsigned_abs(), unit)
}
