//! `executor`: parses its arguments, calls `handoff_execution`, prints, and picks the exit code.

mod arguments;
mod piped;
mod show;

use std::{path::Path, process::ExitCode};

use arguments::{Arguments, Command};
use handoff_execution::{RealWorld, Resolution};
use handoff_home::Home;
use handoff_schemas::{Code, Problem, Status, result::Line};
use handoff_terminal::{Terminal, exit_code};

fn main() -> ExitCode {
    let Arguments { command, terminal } = match handoff_terminal::parse() {
        Ok(arguments) => arguments,
        Err(code) => return code,
    };
    let prints_json =
        !matches!(command, Command::Verify { json: false, .. } | Command::List { json: false, .. });
    exit_code(dispatch(command, &terminal).unwrap_or_else(|problem| {
        vec![if prints_json {
            terminal.report(&Line::stopped(None, problem))
        } else {
            terminal.explain(&problem)
        }]
    }))
}

fn dispatch(command: Command, terminal: &Terminal) -> Result<Vec<Status>, Problem> {
    let home = Home::open(&terminal.home)?;
    let world = RealWorld { home: &home, note: &|text| terminal.note(text) };
    let run_folder = |folder: &Path, dry_run| {
        if dry_run {
            show::dry_run(terminal, &handoff_execution::dry_run(&world, folder))
        } else {
            terminal.report(&handoff_execution::run(&world, folder))
        }
    };
    let status = match command {
        Command::Run { run, dry_run } if run == Path::new("-") => {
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
        Command::Run { run, dry_run } => run_folder(&home.find_run(&run)?, dry_run),
        Command::Verify { run, json } => {
            show::verified(terminal, &handoff_execution::verify(&world, &home.find_run(&run)?), json)
        }
        Command::List { job, problems, json } => {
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
        Command::Resolve { run, step, done, url, .. } => {
            let resolution = if done { Resolution::Done { url } } else { Resolution::NotDone };
            terminal.report(&handoff_execution::resolve(&world, &home.find_run(&run)?, &step, resolution))
        }
        Command::Adopt { run } => terminal.report(&handoff_execution::adopt(&world, &home.find_run(&run)?)),
    };
    Ok(vec![status])
}
