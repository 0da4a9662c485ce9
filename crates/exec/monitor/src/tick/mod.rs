//! `executor tick`, for one job: runs what is ready, retries what was deferred, and reports what changed.
//!
//! [`tick_locked`] is the whole sequence. Each module below it gets only the state that it changes.

mod alerting;
mod due;
mod pings;
mod run_queue;
mod tracking;

use chrono::{DateTime, TimeDelta, Utc};
pub use due::due;
use handoff_scheduler::{TickReporter, folder_name};
use handoff_schemas::{
    Name, Problem,
    job::{FILE_BYTES_MAX, Job},
};
use handoff_status::{
    health::{GRACE_PERIOD, Health, JobFileState, JobSnapshot, job_file, last_good_job},
    index::Index,
    tick_state::{Fingerprint, TickState, notifications::Audience, result_stamp},
};
use handoff_store::{state, unavailable};

use crate::{
    MonitorWorld,
    emergency::{Emergency, clear_note, read_note},
    retire::mark_retired,
};

/// How often a job gets a tick though nothing in its folders has changed. Its ledger may have.
const RECHECK: TimeDelta = TimeDelta::hours(1);

/// What stays the same through one job's tick.
struct JobTick<'a> {
    world: &'a dyn MonitorWorld,
    reporter: &'a TickReporter<'a>,
    name: &'a Name,
    file: &'a JobFileState,
    /// The version of the job that says whom to notify: today's, or else the last that could be read.
    contact: Option<&'a Job>,
}

impl<'a> JobTick<'a> {
    fn audience(&self) -> Audience<'a> {
        Audience::of(self.world, self.name, self.contact)
    }
}

pub fn tick(world: &dyn MonitorWorld, name: &str, reporter: &TickReporter<'_>) -> Result<(), Problem> {
    // Taken before anything is read. Otherwise a run that is sealed during this tick would not wake the next.
    let fingerprint = Fingerprint::of(world, name);
    let folder = folder_name(name);
    let file = job_file(world, name);
    let last_good = if file.usable().is_none() { last_good_job(world, &folder) } else { None };
    let contact = file.usable().or(last_good.as_ref());

    let result =
        lock_and_tick(&JobTick { world, reporter, name: &folder, file: &file, contact }, fingerprint);
    if let Err(problem) = &result {
        Emergency { world, name, contact, headline: "its tick cannot work", problem }.notify(false);
    }
    result
}

fn lock_and_tick(tick: &JobTick<'_>, fingerprint: Fingerprint) -> Result<(), Problem> {
    let disk = tick.world.disk();
    let folder = tick.world.ledger_folder().job(tick.name);
    let lock_file = folder.tick_lock_file();
    disk.create_folders(&folder).map_err(|error| unavailable(&lock_file, &error))?;
    let Some(_lock) = disk.try_lock(&lock_file).map_err(|error| unavailable(&lock_file, &error))? else {
        tracing::debug!("{}: another tick is working on it", tick.name);
        return Ok(());
    };
    let state = TickState::load(tick.world, tick.name)?;
    if state.fingerprint.job.is_none() {
        // The folder may be new, and a power cut would take it with every notification that waits in it.
        disk.sync_ancestors(&folder).map_err(|error| unavailable(&folder, &error))?;
    }
    tick_locked(tick, state, fingerprint)
}

