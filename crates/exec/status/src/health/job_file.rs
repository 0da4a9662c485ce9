//! Reads a job's file. A job whose file is gone is monitored until it is retired, since the loss may be a mistake.

use handoff_scheduler::folder_name;
use handoff_schemas::{
    Name,
    job::{FILE_BYTES_MAX, Job},
};

use crate::{JobWorld, health::JobFileState, index::Index, jobs_with_records};

/// The job files, and then the jobs whose file is gone and that have not been retired.
pub fn monitored_jobs(world: &dyn JobWorld) -> Vec<String> {
    let mut names = world.job_files();
    let present: std::collections::HashSet<_> = names.iter().map(|name| folder_name(name)).collect();
    // If `runs/` cannot be listed, each job that has a file says so.
    let others =
        jobs_with_records(world).unwrap_or_default().into_iter().filter(|job| !present.contains(job));
    let is_retired =
        |job: &Name| world.disk().exists(&world.ledger_folder().job(job).retired_marker()).unwrap_or(false);
    names.extend(others.filter(|job| !is_retired(job)).map(|job| job.to_string()));
    names
}

pub fn job_file(world: &dyn JobWorld, name: &str) -> JobFileState {
    match world.read_job(name) {
        Ok(job) => JobFileState::Usable(job.into()),
        Err(problem) if world.has_job_file(name) => JobFileState::Broken(problem),
        Err(_) => {
            let name = folder_name(name);
            let had_schedule = last_good_job(world, &name).is_some_and(|job| job.schedule.is_some());
            let mut jobs = world.job_files().into_iter().filter_map(|other| world.read_job(&other).ok());
            let renamed = jobs.find(|job| job.formerly.contains(&name));
            let awaits_success = renamed.as_ref().is_some_and(|job| !has_succeeded(world, &job.name));
            JobFileState::Missing { is_missed: had_schedule && renamed.is_none(), awaits_success }
        }
    }
}

fn has_succeeded(world: &dyn JobWorld, job: &Name) -> bool {
    let mut index = Index::load(world, job);
    // That job's own status says if its folder cannot be read.
    index.refresh(world, job).is_ok()
        && (!index.successes().is_empty() || index.pruned().last_success.is_some())
}

/// The job as it last could be read, so that the alert about a broken edit reaches the right people.
///
/// `None` if no tick has read the job, or if today's `handoff.toml` no longer fits that version.
pub fn last_good_job(world: &dyn JobWorld, name: &Name) -> Option<Job> {
    let source =
        world.disk().read(&world.ledger_folder().job(name).last_good_job_file(), FILE_BYTES_MAX).ok()?;
    Job::parse(name.clone(), name, &source, world.shared()).ok()
}
