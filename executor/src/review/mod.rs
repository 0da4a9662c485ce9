//! `executor show`, `approve`, `reject` and `serve`.

use handoff_schemas::Status;
use handoff_terminal::Terminal;

#[derive(Debug, clap::Subcommand)]
pub enum Command {}

pub fn run(command: Command, _: &Terminal) -> Status {
    match command {}
}
