//! `planner repair`: a new run that replaces a sealed one.

mod replaced_run;

use std::path::{Path, PathBuf};

use handoff_home::Home;
use handoff_schemas::Problem;
use handoff_store::{JobRuns, SealedRun};
use handoff_sys::disk::RealDisk;
pub(crate) use replaced_run::ReplacedRun;

use crate::{
    attempt::{self, RunRequest},
    author::{Author, ManualAuthor, ModelAuthor, require_prompt},
    error::PlanError,
    memory::Memory,
    model_chain::ModelChain,
    slots::newest_revision,
};

/// Who makes a repair.
pub enum Repair<'a> {
    ByModel {
        note: Option<&'a str>,
    },
    From(&'a Path),
    /// The same content, under the current job file.
    Keep,
}

/// Makes the run that replaces the one in `folder`. Returns the new run's folder.
pub fn repair(home: &Home, folder: &Path, how: Repair<'_>) -> Result<PathBuf, Problem> {
    let sealed = SealedRun::open(&RealDisk, folder)?;
    let job = home.job(&sealed.plan().job)?;
    // A repair must keep the parameters of a finished step, even those that were dropped.
    let job = if job.steps == sealed.plan().constraints.steps { job } else { job.plannable()? };
    let runs = JobRuns::lock(&RealDisk, home.runs(), &job.name)?;

    let newest = newest_revision(&runs, sealed.plan().run)?;
    if newest != sealed.plan().run {
        return Err(PlanError::AlreadyRepaired { job: job.name.clone(), newest }.into());
    }
    let run = newest.next().ok_or(PlanError::TooManyRepairs)?;

    let replaced = ReplacedRun::read(sealed, &runs, home, &job)?;
    let mut author: Box<dyn Author> = match how {
        Repair::ByModel { note } => {
            require_prompt(&job)?;
            Box::new(ModelAuthor::repairing(ModelChain::for_job(home, &job, run.slot), &replaced, note))
        }
        Repair::From(folder) => Box::new(ManualAuthor::from_folder(folder)?),
        Repair::Keep => Box::new(ManualAuthor::from_run(&replaced.run, &job)),
    };
    let memory = Memory::of(home, &job, run)?;
    let request =
        RunRequest { home, job: &job, run, memory: &memory, replaces: Some(&replaced), is_tick: false };
    attempt::make_run(request, &runs, &mut *author)
}
