//! `executor prune`: removes the folders of finished runs. No record of the ledger is ever removed.
//!
//! A slot's runs go together, oldest first: without its repair, a run would look free to act again.

use chrono::{DateTime, Utc};
use handoff_home::JobFolder;
use handoff_schemas::{
    Code, Name, Problem, RunId, Status, json,
    result::{FAILURE_FILE, FailedAttempt, Line},
};
use handoff_status::{JobReader, Observation, RunState, World};
use handoff_store::{
    Disposition, JobRuns, RunHistory, Stop, Summary, read_report, unavailable, unverified_plan,
};

/// Removes what is older than `cutoff`, with a line for each. Returns how many old runs had to stay.
pub fn prune(
    world: &dyn World,
    job: &Name,
    cutoff: DateTime<Utc>,
    is_dry_run: bool,
    report: &dyn Fn(&Line),
) -> Result<usize, Problem> {
    let disk = world.disk();
    let now = world.now();
    let folder = world.runs().job(job);
    if !disk.exists(&folder).map_err(|error| unavailable(&folder, &error))? {
        return Ok(0);
    }
    let runs = (!is_dry_run).then(|| JobRuns::lock(disk, &world.runs(), job)).transpose()?;
    let names = disk.list(&folder).map_err(|error| unavailable(&folder, &error))?;
    let mut ids: Vec<RunId> = names.iter().filter_map(|(name, _)| name.parse().ok()).collect();
    let newest_due = ids.iter().map(|run| run.slot).filter(|slot| slot.time() <= now).max();
    // A slot that is still in the future is as old as its seal. Runs between the two are not opened.
    ids.retain(|run| run.slot.time() < cutoff || run.slot.time() > now);
    ids.sort();

    let reader = JobReader::new(world, job);
    let history = RunHistory::of(disk, &world.runs(), job, now);
    let is_old = |run: &RunId| {
        // One whose plan cannot be read is kept.
        let plan = || unverified_plan(disk, &reader.folder(*run)).ok().flatten();
        run.slot.time() < cutoff || plan().is_some_and(|plan| plan.created_at < cutoff)
    };
    let mut to_remove = Vec::new();
    let mut kept = 0;
    for slot in ids.chunk_by(|a, b| a.slot == b.slot).filter(|slot| slot.iter().all(is_old)) {
        let finished: Option<Vec<_>> =
            slot.iter().map(|run| finished(&reader, &history, *run, now)).collect();
        let Some(finished) = finished else {
            kept += slot.len();
            continue;
        };
        for (summary, refusal) in finished {
            if let Some(observation) = refusal.filter(|_| !is_dry_run) {
                handoff_execution::record_observed_refusal(world, job, &observation)?;
            }
            to_remove.push(summary);
        }
    }

    let slot_of_attempt =
        |name: &str| Some(JobFolder::split_failed_attempt(name)?.0.parse::<RunId>().ok()?.slot);
    let mut attempts: Vec<_> = names.into_iter().map(|(name, _)| name).collect();
    let was_made_before_cutoff = |name: &str| {
        // One whose record cannot be read is kept.
        let bytes = read_report(disk, &folder.join(name), FAILURE_FILE).ok().flatten().unwrap_or_default();
        json::read::<FailedAttempt>(&bytes).is_ok_and(|failure| failure.at < cutoff)
    };
    attempts.retain(|name| {
        slot_of_attempt(name)
            .is_some_and(|slot| slot.time() < cutoff || (slot.time() > now && was_made_before_cutoff(name)))
    });
    attempts.sort();
    // With no later run, the last attempt is all that shows that planning has failed.
    let is_unanswered = |name: &String| {
        slot_of_attempt(name).is_some_and(|slot| Some(slot) > newest_due && slot.time() <= now)
    };
    if attempts.last().is_some_and(is_unanswered) {
        attempts.pop();
    }

    if runs.is_some() && !to_remove.is_empty() {
        history.note_pruned(&to_remove)?;
    }
    for name in to_remove.iter().map(|summary| summary.run.to_string()).chain(attempts) {
        if let Some(runs) = &runs {
            runs.remove(&name)?;
        }
        report(&Line::new(&folder.join(name), Status::Finished));
    }
    Ok(kept)
}

/// What must be remembered of a run, if nothing more can come of it. With it comes the refusal that the
/// ledger must hold, where only the folders that are about to go keep a copy of the run from being sent.
fn finished(
    reader: &JobReader<'_>,
    history: &RunHistory<'_>,
    run: RunId,
    now: DateTime<Utc>,
) -> Option<(Summary, Option<Observation>)> {
    let observation = reader.observe(run);
    let is_expired = observation.times.as_ref()?.expires_at <= now;
    let needs_refusal = match observation.state {
        RunState::Published | RunState::Skipped | RunState::Failed(_) => false,
        RunState::Overtaken
        | RunState::Outdated
        | RunState::Expired
        | RunState::AlreadySent
        | RunState::Rejected
        | RunState::Replaced => true,
        // Putting the job back would only let it be refused as expired.
        RunState::Blocked(Code::JobChanged | Code::ViolatesPlan) if is_expired => true,
        RunState::Unfinished if is_expired => true,
        RunState::Ready
        | RunState::Sending
        | RunState::Waiting
        | RunState::Paused
        | RunState::Deferred(_)
        | RunState::Settling(_)
        | RunState::InDoubt
        | RunState::Blocked(_)
        | RunState::LedgerFault(_)
        | RunState::Unfinished
        | RunState::Unknown(_) => return None,
    };
    // A run whose folder cannot be read is kept.
    let summary = if reader.job().is_some_and(|job| job.history > 0) {
        history.summary_with_recollection(run)
    } else {
        history.summary(run)
    };
    let mut summary = Summary { is_open: false, ..summary.ok()?? };
    // The ledger knows what was published, even if the folder never got its result.
    summary.fate = match Disposition::of(observation.state, observation.has_done_step) {
        Disposition::Holding => Disposition::Dropped,
        fate @ (Disposition::Published
        | Disposition::PartlyPublished
        | Disposition::Skipped
        | Disposition::Dropped) => fate,
    };
    if summary.fate == Disposition::Dropped {
        summary.items.retain(|_, _| summary.cleared_at.is_some());
    }
    if summary.fate == Disposition::Dropped && !summary.is_rejected() {
        summary.titles.clear();
        summary.reason.clear();
    }
    let problem = observation.line.error.clone().filter(|_| observation.state.is_failure());
    let at = observation.recorded_at.unwrap_or(run.slot.time());
    let hint =
        "its folder has been pruned, so it cannot be repaired. The next slot that succeeds clears this";
    summary.stop = problem.map(|problem| Stop { at, problem: Problem { hint: hint.into(), ..problem } });
    Some((summary, needs_refusal.then_some(observation)))
}
