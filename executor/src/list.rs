//! `executor list`.

use handoff_cli::{Terminal, print_json};
use handoff_execution::RealWorld;
use handoff_home::Home;
use handoff_schemas::{Name, Status, text};
use handoff_status::{Listed, RunState};

use crate::table::print_table;

#[derive(Debug, clap::Args)]
pub struct ListOptions {
    /// Only this job
    job: Option<Name>,
    /// Only runs that are neither published, skipped nor replaced
    #[arg(long)]
    problems: bool,
    /// Print one line of JSON for each run
    #[arg(long)]
    pub json: bool,
}

pub fn list(terminal: &Terminal, options: &ListOptions) -> anyhow::Result<Status> {
    let home = Home::open(&terminal.home)?;
    let world = RealWorld::new(&home);
    if let Some(job) = &options.job
        && !handoff_status::jobs_with_records(&world)?.contains(job)
    {
        // A mistyped name must be an error, and not an empty list.
        home.job(job)?;
    }
    let runs = handoff_status::list(&world, options.job.as_ref(), options.problems)?;
    if options.json {
        for run in runs {
            print_json(&run);
        }
        return Ok(Status::Finished);
    }
    let rows: Vec<_> = runs.map(row).collect();
    print_table(&rows);
    if rows.is_empty() {
        tracing::info!("no runs to show");
    }
    Ok(Status::Finished)
}

fn row(run: Listed) -> [String; 3] {
    let status = match run.line.error.map(|problem| problem.code.to_string()) {
        Some(code) if matches!(run.state, RunState::Unknown(_)) => format!("unknown ({code})"),
        Some(code) if code != run.line.status.to_string() => format!("{} ({code})", run.line.status),
        _ => run.line.status.to_string(),
    };
    let title = run.title.map(|title| text::quote(&title));
    let details: Vec<_> = title.into_iter().chain(run.line.url).collect();
    [run.id, status, details.join("  ")]
}
