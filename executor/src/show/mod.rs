//! `executor show`.

mod text;

use std::path::PathBuf;

use handoff_cli::{Terminal, print, print_json};
use handoff_execution::RealWorld;
use handoff_home::Home;
use handoff_schemas::{Status, result::Line};
use handoff_status::review;

#[derive(Debug, clap::Args)]
pub struct ShowOptions {
    /// A run's folder, or JOB/ID
    run: PathBuf,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub fn show(terminal: &Terminal, options: &ShowOptions) -> anyhow::Result<Status> {
    let home = Home::open(&terminal.home)?;
    let folder = home.find_run(&options.run)?;
    let description = match review::describe(&RealWorld::new(&home), &folder) {
        Ok(description) => description,
        // The line names the run, which `main` could not do.
        Err(problem) if options.json => return Ok(terminal.report(&Line::stopped(Some(&folder), problem))),
        Err(problem) => return Err(problem.into()),
    };
    if options.json {
        print_json(&description);
    } else {
        print(&text::render(&description, terminal));
    }
    Ok(Status::Finished)
}
