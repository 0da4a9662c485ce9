//! `executor`: parses its arguments, calls `handoff_execution`, prints, and picks the exit code.
//!
//! It is a library only so that the manual can be made from its [`command_line`].

mod arguments;
mod check;
mod data;
mod first_process;
mod ledger;
mod piped;
mod review;
mod runs;
mod show;
mod watch;

use std::process::ExitCode;

pub use arguments::command_line;
use arguments::{Arguments, Command};
use handoff_cli::exit_code;
use tracing::level_filters::LevelFilter;

pub fn main() -> ExitCode {
    if let Some(code) = first_process::hand_over() {
        return code;
    }
    let Arguments { command, terminal } = match handoff_cli::parse(command_line()) {
        Ok(arguments) => arguments,
        Err(code) => return code,
    };
    // Cron mails whatever a tick prints, so a tick prints no progress.
    let is_tick = matches!(command, Command::Watch(watch::Command::Tick { .. }));
    terminal.start_logging(if is_tick { LevelFilter::WARN } else { LevelFilter::INFO });
    exit_code(match command {
        Command::Runs(command) => runs::run(command, &terminal),
        Command::Review(command) => vec![review::run(command, &terminal)],
        Command::Watch(command) => vec![watch::run(command, &terminal)],
        Command::Check(command) => vec![check::run(command, &terminal)],
        Command::Ledger(command) => vec![ledger::run(command, &terminal)],
        Command::Data(command) => vec![data::run(command, &terminal)],
    })
}
