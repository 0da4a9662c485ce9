//! `executor tick`, for one job: runs what is ready, tries again what was deferred, and tells of changes.

use std::{mem, thread};

use chrono::{DateTime, TimeDelta, Utc};
use handoff_disk::{Disk, RealDisk};
use handoff_execution::{
    RealWorld,
    index::{Entry, Index, Stamp},
    listed,
};
use handoff_home::Home;
use handoff_schemas::{
    Code, Name, Problem, RunId, Status,
    job::{CatchUp, FILE_BYTES_MAX, Job, Topic},
    result::Line,
};
use handoff_store::{state, unavailable};
use handoff_ticks::{Agenda, News, folder_name};

use crate::{
    heartbeat::{Beat, ping},
    notices::Audience,
    post::Post,
    standing::{Standing, stored_line},
    trouble::{PATIENCE, Trouble, View},
    watch::{Sight, Tracked, Watch, approvals_stamp, file, result_stamp, run_folder},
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
    let mut round = Round {
        home,
        news,
        last_good: job.as_ref().err().and_then(|_| last_good(home, &folder)),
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
    last_good: Option<Job>,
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

        if !self.watch.runs.is_empty() {
            thread::sleep(Stamp::GRAIN);
        }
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

    /// Passes on a failure that left no run. A slot that was given up is told even if the next one worked.
    fn hear_planner(&mut self) {
        let Some(failure) = self.agenda.failure.clone() else { return };
        let is_final = failure.retry_at.is_none();
        let heard = Some((failure.slot, failure.attempt, is_final));
        if mem::replace(&mut self.watch.heard, heard) != heard {
            let beat = if is_final && !failure.is_over { Beat::Failure } else { Beat::Log };
            self.ping(beat, &Line::stopped(None, failure.told(self.name)));
            if is_final {
                self.raise(&Trouble::of_planning(self.name, &failure));
            }
        }
    }

    fn run_what_is_ready(&mut self, job: &Job) -> Result<(), Problem> {
        let mut open: Vec<_> = self.index.open().collect();
        let in_order = job.catch_up == CatchUp::All;
        // Otherwise only the newest is wanted, and once it has acted the others are stale.
        if !in_order {
            open.reverse();
        }
        for run in open {
            self.look_at(job, run);
            if in_order && self.watch.runs.get(&run).is_some_and(|t| t.standing.status == Status::Deferred) {
                break;
            }
        }
        self.index.refresh(self.home, self.name)?;

        let last_stop = self.index.last_stop();
        let entries = self.index.entries();
        let is_open = |run: &RunId| entries.iter().any(|entry: &Entry| entry.id == *run && entry.is_open());
        self.watch.runs.retain(|run, _| is_open(run) || Some(*run) == last_stop);
        // It may have failed under somebody's own `executor run`.
        if let Some(run) = last_stop
            && let Some(line) = stored_line(&run_folder(self.home, self.name, run))
        {
            self.track(job, run, &line, approvals_stamp(self.home, self.name, run));
        }
        Ok(())
    }

    fn look_at(&mut self, job: &Job, run: RunId) {
        let world = RealWorld { home: self.home, note: &|_| {} };
        let (folder, approvals) =
            (run_folder(self.home, self.name, run), approvals_stamp(self.home, self.name, run));
        let known = self.watch.runs.get(&run).cloned();
        if let Some(known) = &known {
            let is_retry_due = known.standing.status == Status::Deferred
                && known.look_at.is_none_or(|time| time <= self.home.now());
            let line = listed(&world, format!("{}/{run}", self.name)).line;
            if !is_retry_due && known.standing.agrees_with(&line) {
                let standing = Standing::new(job, run, &folder, &line, known.standing.since);
                let look_at = known.look_at.filter(|_| line.status == Status::Deferred);
                let look_at = look_at.or_else(|| next_look(&standing, known.tries, self.home.now()));
                self.watch.runs.insert(run, Tracked { standing, look_at, approvals, ..known.clone() });
                return;
            }
        }
        let line = handoff_execution::run(&world, &folder);
        let standing = self.track(job, run, &line, approvals);
        let is_news = known.is_none_or(|known| !known.standing.agrees_with(&line));
        if is_news && standing.code() != Some(Code::Locked) {
            self.report(&standing, &line);
        }
    }

    fn track(&mut self, job: &Job, run: RunId, line: &Line, approvals: Option<Stamp>) -> Standing {
        let now = self.home.now();
        let so_far = self.watch.runs.get(&run).filter(|known| known.standing.status == line.status);
        let (since, tries) =
            so_far.map_or((now, 1), |known| (known.standing.since, known.tries.saturating_add(1)));
        let standing = Standing::new(job, run, &run_folder(self.home, self.name, run), line, since);
        let look_at = next_look(&standing, tries, now);
        self.watch
            .runs
            .insert(run, Tracked { standing: standing.clone(), tries, look_at, approvals, result: None });
        standing
    }

    fn report(&mut self, standing: &Standing, line: &Line) {
        self.news.line(line);
        let is_overtaken = standing.code() == Some(Code::Stale) && {
            let _ = self.index.refresh(self.home, self.name);
            self.index.has_success_after(standing.run)
        };
        self.ping(if is_overtaken { Beat::Log } else { Beat::of(line) }, line);
        let stop = Trouble::of_stop(standing).filter(|_| !is_overtaken);
        if stop.is_some() || line.status == Status::InDoubt {
            self.news.note_wrong();
        }
        let published = (line.status == Status::Published)
            .then(|| Trouble::of_publishing(standing.run, line.url.as_deref()));
        // Raised now, since a later run of this same round may succeed and hide it.
        if let Some(trouble) = stop.or(published) {
            self.raise(&trouble);
        }
    }

    fn tell_changes(&mut self) {
        let troubles = self.view().troubles();
        for trouble in &troubles {
            let is_new = self.raise(trouble);
            match (trouble.topic, self.job) {
                _ if !is_new => {}
                (Topic::Failed, Err(problem)) if trouble.cause == "job" => {
                    self.news.failure(problem.clone());
                    self.ping(Beat::Failure, &Line::stopped(None, problem.clone()));
                }
                // The others have had their line, from this tick or from the planner's.
                (Topic::Overdue | Topic::Deferred, _) => {
                    let Trouble { headline, message, hint, .. } = trouble;
                    self.news.remark(&format!("{}: {headline}: {message}\n\nhint: {hint}", self.name));
                    if trouble.is_alarm {
                        self.news.note_wrong();
                    }
                }
                _ => {}
            }
        }
        let is_deferred = self.watch.runs.values().any(|tracked| tracked.standing.status == Status::Deferred);
        let audience = audience(self.home, self.name, self.job.ok().or(self.last_good.as_ref()));
        self.watch.notices.settle(&troubles, is_deferred, &audience);
    }

    fn raise(&mut self, trouble: &Trouble) -> bool {
        let audience = audience(self.home, self.name, self.job.ok().or(self.last_good.as_ref()));
        self.watch.notices.raise(trouble, &audience)
    }

    fn deliver(&mut self) -> Result<(), Problem> {
        let (home, name, job) = (self.home, self.name, self.job.ok().or(self.last_good.as_ref()));
        let notices = &self.watch.notices;
        if notices.outbox.is_empty() || notices.retry_at.is_some_and(|time| home.now() < time) {
            return Ok(());
        }
        let Some(to) = audience(home, name, job).notify.map(|notify| &notify.to) else {
            self.watch.notices.outbox.clear();
            return Ok(());
        };
        // Saved as a round that did not finish, so that after a crash the same notices go with the same keys.
        Watch { look_at: Some(home.now()), ..self.watch.clone() }.save(home, name)?;
        let destination = &job.map_or(&home.shared().destinations, |job| &job.destinations)[to];
        let was_failing = notices.undelivered.is_some();
        Post { home, name, job, to, destination }.deliver(&mut self.watch.notices);
        if let (Some(problem), false) = (&self.watch.notices.undelivered, was_failing) {
            self.news.remark(&format!("error[{}]: {problem}\n\nhint: {}", problem.code, problem.hint));
            self.news.note_wrong();
        }
        Ok(())
    }

    fn ping(&self, beat: Beat, line: &Line) {
        if let Some(job) = self.job.ok().or(self.last_good.as_ref()) {
            ping(self.home, job, beat, line, &|text| self.news.remark(text));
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

fn audience<'a>(home: &'a Home, name: &'a Name, job: Option<&'a Job>) -> Audience<'a> {
    let notify = job.map_or(&home.shared().notify, |job| &job.notify).as_ref();
    Audience { job: name, notify, review_url: home.shared().review_url.as_deref(), now: home.now() }
}

/// When a run should be looked at again, if nothing that it depends on is seen to change.
fn next_look(standing: &Standing, tries: u32, now: DateTime<Utc>) -> Option<DateTime<Utc>> {
    let wait = match (standing.status, standing.code()?) {
        // These add nothing to the ledger, and trouble no service.
        (_, Code::Condition | Code::Locked | Code::Paused) => TimeDelta::zero(),
        (Status::Deferred, _) => back_off(tries),
        // The list of approvers may have changed.
        (Status::Waiting, _) => TimeDelta::minutes(5),
        (_, code) if code.ends_a_run() => return None,
        _ => TimeDelta::hours(1),
    };
    Some(now + wait)
}
