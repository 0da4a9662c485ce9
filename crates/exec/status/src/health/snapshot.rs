//! Reads all that a job's health depends on. It writes nothing.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Bound,
};

use handoff_scheduler::ScheduleState;
use handoff_schemas::{
    Name, Problem, RunId, Slot, json,
    result::{FAILURE_FILE, FailedAttempt},
};
use handoff_store::{DeadInputs, GivenUp, Pause, RepairRequest, RepairRequests, read_report};

use crate::{
    JobReader, Observation, RunState, World,
    health::{JobFileState, has_later_success},
    index::Index,
};

pub struct JobSnapshot {
    /// Every run that is open or in doubt, the failures that no success has followed, and the newest run.
    pub runs: BTreeMap<RunId, Observation>,
    /// Why the ledger cannot be read.
    pub ledger_problem: Option<Problem>,
    pub schedule_state: ScheduleState,
    /// The newest attempt at planning that left no run, whoever started it.
    pub failed_attempt: Option<FailedAttempt>,
    pub dead_inputs: DeadInputs,
    pub given_up: Option<GivenUp>,
    pub repair_requests: BTreeMap<RunId, RepairRequest>,
    pub pause: Option<Pause>,
}

impl JobSnapshot {
    /// `also` names runs to look at, whatever their results say.
    pub fn read(
        world: &dyn World,
        job: &Name,
        file: &JobFileState,
        index: &mut Index,
        also: impl IntoIterator<Item = RunId>,
    ) -> Result<Self, Problem> {
        index.refresh(world, job)?;
        let mut ids: BTreeSet<_> = index.open().collect();
        ids.extend(also.into_iter().filter(|run| index.entry(*run).is_some()));
        ids.extend(index.last_run(world.now()));
        ids.extend(latest_failures(world, index));
        let mut ledger_problem = None;
        match known_to_ledger(world, job, index) {
            Ok(more) => ids.extend(more),
            Err(problem) => ledger_problem = Some(problem),
        }

        let reader = JobReader::new(world, job);
        let disk = world.disk();
        let runs = world.runs();
        Ok(Self {
            runs: ids.into_iter().map(|run| (run, reader.observe(run))).collect(),
            ledger_problem,
            schedule_state: ScheduleState::load(disk, &runs, job)?,
            failed_attempt: failed_attempt(world, job, index)?,
            dead_inputs: DeadInputs::read(disk, &runs.job(job))?,
            repair_requests: RepairRequests::of(disk, &runs, job).all()?,
            given_up: GivenUp::read(disk, &runs.job(job))?,
            pause: file
                .usable()
                .map_or_else(|| Pause::on(disk, &runs, job), |job| Pause::on_job(disk, &runs, job))?,
        })
    }

    /// While this holds, the absence of an alarm is not yet a recovery: the next try may fail.
    pub fn has_deferred_work(&self) -> bool {
        self.pause.is_some()
            || self.has(|state| {
                matches!(state, RunState::Deferred(_) | RunState::Settling(_) | RunState::Sending)
            })
    }

    pub fn has(&self, is_wanted: impl Fn(RunState) -> bool) -> bool {
        self.runs.values().any(|observation| is_wanted(observation.state))
    }
}

/// The newest run for each way of failing, so that a month of the same failure is read once.
fn latest_failures(world: &dyn World, index: &Index) -> Vec<RunId> {
    let now = world.now();
    let mut found: Vec<(RunState, RunId)> = Vec::new();
    for entry in
        index.entries().iter().rev().filter(|entry| entry.state.is_over() && entry.state.is_failure())
    {
        let is_repaired = || entry.id.next().is_some_and(|next| index.entry(next).is_some());
        if found.iter().all(|(state, _)| *state != entry.state)
            && !is_repaired()
            && !has_later_success(index, entry.id, entry.at, now)
        {
            found.push((entry.state, entry.id));
        }
    }
    found.into_iter().map(|(_, run)| run).collect()
}

/// The runs whose faults their folders do not show, since one of the two was restored or lost.
fn known_to_ledger(world: &dyn World, job: &Name, index: &mut Index) -> Result<Vec<RunId>, Problem> {
    let ledger = world.ledger(job);
    let mut runs = ledger.runs_in_doubt()?;
    index.check_ledger(world, job)?;
    runs.extend(index.ledger_faults());

    if let Some(lost) =
        index.lost_refusal().filter(|lost| !has_later_success(index, lost.id, lost.at, world.now()))
        && !ledger.read(lost.id.slot)?.records().is_empty()
    {
        runs.push(lost.id);
    }

    let now = Slot::at(world.now());
    let pruned = index.pruned();
    let successes = index.successes().iter().map(|entry| entry.id).chain(pruned.newest.iter().copied());
    let last_settled = successes.map(|run| run.slot).filter(|slot| *slot <= now).max();
    let after = last_settled.map_or(Bound::Unbounded, Bound::Excluded);
    if let Some(tried) = ledger.newest_that_tried((after, Bound::Included(now)))?
        && index.entry(RunId::first(tried)).is_none()
        && runs.iter().all(|run| run.slot != tried)
    {
        runs.push(RunId::first(tried));
    }
    Ok(runs)
}

fn failed_attempt(world: &dyn World, job: &Name, index: &Index) -> Result<Option<FailedAttempt>, Problem> {
    let attempts = index.failed_attempts();
    let newest_due = attempts.iter().rev().find(|(run, _)| run.slot.time() <= world.now());
    let Some((run, number)) = newest_due.or(attempts.last()) else { return Ok(None) };
    let folder = world.runs().job(job).failed_attempt(*run, *number);
    // A torn record has nothing to report.
    Ok(read_report(world.disk(), &folder, FAILURE_FILE)?.and_then(|bytes| json::read(&bytes).ok()))
}
