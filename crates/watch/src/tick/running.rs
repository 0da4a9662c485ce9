//! Which of a job's runs a tick runs, and when it comes back to each.

use std::collections::BTreeSet;

use chrono::{DateTime, TimeDelta, Utc};
use handoff_execution::{RealWorld, index::Stamp, listed};
use handoff_schemas::{
    Code, Problem, RunId, Status,
    job::{CatchUp, Job},
    result::Line,
};

use super::{Round, back_off};
use crate::{
    standing::{Standing, stored_line},
    watch::{Tracked, approvals_stamp, run_folder},
};

impl Round<'_> {
    pub(super) fn run_what_is_ready(&mut self, job: &Job) -> Result<(), Problem> {
        let mut open: Vec<_> = self.index.open().collect();
        let in_order = job.catch_up == CatchUp::All;
        // Otherwise only the newest is wanted, and once it has acted the others are stale.
        if !in_order {
            open.reverse();
        }
        let world = RealWorld::quiet(self.home);
        for run in open {
            self.look_at(&world, job, run);
            if in_order && self.watch.runs.get(&run).is_some_and(|t| t.standing.status == Status::Deferred) {
                break;
            }
        }
        self.index.refresh(self.home, self.name)?;

        let last_stop = self.index.last_stop();
        let kept: BTreeSet<_> = self.index.open().chain(last_stop).collect();
        self.watch.runs.retain(|run, _| kept.contains(run));
        // It may have failed under somebody's own `executor run`.
        if let Some(run) = last_stop
            && let Some(line) = stored_line(&run_folder(self.home, self.name, run))
        {
            self.track(job, run, &line, approvals_stamp(self.home, self.name, run));
        }
        Ok(())
    }

    fn look_at(&mut self, world: &RealWorld<'_>, job: &Job, run: RunId) {
        let (folder, approvals) =
            (run_folder(self.home, self.name, run), approvals_stamp(self.home, self.name, run));
        let known = self.watch.runs.get(&run).cloned();
        let is_retry_due = |known: &&Tracked| {
            known.standing.status == Status::Deferred
                && known.look_at.is_none_or(|time| time <= self.home.now())
        };
        if let Some(known) = known.as_ref().filter(|known| !is_retry_due(known)) {
            let line = listed(world, format!("{}/{run}", self.name)).line;
            if known.standing.agrees_with(&line) {
                let standing = Standing::new(job, run, &folder, &line, known.standing.since);
                let look_at = known.look_at.filter(|_| line.status == Status::Deferred);
                let look_at = look_at.or_else(|| next_look(&standing, known.tries, self.home.now()));
                self.watch.runs.insert(run, Tracked { standing, look_at, approvals, ..known.clone() });
                return;
            }
        }
        let line = handoff_execution::run(world, &folder);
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
