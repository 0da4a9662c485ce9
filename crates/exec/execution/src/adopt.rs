//! `executor adopt`: takes what a folder's journal knows into a ledger that was lost or restored. It sends nothing.

use std::path::Path;

use chrono::{DateTime, Utc};
use handoff_ledger::{LeasePolicy, LockedSlot, SlotLog};
use handoff_protocol::{SlotState, has_marks};
use handoff_schemas::{
    Code, Problem,
    journal::{Event, JOURNAL_FILE, Outcome, Witness},
    plan::{Items, effect_key},
    result::Line,
};
use handoff_status::{World, slot_reader};

use crate::amend::amend_ledger;

pub fn adopt(world: &dyn World, folder: &Path) -> Line {
    let line = amend_ledger(world, folder, LeasePolicy::Wait, |context, slot| {
        let journal = slot_reader::read_journal(world.disk(), &context.run)?;
        let is_foreign = |event: &Event| match event {
            Event::Intent { step, intent } => {
                intent.key != effect_key(&context.job.name, context.slot(), step)
            }
            _ => false,
        };
        if journal.records().iter().any(|record| is_foreign(&record.event)) {
            let message = format!("{JOURNAL_FILE} belongs to another job or slot");
            return Err(Problem::new(
                Code::Tampered,
                message,
                "remove it from this folder, or restore the right one",
            ));
        }
        let events: Vec<_> = if slot.log().records().is_empty() {
            journal
                .records()
                .iter()
                .map(|record| (record.event.clone(), record.at, journal.items_of(record)))
                .collect()
        } else {
            with_items(cautions(&journal, slot, world.now()), &journal)
        };
        tracing::info!("adopted {} records", events.len());
        if !events.is_empty() {
            slot.append_with_items(events)?;
        }
        Ok(())
    });
    // A power cut could bring the old journal back. That is safe, but it would have to be adopted again.
    let _ = world.disk().sync(&folder.join(JOURNAL_FILE)).and_then(|()| world.disk().sync(folder));
    line
}

/// Gives the first adopted intent or answer the items that the journal has acted on, and each step and refusal its own.
fn with_items(events: Vec<(Event, DateTime<Utc>)>, journal: &SlotLog) -> Vec<(Event, DateTime<Utc>, Items)> {
    let mut named = journal.acted_items();
    named.retain(|_, ids| !has_marks(ids));
    let marks = journal.item_marks();
    let add_items = |(event, at)| {
        let items = match &event {
            Event::Intent { step, .. } | Event::Settled { step, .. } => std::mem::take(&mut named)
                .into_iter()
                .chain(marks.get(step).cloned().unwrap_or_default())
                .collect(),
            Event::Refused { of, .. } => journal.already_sent(*of),
            Event::Outcome { .. } | Event::TookOver { .. } => Items::new(),
        };
        (event, at, items)
    };
    events.into_iter().map(add_items).collect()
}

/// What a journal adds to a ledger that has records of its own: effects, doubts and refusals.
///
/// Whoever can write a run folder can write its journal, so nothing in it clears one of the ledger's doubts.
fn cautions(journal: &SlotLog, slot: &LockedSlot<'_>, now: DateTime<Utc>) -> Vec<(Event, DateTime<Utc>)> {
    if slot.log().bytes().starts_with(journal.bytes()) {
        return Vec::new();
    }
    let theirs = SlotState::of(journal.records());
    let ours = slot.state();
    let mut events = Vec::new();
    for (name, record) in theirs.steps().filter(|(name, _)| !ours.step(name).is_done()) {
        let step = || name.to_string();
        let intent = record.intent.clone().map(|intent| Event::Intent { step: step(), intent });
        if record.is_done() {
            events.extend(intent.map(|event| (event, now)));
            let url = record.url().map(str::to_owned);
            let by = record.held_by.map_or(Witness::Journal, Witness::OncePer);
            events.push((Event::Settled { step: step(), by, done: true, url }, now));
        } else if let Some(doubt) = record.doubt() {
            events.extend(intent.map(|event| (event, doubt.first)));
            let outcome = Outcome::maybe_sent("a run folder's journal has an attempt with no clear answer");
            events.push((Event::Outcome { step: step(), outcome }, now));
        }
    }
    let is_new = |event: &Event| match event {
        Event::Refused { of, .. } => ours.refusal(*of).is_none(),
        Event::TookOver { by } => ours.holder().is_none_or(|holder| holder.run < by.run),
        Event::Intent { .. } | Event::Outcome { .. } | Event::Settled { .. } => false,
    };
    events.extend(
        journal
            .records()
            .iter()
            .filter(|record| is_new(&record.event))
            .map(|record| (record.event.clone(), now)),
    );
    events
}
