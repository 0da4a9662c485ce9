//! Whether a newer slot has overtaken a run, by acting first. With `catch_up = "all"` none does.

use std::ops::Bound::{self, Excluded, Included, Unbounded};

use handoff_protocol::SlotState;
use handoff_schemas::{Code, Problem, Slot, job::CatchUp, journal::Record};
use handoff_store::{RunHistory, read_journal};

use crate::RunContext;

/// The newest later slot that has acted, or this slot if it has acted under one of the job's former names.
/// A slot that is still in the future overtakes nothing.
pub fn overtaking_slot(context: &RunContext<'_>) -> Result<Option<Slot>, Problem> {
    let own = context.slot();
    let now = Slot::at(context.world.now());
    // The planner keeps a former name's slots closed, but only as far as `runs/` shows them.
    for name in &context.job.formerly {
        if SlotState::of(context.world.ledger(name).read(own)?.records()).has_acted() {
            return Ok(Some(own));
        }
    }
    if context.job.catch_up == CatchUp::All {
        return Ok(None);
    }
    if own < now
        && let Some(due) = newer_due_slot(context, now)?
    {
        return Ok(Some(due));
    }
    if !was_reported_overtaken(context)? {
        return Ok(None);
    }
    // The clock was set back, or the ledger was restored. The slot that overtook this one still went first.
    match newest_that_acted(context, (Excluded(own), Unbounded))? {
        Some(newer) => Ok(Some(newer)),
        None => newer_slot_in_runs(context),
    }
}

fn newer_due_slot(context: &RunContext<'_>, now: Slot) -> Result<Option<Slot>, Problem> {
    let own = context.slot();
    let Some(cached) = &context.cache.newest_acted else {
        return newest_that_acted(context, (Excluded(own), Included(now)));
    };
    let newest = match cached.get() {
        Some(newest) => *newest,
        None => {
            let newest = newest_that_acted(context, (Unbounded, Included(now)))?;
            *cached.get_or_init(|| newest)
        }
    };
    Ok(newest.filter(|newest| *newest > own))
}

/// Under any of the job's names.
fn newest_that_acted(
    context: &RunContext<'_>,
    range: (Bound<Slot>, Bound<Slot>),
) -> Result<Option<Slot>, Problem> {
    let mut newest = context.ledger.newest_that_acted(range)?;
    for name in &context.job.formerly {
        newest = newest.max(context.world.ledger(name).newest_that_acted(range)?);
    }
    Ok(newest)
}

/// The first later slot that has acted by its folder, where the ledger has lost that.
fn newer_slot_in_runs(context: &RunContext<'_>) -> Result<Option<Slot>, Problem> {
    let world = context.world;
    let runs = RunHistory::of(world.disk(), &world.runs(), &context.job.name, world.now()).runs()?;
    for run in runs.into_iter().filter(|run| run.slot > context.slot()) {
        let [folder, _] = context.folders_of(run);
        let journal: Vec<Record> =
            read_journal(world.disk(), &folder)?.into_iter().map(Record::from).collect();
        if SlotState::of(&journal).has_acted()
            && context.ledger.read(run.slot)?.records().len() < journal.len()
        {
            return Ok(Some(run.slot));
        }
    }
    Ok(None)
}

/// Whether the run's stored result may have said that a newer slot had acted. A changed pin is `stale` too.
fn was_reported_overtaken(context: &RunContext<'_>) -> Result<bool, Problem> {
    let code = context.stored_result()?.and_then(|result| result.error).map(|problem| problem.code);
    let has_pins = context.job.inputs.values().any(|input| input.pin);
    Ok(matches!(code, Some(Code::Unfinished | Code::InDoubt)) || (code == Some(Code::Stale) && !has_pins))
}
