//! `planner plan` and `planner seal`: the first run of a slot, asked for by hand.

use std::{
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use chrono::Utc;
use handoff_home::Home;
use handoff_schemas::{Problem, RunId, Slot, job::Job};
use handoff_store::{JobRuns, Pause, SealedRun};
use handoff_sys::disk::RealDisk;

use crate::{
    attempt::{self, RunRequest},
    author::{Author, ManualAuthor, ModelAuthor, require_prompt},
    error::PlanError,
    memory::Memory,
    model_chain::ModelChain,
    slots::{closed_slots, newest_revision},
};

/// Asks the job's model. Returns the sealed run's folder.
pub fn plan(home: &Home, job: &str, slot: Option<Slot>) -> Result<PathBuf, Problem> {
    let job = home.job(job)?.plannable()?;
    require_prompt(&job)?;
    first_run(home, &job, slot, |slot| ModelAuthor::new(ModelChain::for_job(home, &job, slot)))
}

/// Seals a decision and artifacts that someone else wrote. Returns the sealed run's folder.
pub fn seal(home: &Home, job: &str, slot: Option<Slot>, from: &Path) -> Result<PathBuf, Problem> {
    let job = home.job(job)?.plannable()?;
    let author = ManualAuthor::from_folder(from)?;
    first_run(home, &job, slot, |_| author)
}

fn first_run<A: Author>(
    home: &Home,
    job: &Job,
    slot: Option<Slot>,
    author_for: impl FnOnce(Slot) -> A,
) -> Result<PathBuf, Problem> {
    Pause::require_none(&RealDisk, home.runs(), job)?;
    let runs = JobRuns::lock(&RealDisk, home.runs(), &job.name)?;
    let mut run = RunId::first(slot.unwrap_or_else(|| Slot::at(Utc::now())));
    require_open_slot(home, job, run.slot)?;
    while runs.holds(run)? {
        if slot.is_some() {
            return already_sealed(&runs, run);
        }
        // A manual run is named after its start, and another started in this same second.
        thread::sleep(Duration::from_millis(100));
        run = RunId::first(Slot::at(Utc::now()));
    }
    let memory = Memory::of(home, job, run)?;
    let request = RunRequest {
        home,
        job,
        run,
        memory: &memory,
        replaces: None,
        origin: None,
        rereads: false,
        is_tick: false,
    };
    attempt::make_run(request, &runs, &mut author_for(run.slot))
}

fn require_open_slot(home: &Home, job: &Job, slot: Slot) -> Result<(), Problem> {
    match closed_slots(home, job)?.remove(&slot) {
        None => Ok(()),
        Some(name) if name == job.name => Err(PlanError::SlotPruned { slot }.into()),
        Some(former_name) => Err(PlanError::SlotServedBeforeRename { slot, former_name }.into()),
    }
}

fn already_sealed(runs: &JobRuns<'_>, run: RunId) -> Result<PathBuf, Problem> {
    let folder = runs.path(newest_revision(runs, run)?);
    // A folder that was edited since must not be reported as sealed.
    SealedRun::open(&RealDisk, &folder)?;
    tracing::info!("this slot is already sealed, in {}", folder.display());
    Ok(folder)
}
