//! Which runs a tick keeps track of, and which of its waits a change makes void.

use std::{collections::BTreeSet, mem};

use chrono::{DateTime, Utc};
use handoff_schemas::job::Job;
use handoff_status::{
    RunState,
    health::JobSnapshot,
    index::Index,
    tick_state::{Fingerprint, TickState, TrackedRun, approvals_stamp, result_stamp},
};

use super::JobTick;

/// Takes account of an edit of the job, the end of a pause, or a clock that was set back.
pub(super) fn apply_changes(
    state: &mut TickState,
    fingerprint: Fingerprint,
    job: Option<&Job>,
    index: &Index,
    now: DateTime<Utc>,
) {
    let is_edited = state.fingerprint.job != fingerprint.job;
    let is_resumed = state.fingerprint.is_paused && !fingerprint.is_paused;
    let is_set_back = now < state.last_tick_at;
    state.fingerprint = fingerprint;
    if is_resumed {
        state.resumed_at = now;
    }
    if is_set_back {
        state.scheduled_since = state.scheduled_since.min(now);
        state.resumed_at = state.resumed_at.min(now);
        state.unknown_since = state.unknown_since.map(|since| since.min(now));
    }
    // An operator who has just fixed the job must not wait out a back-off from before the fix.
    if is_edited || is_resumed || is_set_back {
        for tracked in state.tracked.values_mut() {
            tracked.retry_at = Some(now);
        }
        state.notifications.outbox.retry_at = None;
    }
    let Some(job) = job else { return };
    // The hint of a stale run says to change `catch_up`. That may have been done before any tick kept track.
    if is_edited || state.recent.is_none() {
        for entry in index.entries().iter().filter(|entry| entry.state == RunState::Outdated) {
            let stale = TrackedRun { state: Some(RunState::Overtaken), ..TrackedRun::default() };
            state.tracked.entry(entry.id).or_insert(stale).retry_at = Some(now);
        }
    }
    let schedule = job.schedule.as_ref().map(ToString::to_string);
    if schedule != state.schedule {
        state.schedule = schedule;
        state.scheduled_since = now;
    }
}

/// Tracks the open runs, and any that was planned and sent by hand since the last tick.
pub(super) fn track_new_runs(state: &mut TickState, index: &Index) {
    let before = state.recent.take();
    let oldest = before.as_ref().filter(|_| index.is_recent_full()).and_then(BTreeSet::first).copied();
    for entry in index.entries() {
        // At a job's first tick nothing is new, or every run of its past would be reported.
        let is_new =
            before.as_ref().is_some_and(|known| !known.contains(&entry.id) && Some(entry.id) > oldest);
        if is_new || !entry.state.is_over() {
            let tracked = state.tracked.entry(entry.id).or_default();
            // After a restore, a new run can have the id of one that was over. Its ending must be reported too.
            if entry.state == RunState::Ready && tracked.is_over() {
                tracked.state = None;
            }
        }
    }
    state.recent = Some(index.recent().iter().map(|entry| entry.id).collect());
}

/// Tracks exactly the snapshot's runs, each with the stamps that show when it changes.
pub(super) fn track_snapshot(tick: &JobTick<'_>, state: &mut TickState, snapshot: &JobSnapshot) {
    let JobTick { world, name, file, .. } = *tick;
    let now = world.now();
    let mut before = mem::take(&mut state.tracked);
    for (run, observation) in &snapshot.runs {
        let is_new = state.recent.as_ref().is_some_and(|known| known.last() < Some(run));
        let mut tracked = before.remove(run).unwrap_or_else(|| TrackedRun {
            // Only the ledger shows that this one is open, or it was sealed during the tick.
            state: Some(observation.state).filter(|state| state.is_over() && !is_new),
            retry_at: Some(now).filter(|_| !observation.state.is_over()),
            approvals: approvals_stamp(world, name, *run),
            ..TrackedRun::default()
        });
        if tracked.approvals.is_none() || state.fingerprint.is_paused || file.usable().is_none() {
            tracked.approvals = approvals_stamp(world, name, *run);
        }
        // A run that was sent later in this tick may have changed this one's state, as by overtaking it.
        if tracked.state.is_some_and(|state| state != observation.state) {
            tracked.retry_at = Some(now);
        }
        tracked.result = tracked.result.or_else(|| result_stamp(world, name, *run));
        state.tracked.insert(*run, tracked);
    }
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;

    use super::*;

    #[test]
    fn a_back_off_ends_with_a_pause_or_a_clock_set_back_and_not_otherwise() {
        let now: DateTime<Utc> = "2027-01-04T07:00:00Z".parse().unwrap();
        let later = now + TimeDelta::hours(1);
        let run = "2027-01-04T060000Z".parse().unwrap();
        for (was_paused, last_tick_at, retry_at) in
            [(false, now, later), (true, now, now), (false, later, now)]
        {
            let mut state = TickState { last_tick_at, ..TickState::default() };
            state.fingerprint.is_paused = was_paused;
            state.tracked.insert(run, TrackedRun { retry_at: Some(later), ..TrackedRun::default() });
            apply_changes(&mut state, Fingerprint::default(), None, &Index::default(), now);
            assert_eq!(state.tracked[&run].retry_at, Some(retry_at));
        }
    }
}
