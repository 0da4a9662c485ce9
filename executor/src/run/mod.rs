//! `executor run`: sends one run, or each run that the planner names on stdin.

mod stdin;

use std::{
    io,
    path::{Path, PathBuf},
};

use handoff_cli::{Terminal, print_json, tell};
use handoff_execution::RealWorld;
use handoff_home::Home;
use handoff_monitor::ManualRun;
use handoff_schemas::{Status, result::Line};
use handoff_status::{DryRun, UnsentRequest};
use stdin::{PlannerLine, PlannerLines};

#[derive(Debug, clap::Args)]
pub struct RunOptions {
    /// A run's folder, JOB/ID, or - to read the planner's lines from stdin
    run: PathBuf,
    /// Show exactly what would be sent. Nothing is sent or written
    #[arg(long)]
    dry_run: bool,
}

pub fn run(terminal: &Terminal, options: &RunOptions) -> anyhow::Result<Vec<Status>> {
    let home = Home::open(&terminal.home)?;
    let world = RealWorld::new(&home);
    if options.run != Path::new("-") {
        let folder = home.find_run(&options.run)?;
        let status = run_folder(terminal, &world, &folder, options.dry_run);
        return Ok(vec![status]);
    }
    let mut statuses = Vec::new();
    for line in PlannerLines::new(io::stdin().lock()) {
        let status = match line {
            Ok(PlannerLine::Sealed(run)) => match home.find_run(&run) {
                Ok(folder) => run_folder(terminal, &world, &folder, options.dry_run),
                Err(problem) => terminal.report(&Line::stopped(None, problem)),
            },
            Ok(PlannerLine::Failed(line)) => {
                print_json(&line);
                line.status
            }
            Err(problem) => terminal.report(&Line::stopped(None, problem)),
        };
        statuses.push(status);
    }
    Ok(statuses)
}

fn run_folder(terminal: &Terminal, world: &RealWorld<'_>, folder: &Path, is_dry_run: bool) -> Status {
    if is_dry_run {
        let dry_run = handoff_status::dry_run(world, folder);
        print_dry_run(terminal, &dry_run);
        return dry_run.line.status;
    }
    let heartbeat = ManualRun::watch(world, folder);
    let line = handoff_execution::run(world, folder);
    heartbeat.ping_if_changed(&line);
    terminal.report(&line)
}

fn print_dry_run(terminal: &Terminal, dry_run: &DryRun) {
    for UnsentRequest { step, to, envelope } in &dry_run.would_send {
        tell(&format!("+ {step} would {} (destination `{to}`)", envelope.action));
        for field in &envelope.fields {
            tell(&format!("    {field}"));
        }
        for line in envelope.payload.lines() {
            tell(format!("  | {line}").trim_end());
        }
    }
    for (step, by) in &dry_run.held_back {
        tell(&format!("= {step} would be held back, since the slot {by} had that effect or may have"));
    }
    if let Some(problem) = &dry_run.line.error {
        terminal.explain(problem);
    } else {
        tracing::info!("This was a dry run: nothing was sent or written.");
    }
    print_json(dry_run);
}
