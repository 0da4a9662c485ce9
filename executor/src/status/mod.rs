//! `executor status`.

mod prometheus;

use std::path::{Path, PathBuf};

use handoff_cli::{Terminal, print, print_json};
use handoff_execution::RealWorld;
use handoff_home::Home;
use handoff_schemas::{Problem, Status, text};
use handoff_status::{JobStatus, JobWorld, job_status, monitored_jobs};

use crate::{arguments::ClockOption, table::print_table, tick::selected_jobs};

#[derive(Debug, clap::Args)]
pub struct StatusOptions {
    /// Only this job
    job: Option<String>,
    /// Print one line of JSON for each job
    #[arg(long)]
    pub json: bool,
    /// Print metrics for node_exporter's text file collector
    #[arg(long, conflicts_with = "json")]
    prometheus: bool,
    /// Replace this file with the metrics in one step, and exit 0 whatever they say
    #[arg(long, value_name = "FILE", requires = "prometheus")]
    out: Option<PathBuf>,
    #[command(flatten)]
    clock: ClockOption,
}

pub fn status(terminal: &Terminal, options: &StatusOptions) -> anyhow::Result<Status> {
    let jobs = match read_statuses(&terminal.home, options) {
        Ok(jobs) => jobs,
        Err(problem) => {
            // Metrics that were left as they are would go on saying that every job is healthy.
            if options.prometheus {
                let jobs = statuses_of_broken_home(&terminal.home, options.job.as_deref(), &problem);
                prometheus::output(&jobs, options.out.as_deref())?;
            }
            return Err(problem.into());
        }
    };
    if options.prometheus {
        prometheus::output(&jobs, options.out.as_deref())?;
    } else if options.json {
        jobs.iter().for_each(print_json);
    } else {
        print_summary(&jobs);
        jobs.iter().for_each(|job| print_alerts(job, terminal));
    }
    let is_healthy = jobs.iter().all(|job| job.state.is_healthy());
    Ok(if is_healthy || options.out.is_some() { Status::Finished } else { Status::Failed })
}

fn read_statuses(root: &Path, options: &StatusOptions) -> Result<Vec<JobStatus>, Problem> {
    let home = Home::open(root)?.at(options.clock.time());
    let world = RealWorld::new(&home);
    let only = options.job.as_deref();
    let mut jobs: Vec<_> = selected_jobs(&home, only)?.iter().map(|name| job_status(&world, name)).collect();
    // The next tick retires a job that is gone and has no alert.
    jobs.retain(|status| only.is_some() || !status.alerts.is_empty() || world.has_job_file(&status.job));
    Ok(jobs)
}

/// Each job that can still be named, as `unknown`. With none, one line stands for the home.
fn statuses_of_broken_home(root: &Path, only: Option<&str>, problem: &Problem) -> Vec<JobStatus> {
    let with_defaults = Home::with_shared_file(root, Vec::new());
    let mut names = with_defaults.map(|home| monitored_jobs(&RealWorld::new(&home))).unwrap_or_default();
    names.retain(|name| only.is_none_or(|only| only == name));
    if names.is_empty() {
        names.push(only.unwrap_or("home").to_owned());
    }
    names.iter().map(|name| JobStatus::unknown(name, "home", problem)).collect()
}

fn print_summary(jobs: &[JobStatus]) {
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
    print_table(&[heading].into_iter().chain(jobs.iter().map(row)).collect::<Vec<_>>());
}

fn print_alerts(job: &JobStatus, terminal: &Terminal) {
    let indented = |text: &str| text.replace('\n', "\n  ");
    if let Some(problem) = job.paused.as_ref().map(|pause| pause.problem()) {
        print(&format!("\n{}: {problem}\n  hint: {}", job.job, terminal.pasteable(&problem.hint)));
    }
    for alert in &job.alerts {
        let subject = alert.run.map_or_else(|| job.job.clone(), |run| format!("{}/{run}", job.job));
        let message = indented(&alert.message);
        let hint = indented(&terminal.pasteable(&alert.hint));
        print(&format!("\n{subject}: {}\n  {message}\n  hint: {hint}", alert.headline));
    }
}
