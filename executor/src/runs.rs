//! `executor run`, `verify`, `list`, `resolve` and `adopt`.

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Subcommand};
use handoff_cli::Terminal;
use handoff_execution::{LeasePolicy, RealWorld, Resolution};
use handoff_home::Home;
use handoff_schemas::{Name, Problem, RunId, Status, result::Line};

use crate::{piped, show};

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Verify a run, act on it and write its result. Run it again to resume
    Run {
        /// A run's folder, JOB/ID, or - to read the planner's lines from stdin
        run: PathBuf,
        /// Show exactly what would be sent. Nothing is sent or written
        #[arg(long)]
        dry_run: bool,
    },
    /// Check a run's seal, its plan against today's job, and its artifacts
    Verify {
        /// A run's folder, or JOB/ID
        run: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// List runs, and where each stands
    List {
        /// Only this job
        job: Option<Name>,
        /// Only runs that are neither published, skipped nor replaced
        #[arg(long)]
        problems: bool,
        /// Print one line of JSON for each run
        #[arg(long)]
        json: bool,
    },
    /// Say whether a step in doubt happened. Nothing is sent
    #[command(group = ArgGroup::new("answer").required(true))]
    Resolve {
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
    },
    /// Take a folder's journal into a ledger that lacks it. Nothing is sent
    Adopt {
        /// A run's folder, or JOB/ID
        run: PathBuf,
    },
}

pub fn run(command: Command, terminal: &Terminal) -> Vec<Status> {
    let prints_json =
        !matches!(command, Command::Verify { json: false, .. } | Command::List { json: false, .. });
    dispatch(command, terminal).unwrap_or_else(|problem| {
        vec![if prints_json {
            terminal.report(&Line::stopped(None, problem))
        } else {
            terminal.explain(&problem)
        }]
    })
}

fn dispatch(command: Command, terminal: &Terminal) -> Result<Vec<Status>, Problem> {
    let home = Home::open(&terminal.home)?;
    let world = RealWorld::new(&home);
    let run_folder = |folder: &Path, dry_run| {
        if dry_run {
            show::dry_run(terminal, &handoff_status::dry_run(&world, folder))
        } else {
            terminal.report(&handoff_monitor::run_and_ping(&world, folder, &handoff_cli::tell))
        }
    };
    let status = match command {
        Command::Run { run, dry_run } if run == Path::new("-") => {
            let statuses = piped::runs(std::io::stdin().lock(), &home).map(|piped| match piped {
                piped::Piped::Run(folder) => run_folder(&folder, dry_run),
                piped::Piped::Unreadable(problem) => terminal.report(&Line::stopped(None, problem)),
                piped::Piped::NotSealed(line) => {
                    handoff_cli::print_json(&line);
                    line.status
                }
            });
            return Ok(statuses.collect());
        }
        Command::Run { run, dry_run } => run_folder(&home.find_run(&run)?, dry_run),
        Command::Verify { run, json } => {
            show::verified(terminal, &handoff_status::verify(&world, &home.find_run(&run)?), json)
        }
        Command::List { job, problems, json } => {
            if let Some(job) = &job
                && !handoff_status::jobs_with_records(&world)?.contains(job)
            {
                home.job(job)?;
            }
            show::list(handoff_status::list(&world, job.as_ref(), problems)?, json);
            Status::Finished
        }
        Command::Resolve { run, step, done, url, sender_is_gone, .. } => {
            let resolution = if done { Resolution::Done { url } } else { Resolution::NotDone };
            let lease_policy = if sender_is_gone { LeasePolicy::Ignore } else { LeasePolicy::Wait };
            if let Some((job, id)) = label(&run, &home)
                && let Some(line) = handoff_execution::resolve_lost(
                    &world,
                    &job,
                    id,
                    &step,
                    resolution.clone(),
                    lease_policy,
                )?
            {
                return Ok(vec![terminal.report(&line)]);
            }
            let folder = home.find_run(&run)?;
            terminal.report(&handoff_execution::resolve(&world, &folder, &step, resolution, lease_policy))
        }
        Command::Adopt { run } => terminal.report(&handoff_execution::adopt(&world, &home.find_run(&run)?)),
    };
    Ok(vec![status])
}

/// The job and the run of `JOB/ID`, or of that run's place in the home.
fn label(run: &Path, home: &Home) -> Option<(Name, RunId)> {
    let label = run.strip_prefix(home.runs()).unwrap_or(run).to_str()?;
    let (job, id) = label.trim_end_matches('/').split_once('/')?;
    job.parse().ok().zip(id.parse().ok())
}
