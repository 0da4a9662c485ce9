//! Which of a job's runs a tick runs, in which order, and when it retries each.

use std::collections::BTreeMap;

use chrono::{DateTime, TimeDelta, Utc};
use handoff_execution::Caller;
use handoff_schemas::{
    Code, RunId, Slot,
    job::{CatchUp, Job},
    result::Line,
};
use handoff_status::{
    JobReader, Observation, RunState,
    index::Index,
    tick_state::{TrackedRun, approvals_stamp, notifications::Notifications},
};

use super::{JobTick, alerting::emit_run_ending, back_off, pings::ping};
use crate::heartbeat::Ping;

const BEHIND: RunState = RunState::LedgerFault(Code::LedgerBehind);

/// Returns the lines of the runs that succeeded. Their pings wait until the job's health is known.
pub(super) fn run_ready(
    tick: &JobTick<'_>,
    job: &Job,
    index: &mut Index,
    tracked: &mut BTreeMap<RunId, TrackedRun>,
    notifications: &mut Notifications,
) -> Vec<Line> {
    let mut queue: Vec<_> = tracked.keys().copied().collect();
    let sends_all = job.catch_up == CatchUp::All;
    // Otherwise only the newest is wanted, and once it has acted the others are stale.
    if !sends_all {
        // Slots in the future overtake nothing, so they go last, or an older run would follow them.
        let due_count = queue.partition_point(|run| run.slot.time() <= tick.world.now());
        queue[..due_count].reverse();
    }
    let reader = JobReader::new(tick.world, tick.name);
    let lost = if sends_all { None } else { newest_lost_slot(tick, &reader, index, tracked) };
    let mut runner = Runner { tick, reader, notifications, successes: Vec::new() };
    let mut is_held = false;
    for run in queue {
        let is_due = run.slot.time() <= tick.world.now();
        is_held |= Some(run.slot) < lost;
        let queued = QueuedRun {
            id: run,
            recorded: index.entry(run).map(|entry| entry.state),
            is_held: is_held && (sends_all || is_due),
        };
        let state = runner.run_if_needed(queued, tracked.entry(run).or_default());
        // No run passes one that is only deferred. A slot that is still in the future holds nothing back.
        is_held |= state.is_on_its_way() && (sends_all || is_due);
        // It may have acted, and the ledger cannot overtake the older runs until it is adopted.
        is_held |= state == BEHIND && !sends_all && is_due;
    }
    runner.successes
}

/// The newest due slot that is over by its folder, and whose records a restore has taken from the ledger.
fn newest_lost_slot(
    tick: &JobTick<'_>,
    reader: &JobReader<'_>,
    index: &mut Index,
    tracked: &BTreeMap<RunId, TrackedRun>,
) -> Option<Slot> {
    let newest = index.entries().last()?.id.slot;
    let may_be_sent = |tracked: &TrackedRun| !tracked.is_over() || tracked.retry_at.is_some();
    // It matters only to an older run that may still be sent.
    if !tracked.iter().any(|(run, tracked)| run.slot < newest && may_be_sent(tracked)) {
        return None;
    }
    if index.check_ledger(tick.world, tick.name).is_err() {
        // Any of them may be lost. The snapshot meets the same error, and raises the alert.
        return Some(newest);
    }
    let due = index.ledger_faults().filter(|run| run.slot.time() <= tick.world.now());
    let is_lost = |run: &RunId| matches!(reader.observe(*run).state, BEHIND | RunState::Unknown(_));
    due.filter(is_lost).map(|run| run.slot).max()
}

#[derive(Clone, Copy)]
struct QueuedRun {
    id: RunId,
    /// What its stored result says. `None` if its folder is gone.
    recorded: Option<RunState>,
    /// A run that must go first has been deferred.
    is_held: bool,
}

struct Runner<'a> {
    tick: &'a JobTick<'a>,
    reader: JobReader<'a>,
    notifications: &'a mut Notifications,
    successes: Vec<Line>,
}

