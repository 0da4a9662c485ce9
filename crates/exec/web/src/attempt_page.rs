//! The page of an attempt at planning that failed.

use std::path::Path;

use askama::Template;
use axum::{http::StatusCode, response::Response};
use handoff_scheduler::ScheduleState;
use handoff_schemas::{Problem, text, transcript::Role};
use handoff_status::{
    JobWorld, NextCommand,
    review::{self, AttemptDescription},
};

use crate::{
    chrome::Chrome,
    page,
    routes::{Visit, run_folder},
};

#[derive(Template)]
#[template(path = "attempt.html")]
struct AttemptPage<'a> {
    chrome: &'a Chrome,
    attempt: AttemptDescription,
    slot: String,
    failed_at: String,
    /// A later attempt has made the run.
    has_run: bool,
    retry_at: Option<String>,
    try_again: Option<NextCommand>,
}

pub(crate) fn show(visit: &Visit, world: &dyn JobWorld, folder: &Path) -> Result<Response, Problem> {
    let attempt = review::describe_attempt(world, folder)?;
    let (job, run) = (&attempt.failure.job, attempt.failure.run);
    // Why a job cannot be read is on its own page.
    let zone = world.read_job(job).map(|job| job.zone).unwrap_or_default();
    let failure = ScheduleState::load(world.disk(), &world.runs(), job)?.failure;
    let retry_at = failure
        .filter(|failure| failure.slot == run.slot.time() && !failure.is_over)
        .and_then(|it| it.retry_at);
    let page = AttemptPage {
        chrome: &visit.chrome,
        slot: zone.describe(run.slot.time()),
        failed_at: zone.describe(attempt.failure.at),
        has_run: run_folder(world, job, run).is_some(),
        retry_at: retry_at.map(|time| zone.describe(time)),
        try_again: run.previous().is_none().then(|| NextCommand::Plan(job.clone(), Some(run.slot))),
        attempt,
    };
    Ok(page::html(StatusCode::OK, &page))
}
