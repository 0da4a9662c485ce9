//! `executor status`, for a person.

use std::path::Path;

use handoff_cli::{print as say, print_json};
use handoff_execution::RealWorld;
use handoff_home::Home;
use handoff_monitor::{Host, JobStatus};
use handoff_schemas::{Problem, Status, text};

/// The one job that was named, or else all, with those whose file is missing.
pub fn watched(home: &Home, only: Option<&str>) -> Result<Vec<String>, Problem> {
    let all = || handoff_monitor::watched_jobs(&RealWorld::new(home));
    match (only, home.named_jobs(only)) {
        (None, Ok(_)) => Ok(all()),
        (Some(name), Err(_)) if all().iter().any(|job| job == name) => Ok(vec![name.to_owned()]),
        (_, named) => named,
    }
}

pub fn of(home: &Home, only: Option<&str>) -> Result<Vec<JobStatus>, Problem> {
    let world = RealWorld::new(home);
    let mut jobs: Vec<_> =
        watched(home, only)?.iter().map(|name| handoff_monitor::status(&world, name)).collect();
    // The next tick retires a job that is gone and has left nothing behind.
    jobs.retain(|status| only.is_some() || !status.troubles.is_empty() || world.has_job_file(&status.job));
    Ok(jobs)
}

/// Each job that can still be named, as `unknown`. With none, one line stands for the home.
pub fn of_broken_home(root: &Path, only: Option<&str>, problem: &Problem) -> Vec<JobStatus> {
    let with_defaults = Home::with_shared_file(root, Vec::new());
    let mut names =
        with_defaults.map(|home| handoff_monitor::watched_jobs(&RealWorld::new(&home))).unwrap_or_default();
    names.retain(|name| only.is_none_or(|only| only == name));
    if names.is_empty() {
        names.push(only.unwrap_or("home").to_owned());
    }
    names.iter().map(|name| JobStatus::unknown(name, "home", problem)).collect()
}

pub fn print(jobs: &[JobStatus], as_json: bool, as_metrics: bool) -> Status {
    if as_json {
        jobs.iter().for_each(print_json);
    } else if as_metrics {
        say(super::prometheus::metrics(jobs).trim_end());
    } else {
        table(jobs);
        jobs.iter().for_each(troubles);
    }
    if jobs.iter().all(|job| job.state.is_healthy()) { Status::Finished } else { Status::Failed }
}

fn table(jobs: &[JobStatus]) {
    let or_dash = |cell: Option<String>| cell.unwrap_or_else(|| "-".into());
    let row = |job: &JobStatus| {
        [
            job.job.clone(),
            job.state.to_string(),
            or_dash(job.last_run.map(|run| run.to_string())),
            or_dash(job.last_result.as_ref().map(|line| line.status.to_string())),
            or_dash(job.next_slot.map(text::time)),
            job.tokens.total.to_string(),
        ]
    };
    let heading = ["JOB", "STATE", "LAST RUN", "RESULT", "NEXT SLOT", "TOKENS"].map(String::from);
    crate::table::print_table(&[heading].into_iter().chain(jobs.iter().map(row)).collect::<Vec<_>>());
}

fn troubles(job: &JobStatus) {
    let indented = |text: &str| text.replace('\n', "\n  ");
    if let Some(problem) = job.paused.as_ref().map(|pause| pause.problem()) {
        say(&format!("\n{}: {problem}\n  hint: {}", job.job, problem.hint));
    }
    for trouble in &job.troubles {
        let subject = trouble.run.map_or_else(|| job.job.clone(), |run| format!("{}/{run}", job.job));
        let (message, hint) = (indented(&trouble.message), indented(&trouble.hint));
        say(&format!("\n{subject}: {}\n  {message}\n  hint: {hint}", trouble.headline));
    }
}
