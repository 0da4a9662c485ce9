//! `executor status`, for a person.

use handoff_execution::RealWorld;
use handoff_home::Home;
use handoff_schemas::{Problem, Status, text};
use handoff_terminal::{print as say, print_json};
use handoff_watch::JobStatus;

pub fn of(home: &Home, only: Option<&str>) -> Result<Vec<JobStatus>, Problem> {
    let world = RealWorld::quiet(home);
    Ok(home.named_jobs(only)?.iter().map(|name| handoff_watch::status(&world, name)).collect())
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
    crate::show::table(&[heading].into_iter().chain(jobs.iter().map(row)).collect::<Vec<_>>());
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
