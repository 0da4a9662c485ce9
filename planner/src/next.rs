//! `planner next`: a job's coming slots.

use chrono::{DateTime, Utc};
use handoff_cli::{Terminal, print, print_json};
use handoff_home::Home;
use handoff_schemas::{Status, text};
use serde_json::json;

use crate::error::UsageError;

pub fn next(
    terminal: &Terminal,
    name: &str,
    after: Option<DateTime<Utc>>,
    count: u32,
    as_json: bool,
) -> anyhow::Result<Status> {
    let home = Home::open(&terminal.home)?;
    let job = home.job(name)?;
    let schedule = job.schedule.as_ref().ok_or_else(|| {
        let message = format!("{} has no `schedule`", home.job_path(name).display());
        UsageError::new(message, r#"add one, such as schedule = "0 8 * * MON""#)
    })?;
    for slot in schedule.slots_after(after.unwrap_or(home.now())).take(count as usize) {
        if as_json {
            print_json(&json!({ "slot": text::time(slot), "local": job.zone.describe(slot) }));
        } else {
            print(&text::time(slot));
        }
    }
    Ok(Status::Finished)
}