impl Runner<'_> {
    /// Returns the state that the run is left in.
    fn run_if_needed(&mut self, run: QueuedRun, tracked: &mut TrackedRun) -> RunState {
        let now = self.tick.world.now();
        // Taken before the verdicts are read, so that one which is added meanwhile wakes the next tick.
        tracked.approvals = approvals_stamp(self.tick.world, self.tick.name, run.id);
        let is_new = tracked.state.is_none() && run.recorded.is_some_and(|state| !state.is_over());
        if is_new && !run.is_held {
            return self.run(run, tracked, now);
        }
        let observation = self.reader.observe(run.id);
        if needs_running(run, tracked, &observation, now) {
            return self.run(run, tracked, now);
        }
        if has_ended(run, tracked, &observation) && !tracked.is_over() {
            emit_run_ending(self.tick, self.notifications, run.id, &observation);
        }
        if run.is_held && observation.state.is_on_its_way() {
            // It needs no time of its own: it goes in the tick that sends the run ahead of it.
            tracked.state = None;
            tracked.retry_at = None;
        } else {
            tracked.state = Some(observation.state);
            tracked.retry_at = tracked.retry_at.filter(|time| *time > now);
        }
        if observation.state == RunState::Waiting {
            tracked.retry_at = next_retry_at(observation.state, tracked.tries, now);
        }
        observation.state
    }

    fn run(&mut self, run: QueuedRun, tracked: &mut TrackedRun, now: DateTime<Utc>) -> RunState {
        let caller = if run.is_held { Caller::HeldTick } else { Caller::Tick };
        let line = handoff_execution::run_for_tick(self.tick.world, &mut self.reader, run.id, caller);

        let observation = Observation::of_success(&line).unwrap_or_else(|| self.reader.observe(run.id));
        let state = observation.state;
        let code = line.error.as_ref().map(|problem| problem.code);
        let printed = Some((line.status, code));
        let is_locked = code == Some(Code::Locked);
        let is_still_stale = tracked.is_over() && state == RunState::Outdated;
        if tracked.printed != printed && !is_locked && !is_still_stale {
            self.report(state, &line);
        }
        if tracked.state != Some(state) && !is_still_stale {
            emit_run_ending(self.tick, self.notifications, run.id, &observation);
        }

        let is_same_status = tracked.printed.is_some_and(|(status, _)| status == line.status);
        tracked.tries = if is_same_status { tracked.tries.saturating_add(1) } else { 1 };
        // What stopped the attempt may have left no trace, as a held lock does. So it sets the next try too.
        let stop = code.map(RunState::stopped_by);
        // If a person changed the run just after the attempt, its result is already out of date.
        let is_out_of_date = tracked.tries == 1 && stop.and_then(RunState::code) != state.code();
        let retries = [Some(state), stop]
            .into_iter()
            .flatten()
            .filter_map(|state| next_retry_at(state, tracked.tries, now));
        tracked.retry_at = retries.chain(is_out_of_date.then_some(now)).min();
        if !is_locked {
            tracked.printed = printed;
        }
        // Until its result says so too, the run is not over for a tick.
        tracked.state = Some(state).filter(|state| !state.is_over() || tracked.retry_at.is_none());
        // An approval that cannot be read just now must not let another run pass one that was deferred.
        stop.filter(|stop| state == RunState::Waiting && stop.is_on_its_way()).unwrap_or(state)
    }

    /// Prints and pings the line of a run that this tick has changed.
    fn report(&mut self, state: RunState, line: &Line) {
        self.tick.reporter.line(line);
        match Ping::of(state) {
            Ping::Success => self.successes.push(line.clone()),
            Ping::Log => ping(self.tick, Ping::Log, line),
            Ping::Failure => {
                self.tick.reporter.mark_failed();
                ping(self.tick, Ping::Failure, line);
            }
        }
    }
}

/// Whether anything could come of running it now.
fn needs_running(
    run: QueuedRun,
    tracked: &TrackedRun,
    observation: &Observation,
    now: DateTime<Utc>,
) -> bool {
    let state = observation.state;
    // Its folder is gone and only the ledger knows of it, or it must wait its turn.
    if run.recorded.is_none() || (run.is_held && state.is_on_its_way()) {
        return false;
    }
    // A power cut can lose a result, and a passing error can leave one that says something else.
    // The result of a run that was replaced is left to say why it had to be.
    let lacks_result = observation.times.is_some()
        && observation.recorded_at.is_none()
        && !state.is_on_its_way()
        && (state != RunState::Replaced || run.recorded == Some(RunState::Ready));
    if lacks_result {
        return true;
    }
    let is_retry_due = tracked.retry_at.is_some_and(|time| time <= now);
    // Its pin may hold after all, or it may have been stale for a cause that has gone.
    if state == RunState::Outdated {
        return is_retry_due && !run.is_held;
    }
    if has_ended(run, tracked, observation) {
        return false;
    }
    // The retry of a run that waits is only for reading its verdicts again, which `observe` has done.
    if state == RunState::Waiting {
        return tracked.state != Some(RunState::Waiting);
    }
    is_retry_due || tracked.state != Some(state) || state == RunState::Ready
}

/// Whether the run is over, and either a tick or its stored result knows that.
fn has_ended(run: QueuedRun, tracked: &TrackedRun, observation: &Observation) -> bool {
    observation.state.is_over() && (tracked.is_over() || run.recorded.is_none_or(RunState::is_over))
}

/// When a run should be run again, if nothing that it depends on is seen to change.
fn next_retry_at(state: RunState, tries: u32, now: DateTime<Utc>) -> Option<DateTime<Utc>> {
    let wait = match state {
        // These add nothing to the ledger, and call no service.
        RunState::Deferred(Code::Condition | Code::Locked)
        | RunState::Settling(Code::Locked | Code::Paused)
        | RunState::Ready
        | RunState::Sending
        | RunState::Paused => TimeDelta::zero(),
        RunState::Deferred(_) | RunState::Settling(_) | RunState::Unknown(_) => back_off(tries),
        // The list of approvers may have changed.
        RunState::Waiting => TimeDelta::minutes(5),
        // A `check` may pass now, a search may be clear, or a folder may have been restored.
        RunState::InDoubt | RunState::Blocked(_) | RunState::LedgerFault(_) => TimeDelta::hours(1),
        RunState::Unfinished
        | RunState::Published
        | RunState::Skipped
        | RunState::Failed(_)
        | RunState::Overtaken
        | RunState::Outdated
        | RunState::Expired
        | RunState::AlreadySent
        | RunState::Rejected
        | RunState::Replaced => return None,
    };
    Some(now + wait)
}
