//! `executor`: parses its arguments, calls `handoff_execution`, prints, and picks the exit code.

mod arguments;
mod check;
mod data;
mod piped;
mod review;
mod show;
mod watch;

use std::{path::Path, process::ExitCode};

use arguments::{Arguments, Command, RunsCommand};
use handoff_execution::{RealWorld, Resolution};
use handoff_home::Home;
use handoff_schemas::{Code, Problem, Status, result::Line};
use handoff_terminal::{Terminal, exit_code};

fn main() -> ExitCode {
    let Arguments { command, terminal } = match handoff_terminal::parse() {
        Ok(arguments) => arguments,
        Err(code) => return code,
    };
    exit_code(match command {
        Command::Runs(command) => on_runs(command, &terminal),
        Command::Review(command) => vec![review::run(command, &terminal)],
        Command::Watch(command) => vec![watch::run(command, &terminal)],
        Command::Check(command) => vec![check::run(command, &terminal)],
        Command::Data(command) => vec![data::run(command, &terminal)],
    })
}

fn on_runs(command: RunsCommand, terminal: &Terminal) -> Vec<Status> {
    let prints_json =
        !matches!(command, RunsCommand::Verify { json: false, .. } | RunsCommand::List { json: false, .. });
    dispatch(command, terminal).unwrap_or_else(|problem| {
        vec![if prints_json {
            terminal.report(&Line::stopped(None, problem))
        } else {
            terminal.explain(&problem)
        }]
    })
}

fn dispatch(command: RunsCommand, terminal: &Terminal) -> Result<Vec<Status>, Problem> {
    let home = Home::open(&terminal.home)?;
    let world = RealWorld { home: &home, note: &|text| terminal.note(text) };
    let run_folder = |folder: &Path, dry_run| {
        if dry_run {
            show::dry_run(terminal, &handoff_execution::dry_run(&world, folder))
        } else {
            terminal.report(&handoff_watch::run_and_ping(&world, folder, &handoff_terminal::tell))
        }
    };
    let status = match command {
        RunsCommand::Run { run, dry_run } if run == Path::new("-") => {
            let statuses = piped::runs(std::io::stdin().lock(), &home).map(|piped| match piped {
                piped::Piped::Run(folder) => run_folder(&folder, dry_run),
                piped::Piped::Unreadable(problem) => terminal.report(&Line::stopped(None, problem)),
                piped::Piped::NotSealed(line) => {
                    handoff_terminal::print_json(&line);
                    line.status
                }
            });
            return Ok(statuses.collect());
        }
        RunsCommand::Run { run, dry_run } => run_folder(&home.find_run(&run)?, dry_run),
        RunsCommand::Verify { run, json } => {
            show::verified(terminal, &handoff_execution::verify(&world, &home.find_run(&run)?), json)
        }
        RunsCommand::List { job, problems, json } => {
            if let Some(job) = job.as_ref().filter(|job| !home.runs().join(&***job).exists()) {
                home.job(job)?;
            }
            let is_closed = |line: &Line| {
                matches!(line.status, Status::Published | Status::Skipped)
                    || line.error.as_ref().is_some_and(|problem| problem.code == Code::Replaced)
            };
            let runs = handoff_execution::list(&world, job.as_ref())?;
            show::list(terminal, runs.filter(|run| !problems || !is_closed(&run.line)), json);
            Status::Finished
        }
        RunsCommand::Resolve { run, step, done, url, .. } => {
            let resolution = if done { Resolution::Done { url } } else { Resolution::NotDone };
            terminal.report(&handoff_execution::resolve(&world, &home.find_run(&run)?, &step, resolution))
        }
        RunsCommand::Adopt { run } => {
            terminal.report(&handoff_execution::adopt(&world, &home.find_run(&run)?))
        }
    };
    Ok(vec![status])
}
