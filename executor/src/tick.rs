//! `executor tick`.

use std::time::Duration;

use handoff_cli::Terminal;
use handoff_execution::RealWorld;
use handoff_home::Home;
use handoff_scheduler::{Tick, TickReporter};
use handoff_schemas::{Problem, Status, job::Period, result::Line};

use crate::arguments::ClockOption;

#[derive(Debug, clap::Args)]
pub struct TickOptions {
    /// Only this job
    job: Option<String>,
    #[command(flatten)]
    clock: ClockOption,
    /// Go on watching for this long, so that a run starts as soon as it is sealed
    #[arg(long, value_name = "PERIOD", conflicts_with = "job")]
    linger: Option<Period>,
}

pub fn tick(terminal: &Terminal, options: &TickOptions) -> anyhow::Result<Status> {
    let tick = Tick {
        home: &terminal.home,
        now: options.clock.time(),
        linger: options.linger.map_or(Duration::ZERO, Period::duration),
        is_verbose: terminal.verbose,
        jobs: selected_jobs,
    };
    let print_line = |line: &Line| {
        terminal.report(line);
    };
    let due = |home: &Home, name: &str| handoff_monitor::due(&RealWorld::new(home), name);
    let work = |home: &Home, name: &str, reporter: &TickReporter<'_>| {
        handoff_monitor::tick(&RealWorld::new(home), name, reporter)
    };
    let result = tick.run(options.job.as_deref(), due, work, &TickReporter::new(&print_line));
    // With a job named, the error may only be a mistyped name.
    if options.job.is_none()
        && let Err(problem) = &result
    {
        handoff_monitor::notify_of_broken_home(tick.home, tick.now, problem);
    }
    Ok(result?)
}

/// The one job that was named, or else all, with those whose file is missing.
pub fn selected_jobs(home: &Home, only: Option<&str>) -> Result<Vec<String>, Problem> {
    let all = || handoff_status::monitored_jobs(&RealWorld::new(home));
    match (only, home.named_jobs(only)) {
        (None, Ok(_)) => Ok(all()),
        (Some(name), Err(_)) if all().iter().any(|job| job == name) => Ok(vec![name.to_owned()]),
        (_, named) => named,
    }
}
