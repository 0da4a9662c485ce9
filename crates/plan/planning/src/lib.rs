//! Turns a job into a sealed run. Nothing here can reach a destination.
//!
//! Every run is made the same way, whoever its author is: inputs, then the decision, then `plan.json`
//! on disk, then each artifact against that plan, then the executor's own checks, then the seal.

mod attempt;
mod by_hand;
mod by_model;
pub mod data;
mod engine_seat;
mod gathering;
mod guided;
mod inputs;
mod memory;
mod prompt;
mod repair;
mod reply;
mod tick;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use attempt::{Attempt, Author};
use by_hand::ByHand;
use by_model::ByModel;
use chrono::Utc;
use handoff_home::Home;
use handoff_schemas::{Code, Name, Problem, RunId, Slot, job::Job};
use handoff_store::{JobRuns, Pause, RunHistory, SealedRun};
use handoff_sys::disk::RealDisk;
use memory::Memory;
use repair::Earlier;
pub use tick::due;

pub struct Planner<'a> {
    pub home: &'a Home,
}

/// Who makes a repair.
pub enum Repair<'a> {
    ByModel {
        note: Option<&'a str>,
    },
    From(&'a Path),
    /// The same content, under today's job.
    Keep,
}

impl Planner<'_> {
    /// Asks the job's model. Returns the sealed run's folder.
    pub fn plan(&self, job: &str, slot: Option<Slot>) -> Result<PathBuf, Problem> {
        let job = self.home.job(job)?.plannable()?;
        by_model::require_prompt(&job)?;
        self.first_run(&job, slot, &mut ByModel::new(self, &job, None))
    }

    /// Seals a decision and artifacts that someone else wrote.
    pub fn seal(&self, job: &str, slot: Option<Slot>, from: &Path) -> Result<PathBuf, Problem> {
        self.first_run(&self.home.job(job)?.plannable()?, slot, &mut ByHand::from_folder(from)?)
    }

    /// Makes the run that replaces the one in `folder`.
    pub fn repair(&self, folder: &Path, how: Repair<'_>) -> Result<PathBuf, Problem> {
        let replaced = SealedRun::open(&RealDisk, folder)?;
        let job = self.home.job(&replaced.plan().job)?;
        // A repair must keep the parameters of a finished step, even those that were dropped.
        let job = if job.steps == replaced.plan().constraints.steps { job } else { job.plannable()? };
        let runs = JobRuns::lock(&RealDisk, &self.home.runs(), &job.name)?;
        let (id, newest) = (replaced.plan().run, newest_revision(&runs, replaced.plan().run)?);
        if newest != id {
            let hint = format!("run that one, or repair it: `planner repair {}/{newest}`", job.name);
            return Err(Problem::new(
                Code::Replaced,
                format!("this run has already been repaired, by {newest}"),
                hint,
            ));
        }
        let next = id.next().ok_or_else(|| {
            Problem::new(Code::Usage, "this slot has had all the repairs that it may", "plan a new slot")
        })?;
        let earlier = Earlier::read(replaced, &runs, self.home, &job)?;
        let mut author: Box<dyn Author> = match how {
            Repair::ByModel { note } => {
                by_model::require_prompt(&job)?;
                Box::new(ByModel::new(self, &job, Some((&earlier, note))))
            }
            Repair::From(folder) => Box::new(ByHand::from_folder(folder)?),
            Repair::Keep => Box::new(ByHand::from_run(&earlier.run, &job)),
        };
        let memory = Memory::of(self.home, &job, next)?;
        Attempt::start(self, &job, &runs, next, &memory)?.make(&mut *author, Some(&earlier))
    }

    fn first_run(&self, job: &Job, slot: Option<Slot>, author: &mut dyn Author) -> Result<PathBuf, Problem> {
        Pause::require_none(&RealDisk, &self.home.runs(), job)?;
        let runs = JobRuns::lock(&RealDisk, &self.home.runs(), &job.name)?;
        let mut id = RunId::first(slot.unwrap_or_else(|| Slot::at(Utc::now())));
        if let Some(name) = self.closed_slots(job)?.get(&id.slot) {
            let how = if *name == job.name { "which was pruned".into() } else { format!("as `{name}`") };
            let message = format!("the slot {} has had its run, {how}", id.slot.to_rfc3339());
            return Err(Problem::new(Code::Stale, message, "a slot is served once; plan a new one"));
        }
        while runs.holds(id)? {
            if slot.is_some() {
                let folder = runs.path(newest_revision(&runs, id)?);
                SealedRun::open(&RealDisk, &folder)?;
                tracing::info!("this slot is already sealed, in {}", folder.display());
                return Ok(folder);
            }
            // A manual run is named after its start, and another started in this same second.
            thread::sleep(Duration::from_millis(100));
            id = RunId::first(Slot::at(Utc::now()));
        }
        let memory = Memory::of(self.home, job, id)?;
        Attempt::start(self, job, &runs, id, &memory)?.make(author, None)
    }

    /// The slots that have had a run which is not in the job's folder, each with the job's name at the time.
    fn closed_slots(&self, job: &Job) -> Result<BTreeMap<Slot, Name>, Problem> {
        let mut closed = BTreeMap::new();
        for name in job.names() {
            let past = RunHistory::of(&RealDisk, &self.home.runs(), name, self.home.now());
            let mut slots = past.pruned_slots()?;
            if *name != job.name {
                slots.extend(past.runs()?.iter().map(|run| run.slot));
            }
            closed.extend(slots.into_iter().map(|slot| (slot, name.clone())));
        }
        Ok(closed)
    }
}

fn newest_revision(runs: &JobRuns<'_>, mut id: RunId) -> Result<RunId, Problem> {
    while let Some(next) = id.next()
        && runs.holds(next)?
    {
        id = next;
    }
    Ok(id)
}
