//! `executor tick`, for one job: runs what is ready, tries again what was deferred, and tells of changes.

mod running;
mod telling;

use std::{collections::BTreeSet, mem};

use chrono::{DateTime, TimeDelta, Utc};
use handoff_scheduler::{TickReporter, folder_name};
use handoff_schemas::{
    Name, Problem,
    job::{FILE_BYTES_MAX, Job},
    result::Line,
};
use handoff_status::{
    RunState,
    health::{Health, JobFile, LAST_GOOD_JOB, PATIENCE, RETIRED, Survey, job_file, last_good},
    index::Index,
    tick_state::{Fingerprint, LOCK_FILE, TickState, Tracked, approvals_stamp, file, result_stamp},
};
use handoff_store::{state, unavailable};

use crate::{
    Host,
    emergency::{Emergency, LAST_GOOD_SHARED, clear_note, read_note},
    retire::mark_retired,
};

/// How often a job is looked at though nothing in its folders has changed. Its ledger may have.
const RECHECK: TimeDelta = TimeDelta::hours(1);

pub fn tick(host: &dyn Host, name: &str, reporter: &TickReporter<'_>) -> Result<(), Problem> {
    // Seen before anything is read, so that a later change is the next tick's.
    let sight = Fingerprint::of(host, name);
    let folder = folder_name(name);
    let file = job_file(host, name);
    let last_good = if file.usable().is_none() { last_good(host, &folder) } else { None };
    let contact = file.usable().or(last_good.as_ref());
    let round = || {
        let lock = self::file(host, &folder, LOCK_FILE);
        let made = host.disk().create_folders(&host.ledger_folder().join(&*folder));
        let locked =
            made.and_then(|()| host.disk().try_lock(&lock)).map_err(|error| unavailable(&lock, &error))?;
        let Some(_lock) = locked else { return Ok(()) };
        let watch = TickState::load(host, &folder)?;
        if watch.sight.job.is_none() {
            // The folder may be new, and a power cut would take it with every notice that waits in it.
            let notes = host.ledger_folder().join(&*folder);
            host.disk().sync_ancestors(&notes).map_err(|error| unavailable(&notes, &error))?;
        }
        let index = Index::load(host, &folder);
        JobTick { host, reporter, name: &folder, file: &file, contact, watch, index, successes: Vec::new() }
            .go(sight)
    };
    round().inspect_err(|problem| {
        let emergency = Emergency { host, name, contact, headline: "its tick cannot work", problem };
        emergency.tell(false, &|text| reporter.remark(text));
    })
}

/// The wait after this many tries: none at first, then doubling from a minute.
pub fn back_off(tries: u32) -> TimeDelta {
    TimeDelta::minutes((1 << tries.min(8)) / 4).min(PATIENCE)
}

struct JobTick<'a> {
    host: &'a dyn Host,
    reporter: &'a TickReporter<'a>,
    name: &'a Name,
    file: &'a JobFile,
    /// The version of the job that says whom to tell.
    contact: Option<&'a Job>,
    watch: TickState,
    index: Index,
    /// The runs that succeeded in this round. Their pings wait until the job's health is known.
    successes: Vec<Line>,
}

