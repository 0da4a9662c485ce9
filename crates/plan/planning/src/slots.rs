//! Which of a job's slots have had a run already.

use std::collections::BTreeMap;

use handoff_home::Home;
use handoff_schemas::{Name, Problem, RunId, Slot, job::Job};
use handoff_store::{JobRuns, RunHistory};
use handoff_sys::disk::RealDisk;

/// The slots that have had a run which is not in the job's folder, each with the job's name at the time.
pub(crate) fn closed_slots(home: &Home, job: &Job) -> Result<BTreeMap<Slot, Name>, Problem> {
    let mut closed = BTreeMap::new();
    for name in job.names() {
        let history = RunHistory::of(&RealDisk, home.runs(), name, home.now());
        let mut slots = history.pruned_slots()?;
        if *name != job.name {
            slots.extend(history.runs()?.iter().map(|run| run.slot));
        }
        closed.extend(slots.into_iter().map(|slot| (slot, name.clone())));
    }
    Ok(closed)
}

/// The last repair of the run `id`, or else `id` itself.
pub(crate) fn newest_revision(runs: &JobRuns<'_>, mut id: RunId) -> Result<RunId, Problem> {
    while let Some(next) = id.next()
        && runs.holds(next)?
    {
        id = next;
    }
    Ok(id)
}
