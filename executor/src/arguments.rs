//! The executor's command line.

use clap::{CommandFactory, Parser, Subcommand};
use handoff_cli::{Terminal, with_examples};

const EXAMPLES: &str = "\
Examples:
  planner plan digest | executor run -
  executor run digest/2027-01-04T070000Z --dry-run
  executor status
  executor list --problems

Exit codes: 0 done, 1 failed, 2 wrong usage or job, 3 refused, 4 waiting, 5 in doubt, 75 try later.";

pub fn command_line() -> clap::Command {
    with_examples(Arguments::command(), include_str!("examples.txt"))
}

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
    Runs(crate::runs::Command),
    #[command(flatten)]
    Review(crate::review::Command),
    #[command(flatten)]
    Watch(crate::watch::Command),
    #[command(flatten)]
    Check(crate::check::Command),
    /// Set up a PostgreSQL ledger, or move a ledger into or out of one
    #[command(subcommand)]
    Ledger(crate::ledger::Command),
    #[command(flatten)]
    Data(crate::data::Command),
}
