//! `planner`: parses its arguments, calls `handoff_planning`, prints, and picks the exit code.
//!
//! It is a library only so that the manual can be made from its [`command_line`].

mod arguments;
mod check;
mod data;
mod init;
mod next;
mod units;

use std::{path::PathBuf, process::ExitCode, time::Duration};

pub use arguments::command_line;
use arguments::{Arguments, Command};
use handoff_cli::{Terminal, exit_code};
use handoff_home::Home;
use handoff_planning::{Planner, Repair};
use handoff_scheduler::{Tick, TickReporter};
use handoff_schemas::{Code, Problem, Slot, Status, result::Line};
use handoff_store::wake;
use handoff_sys::disk::RealDisk;
use tracing::level_filters::LevelFilter;

pub fn main() -> ExitCode {
    let Arguments { command, terminal } = match handoff_cli::parse(command_line()) {
        Ok(arguments) => arguments,
        Err(code) => return code,
    };
    // Cron mails whatever a tick prints, so a tick prints no progress.
    let is_tick = matches!(command, Command::Tick { .. });
    terminal.start_logging(if is_tick { LevelFilter::WARN } else { LevelFilter::INFO });
    let status = match command {
        Command::Init(options) => {
            init::init(&terminal, &options).unwrap_or_else(|problem| terminal.explain(&problem))
        }
        Command::Check { jobs, json } => check::check(&terminal, &jobs, json),
        Command::Plan { job, when } => make_run(&terminal, |planner| planner.plan(&job, when.slot)),
        Command::Seal { job, from, when } => {
            make_run(&terminal, |planner| planner.seal(&job, when.slot, &from))
        }
        Command::Repair { run, note, from, keep } => make_run(&terminal, |planner| {
            let how = match &from {
                Some(folder) => Repair::From(folder),
                None if keep => Repair::Keep,
                None => Repair::ByModel { note: note.as_deref() },
            };
            planner.repair(&planner.home.find_run(&run)?, how)
        }),
        Command::Tick { job, now } => tick(&terminal, job.as_deref(), now),
        Command::Next { job, after, count, json } => {
            next::next(&terminal, &job, after.map(Slot::time), count, json)
                .unwrap_or_else(|problem| terminal.explain(&problem))
        }
        Command::Units(options) => {
            units::units(&terminal, &options).unwrap_or_else(|problem| terminal.explain(&problem))
        }
        Command::Data(command) => data::run(command, &terminal),
    };
    exit_code([status])
}

fn make_run(terminal: &Terminal, make: impl FnOnce(&Planner<'_>) -> Result<PathBuf, Problem>) -> Status {
    stop_cleanly_on_signals();
    let sealed = Home::open(&terminal.home)
        .and_then(|home| make(&Planner { home: &home }).inspect(|_| wake(&RealDisk, &home.runs())));
    terminal.report(
        &sealed
            .map_or_else(|problem| Line::stopped(None, problem), |folder| Line::new(&folder, Status::Sealed)),
    )
}

fn tick(terminal: &Terminal, job: Option<&str>, now: Option<Slot>) -> Status {
    stop_cleanly_on_signals();
    let print_line = |line: &Line| {
        terminal.report(line);
    };
    let tick = Tick {
        home: &terminal.home,
        now: now.map(Slot::time),
        linger: Duration::ZERO,
        jobs: Home::named_jobs,
    };
    let plan = |home: &Home, job: &str, reporter: &TickReporter<'_>| Planner { home }.tick(job, reporter);
    tick.run(job, handoff_planning::due, plan, &TickReporter::new(&print_line, &handoff_cli::tell))
        .unwrap_or_else(|problem| terminal.report(&Line::stopped(None, problem)))
}

/// A draft needs no tidying, but our commands would outlive us, and a pipeline would hear nothing.
fn stop_cleanly_on_signals() {
    // If this fails, a signal still ends the planner, only less politely.
    let _ = ctrlc::set_handler(|| {
        let _sole_voice = (std::io::stdout().lock(), std::io::stderr().lock());
        handoff_sys::process::kill_all();
        let problem = Problem::new(Code::Interrupted, "planning was interrupted", "run the command again");
        handoff_cli::tell(&format!("error[{}]: {problem}", problem.code));
        handoff_cli::print_json(&Line::stopped(None, problem));
        std::process::exit(Status::Failed.exit_code().into());
    });
}
