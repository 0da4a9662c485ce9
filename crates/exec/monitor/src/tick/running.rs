//! Which of a job's runs a tick runs, in which order, and when it comes back to each.

use chrono::{DateTime, TimeDelta, Utc};
use handoff_execution::Caller;
use handoff_schemas::{
    Code, RunId, Slot,
    job::{CatchUp, Job},
};
use handoff_status::{JobReader, Observation, RunState};

use super::{JobTick, back_off};
use handoff_status::tick_state::{Tracked, approvals_stamp};

const BEHIND: RunState = RunState::LedgerFault(Code::LedgerBehind);

impl JobTick<'_> {
    pub(super) fn run_what_is_ready(&mut self, job: &Job) {
        let mut queue: Vec<_> = self.watch.tracked.keys().copied().collect();
        let sends_all = job.catch_up == CatchUp::All;
        // Otherwise only the newest is wanted, and once it has acted the others are stale.
        if !sends_all {
            // Slots in the future overtake nothing, so they go last, or an older run would follow them.
            let due_count = queue.partition_point(|run| run.slot.time() <= self.host.now());
            queue[..due_count].reverse();
        }
        let mut reader = JobReader::new(self.host, self.name);
        let lost = if sends_all { None } else { self.newest_lost_slot(&reader) };
        let mut is_held = false;
        for run in queue {
            let is_due = run.slot.time() <= self.host.now();
            is_held |= Some(run.slot) < lost;
            let state = self.look_at(&mut reader, run, is_held && (sends_all || is_due));
            // No run passes one that is only put off. A slot that is still in the future holds nothing back.
            is_held |= state.is_on_its_way() && (sends_all || is_due);
            // It may have acted, and the ledger cannot overtake the older runs until it is adopted.
            is_held |= state == BEHIND && !sends_all && is_due;
        }
    }

    /// The newest due slot that is over by its folder, and whose records a restore has taken from the ledger.
    fn newest_lost_slot(&mut self, reader: &JobReader<'_>) -> Option<Slot> {
        let newest = self.index.entries().last()?.id.slot;
        // It matters only to an older run that may still be sent.
        self.watch
            .tracked
            .iter()
            .find(|(run, tracked)| run.slot < newest && (!tracked.is_over() || tracked.retry_at.is_some()))?;
        if self.index.check_ledger(self.host, self.name).is_err() {
            // Any of them may be lost. The survey tells why that cannot be seen.
            return Some(newest);
        }
        let due = self.index.ledger_faults().filter(|run| run.slot.time() <= self.host.now());
        let is_lost = |run: &RunId| matches!(reader.observe(*run).state, BEHIND | RunState::Unknown(_));
        due.filter(is_lost).map(|run| run.slot).max()
    }

    /// Runs it if anything could come of that. Returns the state that it is left in.
    fn look_at(&mut self, reader: &mut JobReader<'_>, run: RunId, is_held: bool) -> RunState {
        let now = self.host.now();
        // Taken before the verdicts are read, so that a later one is the next tick's.
        let approvals = approvals_stamp(self.host, self.name, run);
        let known = Tracked { approvals, ..self.watch.tracked.remove(&run).unwrap_or_default() };
        let recorded = self.index.entry(run).map(|entry| entry.state);
        let is_new = known.state.is_none() && recorded.is_some_and(|state| !state.is_over());

        if is_held || !is_new {
            let seen = reader.observe(run);
            let is_retry_due = known.retry_at.is_some_and(|time| time <= now);
            // A power cut can lose a result, and a passing error can leave one that tells of something else.
            // The result of a run that was replaced is left to say why it had to be.
            let lacks_result = recorded.is_some()
                && seen.times.is_some()
                && seen.recorded_at.is_none()
                && !seen.state.is_on_its_way()
                && (seen.state != RunState::Replaced || recorded == Some(RunState::Ready));
            let has_ended =
                seen.state.is_over() && (known.is_over() || recorded.is_none_or(RunState::is_over));
            let is_wanted = match seen.state {
                // Its folder is gone, and only the ledger knows of it.
                _ if recorded.is_none() => false,
                state if is_held && state.is_on_its_way() => false,
                _ if lacks_result => true,
                // Its pin may hold after all, or it may have been stale for a cause that has gone.
                RunState::Outdated => is_retry_due && !is_held,
                _ if has_ended => false,
                // Looking was all that its retry was for.
                RunState::Waiting => known.state != Some(RunState::Waiting),
                state => is_retry_due || known.state != Some(state) || state == RunState::Ready,
            };
            if !is_wanted {
                if has_ended && !known.is_over() {
                    self.tell_of_ending(run, &seen);
                }
                // A run that is held back has no time of its own: it goes in the round that frees it.
                let is_waiting_its_turn = is_held && seen.state.is_on_its_way();
                let state = Some(seen.state).filter(|_| !is_waiting_its_turn);
                let mut retry_at = known.retry_at.filter(|time| *time > now && !is_waiting_its_turn);
                if seen.state == RunState::Waiting {
                    retry_at = next_try(seen.state, known.tries, now);
                }
                self.watch.tracked.insert(run, Tracked { state, retry_at, ..known });
                return seen.state;
            }
        }

        let caller = if is_held { Caller::HeldTick } else { Caller::Tick };
        let line = handoff_execution::run_for_tick(self.host, reader, run, caller);
        let seen = Observation::of_success(&line).unwrap_or_else(|| reader.observe(run));
        let printed = Some((line.status, line.error.as_ref().map(|problem| problem.code)));
        let is_locked = line.error.as_ref().is_some_and(|problem| problem.code == Code::Locked);
        let is_still_stale = known.is_over() && seen.state == RunState::Outdated;
        if known.printed != printed && !is_locked && !is_still_stale {
            self.report(&seen, &line);
        }
        if known.state != Some(seen.state) && !is_still_stale {
            self.tell_of_ending(run, &seen);
        }
        let is_same_status = known.printed.is_some_and(|(status, _)| status == line.status);
        let tries = if is_same_status { known.tries.saturating_add(1) } else { 1 };
        // What stopped the attempt may have left no trace, as a held lock does. So it sets the next try too.
        let stop = line.error.as_ref().map(|problem| RunState::stopped_by(problem.code));
        // If a person changed the run just after the attempt, its result is already out of date.
        let is_outrun = tries == 1 && stop.and_then(RunState::code) != seen.state.code();
        let retry_at = [Some(seen.state), stop]
            .into_iter()
            .flatten()
            .filter_map(|state| next_try(state, tries, now))
            .chain(is_outrun.then_some(now))
            .min();
        let printed = if is_locked { known.printed } else { printed };
        // Until its result says so too, the run is not over for a tick.
        let state = Some(seen.state).filter(|state| !state.is_over() || retry_at.is_none());
        self.watch.tracked.insert(run, Tracked { state, printed, tries, retry_at, ..known });
        // An approval that cannot be read just now must not let another run pass one that was put off.
        stop.filter(|stop| seen.state == RunState::Waiting && stop.is_on_its_way()).unwrap_or(seen.state)
    }
}

/// When a run should be run again, if nothing that it depends on is seen to change.
fn next_try(state: RunState, tries: u32, now: DateTime<Utc>) -> Option<DateTime<Utc>> {
    let wait = match state {
        // These add nothing to the ledger, and trouble no service.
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
