//! Jobs whose file is gone. One stays in sight until it is retired, since a file can be lost by mistake.

use handoff_scheduler::folder_name;
use handoff_schemas::{
    Name,
    job::{FILE_BYTES_MAX, Job},
};

use crate::{JobFiles, health::JobFile, index::Index, jobs_with_records, tick_state::file};

/// The job as it last could be read, so that a broken edit is still told to the right people.
pub const LAST_GOOD_JOB: &str = ".job.toml";
pub const RETIRED: &str = ".retired";

/// The job files, and then the jobs whose file is gone and that have not been retired.
pub fn watched_jobs(host: &dyn JobFiles) -> Vec<String> {
    let mut names = host.job_files();
    let present: std::collections::HashSet<_> = names.iter().map(|name| folder_name(name)).collect();
    // If `runs/` cannot be listed, each job that has a file says so.
    let others = jobs_with_records(host).unwrap_or_default().into_iter().filter(|job| !present.contains(job));
    let is_retired = |job: &Name| host.disk().exists(&file(host, job, RETIRED)).unwrap_or(false);
    names.extend(others.filter(|job| !is_retired(job)).map(|job| job.to_string()));
    names
}

pub fn job_file(host: &dyn JobFiles, name: &str) -> JobFile {
    match host.read_job(name) {
        Ok(job) => JobFile::Usable(job.into()),
        Err(problem) if host.has_job_file(name) => JobFile::Broken(problem),
        Err(_) => {
            let name = folder_name(name);
            let had_schedule = last_good(host, &name).is_some_and(|job| job.schedule.is_some());
            let mut jobs = host.job_files().into_iter().filter_map(|other| host.read_job(&other).ok());
            let renamed = jobs.find(|job| job.formerly.contains(&name));
            let awaits_success = renamed.as_ref().is_some_and(|job| !has_succeeded(host, &job.name));
            JobFile::Missing { is_missed: had_schedule && renamed.is_none(), awaits_success }
        }
    }
}

fn has_succeeded(host: &dyn JobFiles, job: &Name) -> bool {
    let mut index = Index::load(host, job);
    // That job's own status says if its folder cannot be read.
    index.refresh(host, job).is_ok()
        && (!index.successes().is_empty() || index.pruned().last_success.is_some())
}

/// `None` if no tick has read the job, or if today's `handoff.toml` no longer fits that version.
pub fn last_good(host: &dyn JobFiles, name: &Name) -> Option<Job> {
    let source = host.disk().read(&file(host, name, LAST_GOOD_JOB), FILE_BYTES_MAX).ok()?;
    Job::parse(name.clone(), LAST_GOOD_JOB, &source, host.shared()).ok()
}
