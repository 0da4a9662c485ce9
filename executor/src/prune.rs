//! `executor prune`.

use std::cell::Cell;

use handoff_cli::{Terminal, print_json};
use handoff_execution::RealWorld;
use handoff_home::Home;
use handoff_schemas::{Name, Status, job::Period, result::Line};

use crate::arguments::ClockOption;

#[derive(Debug, clap::Args)]
pub struct PruneOptions {
    /// Only this job
    job: Option<Name>,
    /// Such as 90d
    #[arg(long, value_name = "PERIOD")]
    older_than: Period,
    /// List what would be removed
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    clock: ClockOption,
}

pub fn prune(terminal: &Terminal, options: &PruneOptions) -> anyhow::Result<Status> {
    let home = Home::open(&terminal.home)?.at(options.clock.time());
    let names = home.named_jobs(options.job.as_deref())?;
    let world = RealWorld::new(&home);
    let removed = Cell::new(0);
    let report = |line: &Line| {
        removed.update(|count| count + 1);
        print_json(line);
    };
    let mut status = Status::Finished;
    let mut kept = 0;
    // A file whose name no job may have has no runs.
    for job in names.iter().filter_map(|name| name.parse().ok()) {
        let cutoff = home.now() - options.older_than.duration();
        match handoff_monitor::prune(&world, &job, cutoff, options.dry_run, &report) {
            Ok(count) => kept += count,
            Err(problem) => status = terminal.report(&Line::stopped(None, problem)),
        }
    }
    let verb = if options.dry_run { "would remove" } else { "removed" };
    let rest = format!("; kept {kept} that may still need something (`executor list --problems`)");
    tracing::info!("{verb} {} folder(s){}", removed.get(), if kept > 0 { &rest } else { "" });
    Ok(status)
}
