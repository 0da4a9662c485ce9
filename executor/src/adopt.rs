//! `executor adopt`.

use std::path::PathBuf;

use handoff_cli::Terminal;
use handoff_execution::RealWorld;
use handoff_home::Home;
use handoff_schemas::Status;

#[derive(Debug, clap::Args)]
pub struct AdoptOptions {
    /// A run's folder, or JOB/ID
    run: PathBuf,
}

pub fn adopt(terminal: &Terminal, options: &AdoptOptions) -> anyhow::Result<Status> {
    let home = Home::open(&terminal.home)?;
    let folder = home.find_run(&options.run)?;
    let line = handoff_execution::adopt(&RealWorld::new(&home), &folder);
    Ok(terminal.report(&line))
}
