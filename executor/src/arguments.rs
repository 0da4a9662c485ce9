//! The executor's command line.

use std::path::PathBuf;

use clap::{ArgGroup, Parser, Subcommand};
use handoff_schemas::Name;
use handoff_terminal::Terminal;

const EXAMPLES: &str = "\
Examples:
  planner plan digest | executor run -
  executor run digest/2027-01-04T070000Z --dry-run
  executor status
  executor list --problems

Exit codes: 0 done, 1 failed, 2 wrong usage or job, 3 refused, 4 waiting, 5 in doubt, 75 try later.";

/// Acts on sealed run folders, once. It never calls a model.
#[derive(Debug, Parser)]
#[command(name = "executor", version, after_help = EXAMPLES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub terminal: Terminal,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    #[command(flatten)]
    Runs(RunsCommand),
    #[command(flatten)]
    Review(crate::review::Command),
    #[command(flatten)]
    Watch(crate::watch::Command),
    #[command(flatten)]
    Check(crate::check::Command),
    #[command(flatten)]
    Data(crate::data::Command),
}

#[derive(Debug, Subcommand)]
pub enum RunsCommand {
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
    },
    /// Take a folder's journal into a ledger that lacks it. Nothing is sent
    Adopt {
        /// A run's folder, or JOB/ID
        run: PathBuf,
    },
}
