//! A tick's worker processes: at most one for each job, and only a few starting at once.

use std::{
    collections::{HashMap, VecDeque},
    env,
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use handoff_schemas::{Code, Problem};

use crate::{Due, Tick, TickReporter};

/// Workers that may start together. One that has run for `YOUNG` is taken to be waiting, and makes room.
const YOUNG_WORKERS_MAX: usize = 8;
const YOUNG: Duration = Duration::from_secs(1);
const WORKERS_MAX: usize = 256;
/// A job whose state has not moved is not started again sooner.
const REST: Duration = Duration::from_secs(60);

struct Worker {
    job: String,
    child: Child,
    started: Instant,
}

pub(crate) struct WorkerPool<'a> {
    tick: &'a Tick<'a>,
    reporter: &'a TickReporter<'a>,
    /// Each job that waits for a worker, with the state that made it [`Due`].
    queue: VecDeque<(String, String)>,
    /// Oldest first.
    workers: Vec<Worker>,
    /// The state in which each job was last started, and when.
    started: HashMap<String, (String, Instant)>,
}

impl<'a> WorkerPool<'a> {
    pub fn new(tick: &'a Tick<'a>, reporter: &'a TickReporter<'a>) -> Self {
        Self { tick, reporter, queue: VecDeque::new(), workers: Vec::new(), started: HashMap::new() }
    }

    pub fn youngest_age(&self) -> Duration {
        self.workers.last().map_or(Duration::ZERO, |youngest| youngest.started.elapsed())
    }

    pub fn is_busy(&self) -> bool {
        !self.queue.is_empty() || !self.workers.is_empty()
    }

    pub fn enqueue(&mut self, jobs: Vec<String>, due: impl Fn(&str) -> Due) {
        let idle = jobs.into_iter().filter(|job| self.workers.iter().all(|worker| worker.job != *job));
        let is_resting = |job: &str, state: &str| {
            self.started.get(job).is_some_and(|(then, at)| then == state && at.elapsed() < REST)
        };
        let with_work = idle.filter_map(|job| {
            let Some(state) = due(&job) else {
                tracing::debug!("{job}: nothing is due");
                return None;
            };
            Some((job, state))
        });
        self.queue = with_work.filter(|(job, state)| !is_resting(job, state)).collect();
    }

    /// Collects the workers that have ended, and starts as many as there is room for.
    pub fn poll(&mut self) {
        self.workers.retain_mut(|worker| match worker.child.try_wait() {
            Ok(None) => true,
            Ok(Some(ending)) => {
                if !ending.success() {
                    self.reporter.mark_failed();
                }
                if ending.code().is_none() {
                    tracing::warn!("{}: its process was ended from outside ({ending})", worker.job);
                }
                false
            }
            // The child cannot be waited for, so there is nothing more to learn of it.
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
                Err(error) => self.reporter.failure(Problem::new(
                    Code::Unavailable,
                    format!("no process could be started for `{job}`: {error}"),
                    "the next tick tries again",
                )),
            }
        }
    }

    fn command(&self, job: &str) -> std::io::Result<Command> {
        // Once an upgrade has replaced this program, Linux adds these words to its path.
        let own = env::current_exe()?;
        let upgraded = own.to_str().and_then(|path| path.strip_suffix(" (deleted)"));
        let mut command = upgraded.map_or_else(|| Command::new(&own), Command::new);
        command.arg("tick").arg("--home").arg(self.tick.home).stdin(Stdio::null());
        if self.tick.is_verbose {
            command.arg("--verbose");
        }
        command.args(self.tick.now.map(|now| format!("--now={}", now.to_rfc3339()))).args(["--", job]);
        Ok(command)
    }
}
