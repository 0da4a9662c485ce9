//! `executor tick`, for one job: runs what is ready, tries again what was deferred, and tells of changes.

mod running;
mod telling;

use std::mem;

use chrono::TimeDelta;
use handoff_disk::{Disk, RealDisk};
use handoff_execution::index::Index;
use handoff_home::Home;
use handoff_schemas::{
    Name, Problem,
    job::{FILE_BYTES_MAX, Job},
};
use handoff_store::{state, unavailable};
use handoff_ticks::{Agenda, News, folder_name};

use crate::{
    trouble::{PATIENCE, View},
    watch::{Sight, Watch, file, result_stamp},
};

/// The job as it last could be read, so that a broken edit is still told to the right people.
const LAST_GOOD_JOB: &str = ".job.toml";

pub fn tick(home: &Home, name: &str, news: &News<'_>) -> Result<(), Problem> {
    let folder = folder_name(name);
    let lock = file(home, &folder, ".watch.lock");
    let locked =
        RealDisk.create_folders(&home.ledger().join(&*folder)).and_then(|()| RealDisk.try_lock(&lock));
    let Some(_lock) = locked.map_err(|error| unavailable(&lock, &error))? else { return Ok(()) };

    // Seen before anything is read, so that a later change is the next tick's.
    let sight = Sight::of(home, name);
    let job = home.job(name);
    let last_good = job.as_ref().err().and_then(|_| last_good(home, &folder));
    let mut round = Round {
        home,
        news,
        contact: job.as_ref().ok().or(last_good.as_ref()),
        job: job.as_ref(),
        watch: Watch::load(home, &folder)?,
        agenda: Agenda::load(home, &folder)?,
        index: Index::load(home, &folder),
        name: &folder,
    };
    round.go(sight)
}

fn last_good(home: &Home, name: &Name) -> Option<Job> {
    let source = RealDisk.read(&file(home, name, LAST_GOOD_JOB), FILE_BYTES_MAX).ok()?;
    Job::parse(name.clone(), LAST_GOOD_JOB, &source, home.shared()).ok()
}

/// The wait after this many tries: none at first, then doubling from a minute.
pub fn back_off(tries: u32) -> TimeDelta {
    TimeDelta::minutes((1 << tries.min(8)) / 4).min(PATIENCE)
}

struct Round<'a> {
    home: &'a Home,
    news: &'a News<'a>,
    name: &'a Name,
    job: Result<&'a Job, &'a Problem>,
    /// The version of the job that says whom to tell.
    contact: Option<&'a Job>,
    watch: Watch,
    agenda: Agenda,
    index: Index,
}

impl Round<'_> {
    fn go(&mut self, sight: Sight) -> Result<(), Problem> {
        let (home, name, now) = (self.home, self.name, self.home.now());
        let before = mem::replace(&mut self.watch.sight, sight);
        let is_edited = before.job != self.watch.sight.job;
        let is_resumed = before.is_paused && !self.watch.sight.is_paused;
        if is_edited || is_resumed || now < self.watch.looked_at {
            self.start_afresh(is_edited, is_resumed)?;
        }
        let stored_index = self.index.clone();
        self.index.refresh(home, name)?;
        self.hear_planner();
        if let (Ok(job), false) = (self.job, self.watch.sight.is_paused) {
            self.run_what_is_ready(job)?;
        }
        self.tell_changes();
        self.deliver()?;

        self.watch.runs.iter_mut().for_each(|(run, tracked)| tracked.result = result_stamp(home, name, *run));
        let is_running = self.job.is_ok() && !self.watch.sight.is_paused;
        let retries = self.watch.runs.values().filter(|_| is_running).filter_map(|tracked| tracked.look_at);
        self.watch.look_at =
            retries.chain(self.view().next_change()).chain(self.watch.notices.retry_at).min();
        self.watch.looked_at = now;
        if self.index != stored_index {
            self.index.save(home, name)?;
        }
        self.watch.save(home, name)
    }

    /// After an edit, a pause or a step back of the clock, no wait that was set before still stands.
    fn start_afresh(&mut self, is_edited: bool, is_resumed: bool) -> Result<(), Problem> {
        let (watch, now) = (&mut self.watch, self.home.now());
        watch.runs.values_mut().for_each(|tracked| tracked.look_at = None);
        (watch.notices.retry_at, watch.notices.undelivered) = (None, None);
        let Ok(job) = self.job else { return Ok(()) };
        let schedule = job.schedule.as_ref().map(ToString::to_string);
        if schedule != watch.schedule {
            (watch.schedule, watch.scheduled_since) = (schedule, now);
        }
        if is_resumed {
            watch.resumed_at = now;
        }
        if is_edited {
            state::replace(&RealDisk, &file(self.home, self.name, LAST_GOOD_JOB), &job.source)
        } else {
            Ok(())
        }
    }

    fn view(&self) -> View<'_> {
        View {
            name: self.name,
            job: self.job,
            agenda: &self.agenda,
            index: &self.index,
            standings: self.watch.runs.values().map(|tracked| &tracked.standing).collect(),
            is_paused: self.watch.sight.is_paused,
            scheduled_since: self.watch.scheduled_since,
            resumed_at: self.watch.resumed_at,
            now: self.home.now(),
        }
    }
}
