//! The planner's command line.

use std::path::PathBuf;

use clap::{Parser, Subcommand};
use handoff_schemas::Slot;
use handoff_terminal::Terminal;

const EXAMPLES: &str = "\
Examples:
  planner init
  planner plan digest | executor run -
  planner seal digest --from draft/
  planner repair digest/2027-01-04T070000Z --note 'The release is 2.1, not 2.0.'

Exit codes: 0 sealed, 1 failed, 2 wrong usage or job, 3 refused, 75 try later.";

/// Asks a model for a plan and its artifacts, and seals them in a run folder. It never publishes.
#[derive(Debug, Parser)]
#[command(name = "planner", version, after_help = EXAMPLES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub terminal: Terminal,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Start a home with one short job
    Init,
    /// Lint jobs. Nothing is run and no model is called
    Check {
        /// By default, every job
        jobs: Vec<String>,
        /// Print one line of JSON for each job
        #[arg(long)]
        json: bool,
    },
    /// Gather the inputs, ask the model, check what it wrote, and seal the run
    Plan {
        /// The job's name: `digest` for jobs/digest.toml
        job: String,
        #[command(flatten)]
        when: When,
    },
    /// Check and seal work that was done without the job's model
    Seal {
        /// The job's name
        job: String,
        /// A folder with decision.json and, for each artifact, NAME.raw.md
        #[arg(long, value_name = "DIR")]
        from: PathBuf,
        #[command(flatten)]
        when: When,
    },
    /// Seal a new run that replaces an earlier one. Steps that are done stay done
    Repair {
        /// A run's folder, or JOB/ID
        run: PathBuf,
        /// Tell the model what to correct
        #[arg(long, value_name = "TEXT", group = "how")]
        note: Option<String>,
        /// Take the content from a folder, as `seal` does
        #[arg(long, value_name = "DIR", group = "how")]
        from: Option<PathBuf>,
        /// Keep the content, and seal it under today's job
        #[arg(long, group = "how")]
        keep: bool,
    },
    #[command(flatten)]
    Data(crate::data::Command),
}

#[derive(Debug, clap::Args)]
pub struct When {
    /// The slot to serve, in RFC 3339. By default, now. One that is already sealed is only reported
    #[arg(long, value_name = "TIME", value_parser = Slot::from_argument)]
    pub slot: Option<Slot>,
}
