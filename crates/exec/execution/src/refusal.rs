//! Puts a refusal in the ledger, so that it holds for every copy of the run, and outlasts the files that caused it.

use handoff_ledger::{LedgerError, LockedSlot};
use handoff_schemas::{Name, Problem, journal::Event, result::Line};
use handoff_status::{
    Observation, RunContext, RunError, World,
    admission::{self, Findings, NextAction},
    result::{line_of, what_was_sent},
    run_status::result_without_attempt,
    slot_reader::read_slot,
};

use crate::{correction::ask_for_repair, lock::lock_slot, result_writer::ResultWriter};

pub(crate) fn record_refusal(
    context: &RunContext<'_>,
    slot: &mut LockedSlot<'_>,
    error: &RunError,
) -> Result<(), LedgerError> {
    let event = Event::Refused { of: context.run.id(), problem: error.to_problem(&context.name()) };
    // First, since nobody asks again once the rejection is in the ledger.
    if let RunError::Rejected { .. } = error {
        ask_for_repair(context);
    }
    slot.append(event, context.world.now())
}

/// If the run's folder holds a rejection that counts, records it and returns it.
pub(crate) fn record_rejection(
    context: &RunContext<'_>,
    slot: &mut LockedSlot<'_>,
) -> Result<Option<RunError>, RunError> {
    let Some(rejection) = admission::rejection(context.plan().label(), &context.tally()?) else {
        return Ok(None);
    };
    if slot.state().refusal(context.run.id()).is_none() {
        record_refusal(context, slot, &rejection)?;
    }
    Ok(Some(rejection))
}

/// Where a run stands once its rejection has been offered to the ledger.
pub(crate) struct AfterRejection {
    pub line: Line,
    pub what_was_sent: String,
}

/// Puts a rejection in the ledger and the result, and says where the run then stands.
pub(crate) fn reject_under_lock(context: &RunContext<'_>) -> Result<AfterRejection, RunError> {
    let mut slot = lock_slot(context)?;
    loop {
        match Findings::gather(context, slot.state())?.next_action(context, slot.state()) {
            NextAction::TakeOver => {
                slot.append(Event::TookOver { by: context.run.id() }, context.world.now())?
            }
            NextAction::Refuse(error) => record_refusal(context, &mut slot, &error)?,
            // The doubt is still reported first, but the rejection must not wait in a file that anyone can remove.
            NextAction::Settle(_) => {
                record_rejection(context, &mut slot)?;
                break;
            }
            NextAction::Conclude | NextAction::RefuseRepeats(..) | NextAction::Stop(_) | NextAction::Act => {
                break;
            }
        }
    }
    let result = result_without_attempt(context, slot.state());
    let what_was_sent = what_was_sent(slot.state(), &result.steps);
    let line = ResultWriter::new(context).write(&slot, result);
    Ok(AfterRejection { line, what_was_sent })
}

/// As [`reject_under_lock`], for a shared ledger whose job is busy. It leaves the result to the next executor.
pub(crate) fn reject_without_lock(context: &RunContext<'_>) -> Result<AfterRejection, RunError> {
    // This refuses a ledger that is behind the folder.
    read_slot(context)?;
    let mut slot = context.ledger.open_to_refuse(context.slot())?;
    let action = Findings::gather(context, slot.state())?.next_action(context, slot.state());
    if !matches!(action, NextAction::Conclude) {
        record_rejection(context, &mut slot)?;
    }
    let result = result_without_attempt(context, slot.state());
    let what_was_sent = what_was_sent(slot.state(), &result.steps);
    Ok(AfterRejection { line: line_of(context.run.folder(), result), what_was_sent })
}

/// For `prune`: a copy of a replaced run must still be refused when the folder of its repair is gone.
pub fn record_observed_refusal(
    world: &dyn World,
    job: &Name,
    observation: &Observation,
) -> Result<(), Problem> {
    let Some(times) = &observation.times else { return Ok(()) };
    let Some(problem) = observation.line.error.clone() else { return Ok(()) };
    let ledger = world.ledger(job);
    let mut slot = ledger.lock(times.id.run.slot)?;
    if slot.state().refusal(times.id).is_some() {
        return Ok(());
    }
    // The rest of the message says what was sent, which each later result adds for itself.
    let message = problem.message.lines().next().unwrap_or_default().trim_end_matches('.').to_owned();
    slot.append(Event::Refused { of: times.id, problem: Problem { message, ..problem } }, world.now())?;
    Ok(())
}