impl JobTick<'_> {
    fn go(&mut self, sight: Fingerprint) -> Result<(), Problem> {
        let (host, name, now) = (self.host, self.name, self.host.now());
        let stored_index = self.index.clone();
        self.index.refresh(host, name)?;
        self.take_in_changes(sight, now)?;
        self.track_new_runs();
        self.hear_planner()?;
        if let Some(note) = read_note(host, name) {
            self.end_emergency(note)?;
        }
        self.save_unfinished()?;

        let running = self.file.usable().filter(|_| !self.watch.sight.is_paused);
        if let Some(job) = running {
            self.run_what_is_ready(job);
        }
        // Taken before the survey, so that a result which a person writes meanwhile is the next tick's.
        for (run, tracked) in &mut self.watch.tracked {
            tracked.result = result_stamp(host, name, *run);
        }
        let survey = Survey::take(host, name, self.file, &mut self.index, self.watch.open_runs())?;
        self.track(&survey);
        let troubles = self.health(&survey).troubles();
        let told = self.emit_alerts(&troubles, &survey);
        self.deliver()?;
        self.ping_health(&told, &survey);

        let retries =
            self.watch.tracked.values().filter(|_| running.is_some()).filter_map(|tracked| tracked.retry_at);
        let unknown_is_late = self.watch.unknown_since.map(|since| (since + PATIENCE).max(now + back_off(4)));
        let deadlines =
            [self.health(&survey).next_change(), self.watch.notices.outbox.retry_at, unknown_is_late];
        self.watch.look_at = retries.chain(deadlines.into_iter().flatten()).chain([now + RECHECK]).min();
        self.watch.looked_at = now;
        if self.index != stored_index {
            // It is a cache, so on a disk that is nearly full the next round is only slower.
            let _ = self.index.save(host, name);
        }
        self.watch.save(host, name)?;
        clear_note(host, name).map_err(|error| unavailable(&file(host, name, LOCK_FILE), &error))?;

        let has_nothing_to_tell = troubles.is_empty() && self.watch.notices.outbox.waiting.is_empty();
        if matches!(self.file, JobFile::Missing { .. }) && has_nothing_to_tell {
            mark_retired(host, name)?;
        }
        Ok(())
    }

    /// Saves the round as one that did not finish, so that after a kill the next tick takes it up.
    fn save_unfinished(&self) -> Result<(), Problem> {
        TickState { look_at: None, ..self.watch.clone() }.save(self.host, self.name)
    }

    fn take_in_changes(&mut self, sight: Fingerprint, now: DateTime<Utc>) -> Result<(), Problem> {
        let before = mem::replace(&mut self.watch.sight, sight);
        let is_edited = before.job != self.watch.sight.job;
        let is_resumed = before.is_paused && !self.watch.sight.is_paused;
        let is_set_back = now < self.watch.looked_at;
        let watch = &mut self.watch;
        if is_resumed {
            watch.resumed_at = now;
        }
        if is_set_back {
            watch.scheduled_since = watch.scheduled_since.min(now);
            watch.resumed_at = watch.resumed_at.min(now);
            watch.unknown_since = watch.unknown_since.map(|since| since.min(now));
        }
        // No wait that was set before still stands.
        if is_edited || is_resumed || is_set_back {
            watch.tracked.values_mut().for_each(|tracked| tracked.retry_at = Some(now));
            watch.notices.outbox.retry_at = None;
        }
        let Some(job) = self.file.usable() else { return Ok(()) };
        // The hint of a stale run says to change `catch_up`. That may have been done before any tick kept track.
        if is_edited || watch.recent.is_none() {
            for entry in self.index.entries().iter().filter(|entry| entry.state == RunState::Outdated) {
                let stale = Tracked { state: Some(RunState::Overtaken), ..Tracked::default() };
                watch.tracked.entry(entry.id).or_insert(stale).retry_at = Some(now);
            }
        }
        let schedule = job.schedule.as_ref().map(ToString::to_string);
        if schedule != watch.schedule {
            watch.schedule = schedule;
            watch.scheduled_since = now;
        }
        self.keep_as_last_good(job)
    }

    fn keep_as_last_good(&self, job: &Job) -> Result<(), Problem> {
        let (host, disk) = (self.host, self.host.disk());
        let shared = host.ledger_folder().join(LAST_GOOD_SHARED);
        for (path, bytes) in
            [(file(host, self.name, LAST_GOOD_JOB), &*job.source), (shared, host.shared_source())]
        {
            if disk.read(&path, FILE_BYTES_MAX).ok().as_deref() != Some(bytes) {
                state::replace(disk, &path, bytes)?;
            }
        }
        let retired = file(host, self.name, RETIRED);
        disk.remove(&retired).map_err(|error| unavailable(&retired, &error))
    }

    /// The open runs, and any that was made and ended by hand since the last look.
    fn track_new_runs(&mut self) {
        let before = self.watch.recent.take();
        let oldest =
            before.as_ref().filter(|_| self.index.is_recent_full()).and_then(BTreeSet::first).copied();
        for entry in self.index.entries() {
            // A job's first tick does not tell its whole past.
            let is_new =
                before.as_ref().is_some_and(|known| !known.contains(&entry.id) && Some(entry.id) > oldest);
            if is_new || !entry.state.is_over() {
                let tracked = self.watch.tracked.entry(entry.id).or_default();
                // After a restore, the name of a run that was over may be another's, whose ending is still to tell.
                if entry.state == RunState::Ready && tracked.is_over() {
                    tracked.state = None;
                }
            }
        }
        self.watch.recent = Some(self.index.recent().iter().map(|entry| entry.id).collect());
    }

    /// Keeps the runs that are worth watching, with what shows that one has changed.
    fn track(&mut self, survey: &Survey) {
        let (host, name, now) = (self.host, self.name, self.host.now());
        let mut before = mem::take(&mut self.watch.tracked);
        for (run, seen) in &survey.runs {
            let is_new = self.watch.recent.as_ref().is_some_and(|known| known.last() < Some(run));
            let mut tracked = before.remove(run).unwrap_or_else(|| Tracked {
                // Only the ledger shows that this one is open, or it was sealed during the round.
                state: Some(seen.state).filter(|state| state.is_over() && !is_new),
                retry_at: Some(now).filter(|_| !seen.state.is_over()),
                approvals: approvals_stamp(host, name, *run),
                ..Tracked::default()
            });
            if tracked.approvals.is_none() || self.watch.sight.is_paused || self.file.usable().is_none() {
                tracked.approvals = approvals_stamp(host, name, *run);
            }
            // A run that was sent after this one was looked at may have changed its state.
            if tracked.state.is_some_and(|state| state != seen.state) {
                tracked.retry_at = Some(now);
            }
            tracked.result = tracked.result.or_else(|| result_stamp(host, name, *run));
            self.watch.tracked.insert(*run, tracked);
        }
    }

    fn health<'s>(&'s self, survey: &'s Survey) -> Health<'s> {
        Health {
            name: self.name,
            file: self.file,
            index: &self.index,
            survey,
            scheduled_since: self.watch.scheduled_since,
            resumed_at: self.watch.resumed_at,
            now: self.host.now(),
        }
    }
}
