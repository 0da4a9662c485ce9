//! Gives each job that has work a process of its own, so that a crash or a hang stays with that job.
//!
//! systemd does not start a service that is still running. So for as long as one worker is busy, the
//! tick goes on looking for other jobs' work.

use std::{
    fs,
    path::Path,
    thread,
    time::{Duration, Instant, SystemTime},
};

use chrono::{DateTime, Utc};
use handoff_home::Home;
use handoff_schemas::{Problem, Status};

use crate::{TickReporter, workers::WorkerPool};

const LOOK_EVERY: Duration = Duration::from_secs(5);
/// However often it is woken, a tick looks no sooner.
const LOOK_GAP_MIN: Duration = Duration::from_secs(1);

pub struct Tick<'a> {
    pub home: &'a Path,
    pub now: Option<DateTime<Utc>>,
    /// How long to go on looking, even with nothing to do.
    pub linger: Duration,
    /// Passed on to the workers.
    pub is_verbose: bool,
    pub jobs: JobLister,
}

/// The one job that was named, or else all that a tick looks after.
pub type JobLister = fn(&Home, Option<&str>) -> Result<Vec<String>, Problem>;

/// `Some` if a job has work, with a text that changes when there is more.
pub type Due = Option<String>;

impl Tick<'_> {
    /// Does one job's `work` here, or else starts `tick JOB` of this same program for each job that is `due`.
    pub fn run(
        &self,
        job: Option<&str>,
        due: impl Fn(&Home, &str) -> Due,
        work: impl Fn(&Home, &str, &TickReporter<'_>) -> Result<(), Problem>,
        reporter: &TickReporter<'_>,
    ) -> Result<Status, Problem> {
        let home = self.open()?;
        let names = (self.jobs)(&home, job)?;
        match job {
            Some(job) => {
                if let Err(problem) = work(&home, job, reporter) {
                    reporter.failure(problem);
                }
            }
            None => self.supervise(home, names, due, reporter),
        }
        Ok(if reporter.has_failed() { Status::Failed } else { Status::Finished })
    }

    fn supervise(
        &self,
        mut home: Home,
        mut jobs: Vec<String>,
        due: impl Fn(&Home, &str) -> Due,
        reporter: &TickReporter<'_>,
    ) {
        let mut workers = WorkerPool::new(self, reporter);
        let begun = Instant::now();
        let is_over = |workers: &WorkerPool<'_>| !workers.is_busy() && begun.elapsed() >= self.linger;
        loop {
            let looked = Instant::now();
            let woken = last_wake(&home);
            workers.enqueue(jobs, |job| due(&home, job));
            let was_busy = workers.is_busy();
            let is_woken = || looked.elapsed() > LOOK_GAP_MIN && last_wake(&home) != woken;
            while !is_over(&workers) && looked.elapsed() < LOOK_EVERY && !is_woken() {
                let pause = if workers.is_busy() { workers.youngest_age() / 4 } else { LOOK_EVERY };
                thread::sleep(pause.clamp(Duration::from_millis(1), Duration::from_millis(100)));
                workers.poll();
            }
            if is_over(&workers) && !was_busy && last_wake(&home) == woken {
                return;
            }
            // The next tick will say what is wrong with an edit. This one still has workers to wait for.
            home = self.open().unwrap_or(home);
            jobs = (self.jobs)(&home, None).unwrap_or_default();
        }
    }

    fn open(&self) -> Result<Home, Problem> {
        Ok(Home::open(self.home)?.at(self.now))
    }
}

fn last_wake(home: &Home) -> Option<SystemTime> {
    fs::metadata(home.runs().wake_file()).and_then(|file| file.modified()).ok()
}