fn tick_locked(tick: &JobTick<'_>, mut state: TickState, fingerprint: Fingerprint) -> Result<(), Problem> {
    let JobTick { world, name, file, .. } = *tick;
    let mut index = Index::load(world, name);
    let now = world.now();
    let stored_index = index.clone();

    // What has changed since the last tick.
    index.refresh(world, name)?;
    tracking::apply_changes(&mut state, fingerprint, file.usable(), &index, now);
    if let Some(job) = file.usable() {
        save_last_good(world, name, job)?;
    }
    tracking::track_new_runs(&mut state, &index);
    alerting::report_planning_failure(tick, &mut state)?;
    if let Some(note) = read_note(world, name) {
        alerting::end_emergency(tick, &mut state.notifications, note)?;
    }
    save_unfinished(tick, &state)?;

    // Sending.
    let active_job = file.usable().filter(|_| !state.fingerprint.is_paused);
    let mut successes = Vec::new();
    if let Some(job) = active_job {
        successes = run_queue::run_ready(tick, job, &mut index, &mut state.tracked, &mut state.notifications);
    }

    // Alerts. The stamps come before the snapshot, so that a result which is written meanwhile wakes the next tick.
    for (run, tracked) in &mut state.tracked {
        tracked.result = result_stamp(world, name, *run);
    }
    let snapshot = JobSnapshot::read(world, name, file, &mut index, state.open_runs())?;
    tracking::track_snapshot(tick, &mut state, &snapshot);
    let alerts = health(tick, &state, &index, &snapshot).alerts();
    let emitted = alerting::emit_alerts(tick, &mut state, &alerts, &snapshot);
    alerting::deliver_notifications(tick, &mut state)?;
    pings::ping_health(tick, &state, &emitted, &snapshot, &successes);

    // What the next tick needs.
    let next_change = health(tick, &state, &index, &snapshot).next_change();
    state.next_tick_at = next_tick_at(&state, active_job.is_some(), next_change, now);
    state.last_tick_at = now;
    if index != stored_index {
        // It is a cache, so on a disk that is nearly full the next tick is only slower.
        let _ = index.save(world, name);
    }
    state.save(world, name)?;
    clear_note(world, name)
        .map_err(|error| unavailable(&world.ledger_folder().job(name).tick_lock_file(), &error))?;

    let has_nothing_to_report = alerts.is_empty() && state.notifications.outbox.waiting.is_empty();
    if matches!(file, JobFileState::Missing { .. }) && has_nothing_to_report {
        mark_retired(world, name)?;
    }
    Ok(())
}

/// The wait after this many tries: none at first, then doubling from a minute up to the grace period.
pub(crate) fn back_off(tries: u32) -> TimeDelta {
    TimeDelta::minutes((1 << tries.min(8)) / 4).min(GRACE_PERIOD)
}

fn next_tick_at(
    state: &TickState,
    may_send: bool,
    next_change: Option<DateTime<Utc>>,
    now: DateTime<Utc>,
) -> Option<DateTime<Utc>> {
    let retries = state.tracked.values().filter(|_| may_send).filter_map(|tracked| tracked.retry_at);
    let unknown_is_late = state.unknown_since.map(|since| (since + GRACE_PERIOD).max(now + back_off(4)));
    let deadlines = [next_change, state.notifications.outbox.retry_at, unknown_is_late];
    retries.chain(deadlines.into_iter().flatten()).chain([now + RECHECK]).min()
}

/// Saves the state as that of a tick that did not finish, so that after a kill the job is due at once.
fn save_unfinished(tick: &JobTick<'_>, state: &TickState) -> Result<(), Problem> {
    TickState { next_tick_at: None, ..state.clone() }.save(tick.world, tick.name)
}

/// Keeps copies of the job's file and `handoff.toml`, which say whom to notify if an edit breaks either.
fn save_last_good(world: &dyn MonitorWorld, name: &Name, job: &Job) -> Result<(), Problem> {
    let disk = world.disk();
    let ledger = world.ledger_folder();
    let copies = [
        (ledger.job(name).last_good_job_file(), &*job.source),
        (ledger.last_good_shared_file(), world.shared_source()),
    ];
    for (path, bytes) in copies {
        if disk.read(&path, FILE_BYTES_MAX).ok().as_deref() != Some(bytes) {
            state::replace(disk, &path, bytes)?;
        }
    }
    let retired = ledger.job(name).retired_marker();
    disk.remove(&retired).map_err(|error| unavailable(&retired, &error))
}

fn health<'a>(
    tick: &JobTick<'a>,
    state: &TickState,
    index: &'a Index,
    snapshot: &'a JobSnapshot,
) -> Health<'a> {
    Health {
        name: tick.name,
        file: tick.file,
        index,
        snapshot,
        scheduled_since: state.scheduled_since,
        resumed_at: state.resumed_at,
        now: tick.world.now(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_doubles_from_a_minute_and_stops_at_the_grace_period() {
        let minutes = [1, 2, 3, 4, 5, 6, u32::MAX].map(|tries| back_off(tries).num_minutes());
        assert_eq!(minutes, [0, 1, 2, 4, 8, 15, 15]);
    }
}
