//! `executor tick`, `status`, `pause`, `unpause`, `prune` and `retire`.

mod pausing;
mod prometheus;
mod status;

use std::{path::PathBuf, time::Duration};

use handoff_cli::{Terminal, print_json, tell};
use handoff_execution::RealWorld;
use handoff_home::Home;
use handoff_scheduler::{Tick, TickReporter};
use handoff_schemas::{Name, Problem, Slot, Status, job::Period, result::Line};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Run what is ready, try again what was deferred, and send notices. It prints only what changed
    Tick {
        /// Only this job
        job: Option<String>,
        #[command(flatten)]
        clock: Clock,
        /// Go on watching for this long, so that a run starts as soon as it is sealed
        #[arg(long, value_name = "PERIOD", conflicts_with = "job")]
        linger: Option<Period>,
    },
    /// Show each job's last result, next slot, trouble and tokens. Exits 1 if one is overdue, unknown, failing or in doubt
    Status {
        /// Only this job
        job: Option<String>,
        /// Print one line of JSON for each job
        #[arg(long)]
        json: bool,
        /// Print metrics for node_exporter's text file collector
        #[arg(long, conflicts_with = "json")]
        prometheus: bool,
        /// Replace this file with the metrics in one step, and exit 0 whatever they say
        #[arg(long, value_name = "FILE", requires = "prometheus")]
        out: Option<PathBuf>,
        #[command(flatten)]
        clock: Clock,
    },
    /// Stop planning and sending until `unpause`. A step that is being sent is finished
    Pause {
        /// By default, every job
        job: Option<Name>,
        /// Shown to whoever meets the pause
        #[arg(long, value_name = "TEXT")]
        reason: String,
    },
    /// End a pause. The job's `catch_up` says what becomes of the slots that passed
    Unpause {
        /// By default, the pause of every job. One job's own pause stays
        job: Option<Name>,
    },
    /// Remove the folders of finished runs. Their slots stay closed, and the ledger is kept
    Prune {
        /// Only this job
        job: Option<Name>,
        /// Such as 90d
        #[arg(long, value_name = "PERIOD")]
        older_than: Period,
        /// List what would be removed
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        clock: Clock,
    },
    /// Stop watching a job whose file you have removed. Its runs and its ledger are kept
    Retire {
        /// The name that the job had
        job: Name,
    },
}

#[derive(Debug, clap::Args)]
pub struct Clock {
    /// Act as if it were this time, in RFC 3339. For trying things out in a copy of a home
    #[arg(long, value_name = "TIME", value_parser = Slot::from_argument)]
    now: Option<Slot>,
}

pub fn run(command: Command, terminal: &Terminal) -> Status {
    let open = |clock: &Clock| Ok(Home::open(&terminal.home)?.at(clock.now.map(Slot::time)));
    let done = match &command {
        Command::Tick { job, clock, linger } => {
            let linger = linger.map_or(Duration::ZERO, Period::duration);
            tick(
                terminal,
                job.as_deref(),
                &Tick { home: &terminal.home, now: clock.now.map(Slot::time), linger, jobs: status::watched },
            )
        }
        Command::Status { job, json, prometheus, out, clock } => {
            let jobs = open(clock).and_then(|home| status::of(&home, job.as_deref()));
            let shown = match (jobs, out) {
                (Ok(jobs), Some(file)) => prometheus::write(&jobs, file),
                (Ok(jobs), None) => Ok(status::print(&jobs, *json, *prometheus)),
                // Metrics that were left as they are would go on saying that all is well.
                (Err(problem), Some(file)) => {
                    let jobs = status::of_broken_home(&terminal.home, job.as_deref(), &problem);
                    prometheus::write(&jobs, file).and(Err(problem))
                }
                (Err(problem), None) => {
                    if *prometheus {
                        status::print(
                            &status::of_broken_home(&terminal.home, job.as_deref(), &problem),
                            false,
                            true,
                        );
                    }
                    Err(problem)
                }
            };
            match shown {
                Err(problem) if !json => Ok(terminal.explain(&problem)),
                shown => shown,
            }
        }
        Command::Pause { job, reason } => pausing::pause(terminal, job.as_ref(), reason),
        Command::Unpause { job } => pausing::unpause(terminal, job.as_ref()),
        Command::Retire { job } => Home::open(&terminal.home).and_then(|home| {
            for notice in handoff_monitor::retire(&RealWorld::new(&home), job)? {
                tell(&format!("this notice was never delivered: {notice}\n"));
            }
            tracing::info!("`{job}` is retired. It is watched again if its file comes back");
            Ok(pausing::finished(terminal))
        }),
        Command::Prune { job, older_than, dry_run, clock } => {
            open(clock).and_then(|home| prune(terminal, &home, job.as_ref(), *older_than, *dry_run))
        }
    };
    done.unwrap_or_else(|problem| terminal.report(&Line::stopped(None, problem)))
}

fn tick(terminal: &Terminal, job: Option<&str>, tick: &Tick<'_>) -> Result<Status, Problem> {
    let print_line = |line: &Line| {
        terminal.report(line);
    };
    let due = |home: &Home, name: &str| handoff_monitor::due(&RealWorld::new(home), name);
    let work = |home: &Home, name: &str, reporter: &TickReporter<'_>| {
        handoff_monitor::tick(&RealWorld::new(home), name, reporter)
    };
    let ticked = tick.run(job, due, work, &TickReporter::new(&print_line, &tell));
    // With a job named, the error may only be a mistyped name.
    if let (Err(problem), None) = (&ticked, job) {
        handoff_monitor::tell_of_broken_home(tick.home, tick.now, problem, &tell);
    }
    ticked
}

fn prune(
    terminal: &Terminal,
    home: &Home,
    only: Option<&Name>,
    age: Period,
    is_dry_run: bool,
) -> Result<Status, Problem> {
    let names = home.named_jobs(only.map(|job| &**job))?;
    let (mut worst, removed, mut kept) = (Status::Finished, std::cell::Cell::new(0), 0);
    let report = |line: &Line| {
        removed.update(|count| count + 1);
        print_json(line);
    };
    let world = RealWorld::new(home);
    for job in names.iter().filter_map(|name| name.parse().ok()) {
        match handoff_monitor::prune(&world, &job, home.now() - age.duration(), is_dry_run, &report) {
            Ok(count) => kept += count,
            Err(problem) => worst = terminal.report(&Line::stopped(None, problem)),
        }
    }
    let verb = if is_dry_run { "would remove" } else { "removed" };
    let rest = format!("; kept {kept} that may still need something (`executor list --problems`)");
    tracing::info!("{verb} {} folder(s){}", removed.get(), if kept > 0 { &rest } else { "" });
    Ok(worst)
}
