//! `executor retire`.

use handoff_cli::{Terminal, tell};
use handoff_execution::RealWorld;
use handoff_home::Home;
use handoff_schemas::{Name, Status};

#[derive(Debug, clap::Args)]
pub struct RetireOptions {
    /// The name that the job had
    job: Name,
}

pub fn retire(terminal: &Terminal, RetireOptions { job }: &RetireOptions) -> anyhow::Result<Status> {
    let home = Home::open(&terminal.home)?;
    let undelivered = handoff_monitor::retire(&RealWorld::new(&home), job)?;
    for text in undelivered {
        tell(&format!("this alert was never delivered: {text}\n"));
    }
    tracing::info!("`{job}` is retired. It is watched again if its file comes back");
    Ok(terminal.report_finished())
}
