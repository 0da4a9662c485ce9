//! Reads a run's slot. The folder can only add caution: a ledger that knows less than the folder is refused.

use std::iter;

use handoff_ledger::{Damage, SlotLog};
use handoff_protocol::SlotState;
use handoff_schemas::{
    Code, Problem, Status,
    journal::{Event, JOURNAL_FILE, Record},
};
use handoff_store::SealedRun;
use handoff_sys::disk::Disk;

use crate::{RunContext, RunError};

/// The good lines of a folder's journal.
pub fn read_journal(disk: &dyn Disk, run: &SealedRun) -> Result<SlotLog, Problem> {
    match SlotLog::parse(run.read_report(disk, JOURNAL_FILE)?.unwrap_or_default()) {
        (_, Some(Damage::NewerFormat(format))) => Err(Problem::new(
            Code::NewerFormat,
            format!("{JOURNAL_FILE} has format {format}"),
            "upgrade Handoff on this host",
        )),
        (log, _) => Ok(log),
    }
}

/// Reads the slot with no lock, from a ledger that knows all that the folder does.
pub fn read_slot(context: &RunContext<'_>) -> Result<(SlotLog, SlotState), Problem> {
    let read = || context.ledger.read(context.slot());
    loop {
        let log = read()?;
        let slot = SlotState::of(log.records());
        let checked = require_not_behind(context, &log, &slot);
        // An executor may write the ledger and then the folder between our two reads.
        if checked.is_ok() || read()?.bytes() == log.bytes() {
            return checked.map(|()| (log, slot));
        }
    }
}

/// In the records alone, a step that is being sent looks just like one whose executor was killed.
pub(crate) fn is_being_sent(context: &RunContext<'_>, log: &SlotLog) -> bool {
    let is_our_intent = |record: &Record| matches!(&record.event, Event::Intent { intent, .. } if intent.by == context.run.id());
    log.records().last().is_some_and(is_our_intent) && context.ledger.is_sending(context.slot())
}

/// Refuses a ledger that lacks anything that the folder's journal or result has.
pub fn require_not_behind(context: &RunContext<'_>, log: &SlotLog, slot: &SlotState) -> Result<(), Problem> {
    require_journals_known(context, log)?;
    require_result_known(context, slot)
}

/// Refuses a ledger that lacks what this folder's journal has, or that of a run which it repairs.
pub fn require_journals_known(context: &RunContext<'_>, log: &SlotLog) -> Result<(), Problem> {
    let disk = context.world.disk();
    let behind = |run: String| {
        let ledger = context.ledger.location();
        RunError::LedgerBehindJournal { run, ledger }.to_problem(&context.name())
    };
    if !log.bytes().starts_with(read_journal(disk, &context.run)?.bytes()) {
        return Err(behind(context.name()));
    }
    for earlier in iter::successors(context.plan().run.previous(), |run| run.previous()) {
        let [folder, _] = context.folders_of(earlier);
        let bytes = handoff_store::read_report(disk, &folder, JOURNAL_FILE)?.unwrap_or_default();
        let (journal, _) = SlotLog::parse(bytes);
        if !log.bytes().starts_with(journal.bytes()) {
            return Err(behind(format!("{}/{earlier}", context.job.name)));
        }
    }
    Ok(())
}

/// If the ledger and the journal are both lost, a result that says `published` is all that stops a repeat.
fn require_result_known(context: &RunContext<'_>, slot: &SlotState) -> Result<(), Problem> {
    let published = context.stored_result()?.filter(|result| result.status == Status::Published);
    let mut steps = published.into_iter().flat_map(|result| result.steps);
    match steps.find(|step| !slot.step(&step.step).is_done()) {
        Some(lost) => {
            Err(RunError::LedgerBehindResult { effect: lost.step.into() }.to_problem(&context.name()))
        }
        None => Ok(()),
    }
}
