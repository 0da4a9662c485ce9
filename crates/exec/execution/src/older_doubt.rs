//! Keeps a job's slots in order, unless it has `catch_up = "all"`.
//!
//! A newer slot overtakes an older one by acting, so an older doubt that can settle itself does so first.
//! Otherwise the repeat of Monday's deploy would arrive after Tuesday's.

use std::path::Path;

use handoff_protocol::{RunState, SlotState};
use handoff_schemas::{Problem, Status, job::CatchUp};
use handoff_status::{
    JobCache, RunContext, admission::overtaking_slot, run_status::RunStatus, slot_reader::read_slot,
};
use handoff_store::{SealedRun, unavailable};

/// The run before this one whose doubt a tick could still settle. The caller holds the job's lock.
pub(crate) fn find_older_doubt<'w>(context: &RunContext<'w>) -> Result<Option<RunContext<'w>>, Problem> {
    if context.job.catch_up == CatchUp::All {
        return Ok(None);
    }
    // Any doubt before that slot has been overtaken by it, and no tick will send for it again.
    let Some(older_slot) = context.ledger.newest_that_acted(..context.slot())? else { return Ok(None) };
    let slot = SlotState::of(context.ledger.read(older_slot)?.records());
    let Some(intent) = slot.first_doubt().and_then(|effect| slot.step(effect).intent.as_ref()) else {
        return Ok(None);
    };
    for folder in context.folders_of(intent.by.run) {
        if !context.world.disk().exists(&folder).map_err(|error| unavailable(&folder, &error))? {
            continue;
        }
        match open_if_settling(context, &folder) {
            // A folder that is tampered with, or ahead of the ledger, needs a person, and blocks nothing.
            Err(problem) if problem.code.status() != Status::Deferred => {}
            found => return found,
        }
    }
    Ok(None)
}

fn open_if_settling<'w>(newer: &RunContext<'w>, folder: &Path) -> Result<Option<RunContext<'w>>, Problem> {
    let run = SealedRun::open(newer.world.disk(), folder)?;
    let older = RunContext::new(newer.world, run, newer.job.clone(), JobCache::default());
    let (_, slot) = read_slot(&older)?;
    // Its stored result is ignored: that says `in_doubt` also when an outcome merely could not be recorded.
    let can_settle = matches!(RunStatus::after(&older, &slot, None)?.state, RunState::Settling(_));
    if can_settle && overtaking_slot(&older)?.is_none() { Ok(Some(older)) } else { Ok(None) }
}
