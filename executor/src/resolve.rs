//! `executor resolve`: records an operator's answer for a step that is in doubt.

use std::path::{Path, PathBuf};

use clap::ArgGroup;
use handoff_cli::Terminal;
use handoff_execution::{LeasePolicy, RealWorld, Resolution};
use handoff_home::Home;
use handoff_schemas::{Name, RunId, Status};

#[derive(Debug, clap::Args)]
#[command(group = ArgGroup::new("answer").required(true))]
pub struct ResolveOptions {
    /// A run's folder, or JOB/ID
    run: PathBuf,
    /// The step, as the error names it
    #[arg(long, value_name = "ID")]
    step: String,
    /// It happened, and must never be sent again
    #[arg(long, group = "answer")]
    done: bool,
    /// It did not happen, so the next run may send it
    #[arg(long, group = "answer")]
    not_done: bool,
    /// Where it was published
    #[arg(long, conflicts_with = "not_done")]
    url: Option<String>,
    /// With a PostgreSQL ledger: the host that was sending has stopped, so do not wait for its lease
    #[arg(long)]
    sender_is_gone: bool,
}

pub fn resolve(terminal: &Terminal, options: &ResolveOptions) -> anyhow::Result<Status> {
    let ResolveOptions { run, step, .. } = options;
    let home = Home::open(&terminal.home)?;
    let world = RealWorld::new(&home);
    let resolution =
        if options.done { Resolution::Done { url: options.url.clone() } } else { Resolution::NotDone };
    let lease_policy = if options.sender_is_gone { LeasePolicy::Ignore } else { LeasePolicy::Wait };

    // The ledger can hold a doubt about a run whose folder is gone.
    if let Some((job, id)) = parse_job_and_id(run, &home) {
        let line = handoff_execution::resolve_lost(&world, &job, id, step, resolution.clone(), lease_policy)?;
        if let Some(line) = line {
            return Ok(terminal.report(&line));
        }
    }
    let folder = home.find_run(run)?;
    let line = handoff_execution::resolve(&world, &folder, step, resolution, lease_policy);
    Ok(terminal.report(&line))
}

/// Reads `JOB/ID`, or the path of that run's folder in the home.
fn parse_job_and_id(run: &Path, home: &Home) -> Option<(Name, RunId)> {
    let label = run.strip_prefix(home.runs()).unwrap_or(run).to_str()?;
    let (job, id) = label.trim_end_matches('/').split_once('/')?;
    let job = job.parse().ok()?;
    let id = id.parse().ok()?;
    Some((job, id))
}
