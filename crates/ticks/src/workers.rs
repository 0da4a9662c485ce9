//! Gives each job that has work a process of its own, so that a crash or a hang stays with that job.
//!
//! systemd does not start a service that is still running. So for as long as one worker is busy, the
//! tick goes on looking for other jobs' work.

use std::{
    collections::{HashMap, VecDeque},
    env, fs,
    path::Path,
    process::{self, Child, Command, Stdio},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant, SystemTime},
};

use chrono::{DateTime, Utc};
use handoff_home::Home;
use handoff_schemas::{Code, Problem, Status};
use handoff_store::WAKE_FILE;

use crate::News;

/// Workers that may start together. One that has run for `YOUNG` is taken to be waiting, and makes room.
const YOUNG_WORKERS_MAX: usize = 8;
const YOUNG: Duration = Duration::from_secs(1);
const WORKERS_MAX: usize = 256;
const LOOK_EVERY: Duration = Duration::from_secs(5);
/// A job whose state has not moved is not started again sooner.
const REST: Duration = Duration::from_secs(60);

pub struct Tick<'a> {
    pub home: &'a Path,
    pub now: Option<DateTime<Utc>>,
    /// How long to go on looking, even with nothing to do.
    pub linger: Duration,
}

/// `Some` if a job has work, with a text that changes when there is more.
pub type Due = Option<String>;

struct Worker {
    job: String,
    child: Child,
    started: Instant,
}

impl Tick<'_> {
    /// Does one job's `work` here, or else starts `tick JOB` of this same program for each job that is `due`.
    pub fn run(
        &self,
        job: Option<&str>,
        due: impl Fn(&Home, &str) -> Due,
        work: impl Fn(&Home, &str, &News<'_>) -> Result<(), Problem>,
        news: &News<'_>,
    ) -> Result<Status, Problem> {
        let home = self.open()?;
        let names = home.named_jobs(job)?;
        match job {
            Some(job) => work(&home, job, news).unwrap_or_else(|problem| news.failure(problem)),
            None => self.supervise(home, names, due, news),
        }
        Ok(if news.went_wrong() { Status::Failed } else { Status::Finished })
    }

    fn supervise(
        &self,
        mut home: Home,
        mut jobs: Vec<String>,
        due: impl Fn(&Home, &str) -> Due,
        news: &News<'_>,
    ) {
        let mut crew =
            Crew { tick: self, news, queue: VecDeque::new(), workers: Vec::new(), started: HashMap::new() };
        let begun = Instant::now();
        let is_over = |crew: &Crew<'_>| !crew.is_busy() && begun.elapsed() >= self.linger;
        loop {
            let (looked, woken) = (Instant::now(), last_wake(&home));
            crew.enlist(jobs, |job| due(&home, job));
            let was_busy = crew.is_busy();
            let is_woken = || looked.elapsed() > YOUNG && last_wake(&home) != woken;
            while !is_over(&crew) && looked.elapsed() < LOOK_EVERY && !is_woken() {
                let age = crew.workers.last().map_or(Duration::ZERO, |youngest| youngest.started.elapsed());
                let pause = if crew.is_busy() { age / 4 } else { LOOK_EVERY };
                thread::sleep(pause.clamp(Duration::from_millis(1), Duration::from_millis(100)));
                crew.turn();
            }
            if is_over(&crew) && !was_busy && last_wake(&home) == woken {
                return;
            }
            // The next tick will say what is wrong with an edit. This one still has workers to wait for.
            home = self.open().unwrap_or(home);
            jobs = home.job_names();
        }
    }

    fn open(&self) -> Result<Home, Problem> {
        Ok(Home::open(self.home)?.at(self.now))
    }
}

fn last_wake(home: &Home) -> Option<SystemTime> {
    fs::metadata(home.runs().join(WAKE_FILE)).and_then(|file| file.modified()).ok()
}

struct Crew<'a> {
    tick: &'a Tick<'a>,
    news: &'a News<'a>,
    queue: VecDeque<(String, String)>,
    /// Oldest first.
    workers: Vec<Worker>,
    started: HashMap<String, (String, Instant)>,
}

impl Crew<'_> {
    fn is_busy(&self) -> bool {
        !self.queue.is_empty() || !self.workers.is_empty()
    }

    fn enlist(&mut self, jobs: Vec<String>, due: impl Fn(&str) -> Due) {
        let idle = jobs.into_iter().filter(|job| self.workers.iter().all(|worker| worker.job != *job));
        let is_resting = |job: &str, state: &str| {
            self.started.get(job).is_some_and(|(then, at)| then == state && at.elapsed() < REST)
        };
        let with_work = idle.filter_map(|job| due(&job).map(|state| (job, state)));
        self.queue = with_work.filter(|(job, state)| !is_resting(job, state)).collect();
    }

    /// Collects the workers that have ended, and starts as many as there is room for.
    fn turn(&mut self) {
        self.workers.retain_mut(|worker| match worker.child.try_wait() {
            Ok(None) => true,
            Ok(Some(ending)) => {
                if !ending.success() {
                    self.news.note_wrong();
                }
                if ending.code().is_none() {
                    self.news
                        .remark(&format!("{}: its process was ended from outside ({ending})", worker.job));
                }
                false
            }
            Err(_) => false,
        });
        while self.workers.len() < WORKERS_MAX
            && self.workers.iter().filter(|worker| worker.started.elapsed() < YOUNG).count()
                < YOUNG_WORKERS_MAX
            && let Some((job, state)) = self.queue.pop_front()
        {
            self.started.insert(job.clone(), (state, Instant::now()));
            match self.command(&job).and_then(|mut command| command.spawn()) {
                Ok(child) => self.workers.push(Worker { job, child, started: Instant::now() }),
                Err(error) => self.news.failure(Problem::new(
                    Code::Unavailable,
                    format!("no process could be started for `{job}`: {error}"),
                    "the next tick tries again",
                )),
            }
        }
    }

    fn command(&self, job: &str) -> std::io::Result<Command> {
        let mut command = Command::new(env::current_exe()?);
        command.arg("tick").arg("--home").arg(self.tick.home).stdin(Stdio::null());
        command.args(self.tick.now.map(|now| format!("--now={}", now.to_rfc3339()))).args(["--", job]);
        Ok(command)
    }
}

/// Ends this worker, and the commands that it started, if `work` outlasts every time limit of its own.
pub fn within<T>(limit: Duration, work: impl FnOnce() -> T) -> T {
    let (_working, ended) = mpsc::channel::<()>();
    thread::spawn(move || {
        if ended.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
            handoff_process::kill_all();
            process::exit(1);
        }
    });
    work()
}
