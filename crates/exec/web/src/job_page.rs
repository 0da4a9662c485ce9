//! One job's page: what is wrong, its schedule, a chart, and its whole history.

use std::time::Duration;

use askama::Template;
use axum::{http::StatusCode, response::Response};
use handoff_scheduler::folder_name;
use handoff_schemas::{
    Name, Problem,
    job::{Job, ReviewPolicy, Zone},
    text,
};
use handoff_status::{Alert, JobStatus, JobWorld};

use crate::{
    badge::{Badge, Outcome},
    chart::{Chart, Unit},
    chrome::Chrome,
    history::History,
    inbox::{last_attempt, link_of},
    page::{self, thousands},
    routes::Visit,
};

/// How long a page reads folders, while the server has not yet read them all.
const PATIENCE: Duration = Duration::from_millis(200);
const COMING_SLOTS: usize = 3;

#[derive(Template)]
#[template(path = "job.html")]
struct JobPage<'a> {
    chrome: &'a Chrome,
    name: &'a Name,
    status: JobStatus,
    /// `None` if its file cannot be used, which is among its alerts.
    job: Option<Job>,
    zone: Zone,
    attempt: Option<String>,
    chart: Chart,
    history: History<'a>,
    unread: usize,
}

pub(crate) fn show(visit: &Visit, world: &dyn JobWorld, name: &Name) -> Result<Option<Response>, Problem> {
    let file = world.has_job_file(name).then(|| name.to_string());
    let file = file.or_else(|| world.job_files().into_iter().find(|file| folder_name(file) == *name));
    if file.is_none() && !world.runs().job(name).is_dir() && !world.ledger_folder().job(name).is_dir() {
        return Ok(None);
    }
    let file = file.as_deref().unwrap_or(name);
    let job = world.read_job(file).ok();
    let zone = job.as_ref().map(|job| job.zone.clone()).unwrap_or_default();
    let cache = visit.site.caches.of(name);
    let (status, attempt) = cache.status(world, file, last_attempt);

    let catalog = cache.catalog(world, PATIENCE)?;
    let chart = Chart::of(catalog.entries(), &zone, world.now(), visit.form.trimmed("per").parse().ok());
    let (mut history, unread) = (History::of(catalog.entries(), &zone, &visit.form), catalog.unread());
    drop(catalog);
    history.look_at_open_runs(world, name);
    let page = JobPage { chrome: &visit.chrome, name, status, job, zone, attempt, chart, history, unread };
    Ok(Some(page::html(StatusCode::OK, &page)))
}

impl JobPage<'_> {
    /// `None` if this page has all that there is to say.
    fn link_of(&self, alert: &Alert) -> Option<String> {
        link_of(self.chrome, self.name, alert, self.attempt.as_deref())
    }

    fn coming_slots(&self) -> Vec<String> {
        let schedule = self.job.as_ref().and_then(|job| job.schedule.as_ref());
        let slots = std::iter::successors(self.status.next_slot, |slot| schedule?.next_after(*slot));
        slots.take(COMING_SLOTS).map(|slot| self.zone.describe(slot)).collect()
    }
}

fn review_in_words(job: &Job) -> String {
    let which = match job.review_policy {
        ReviewPolicy::None => return "None: runs go out by themselves".into(),
        ReviewPolicy::IfFlagged => "A flagged run",
        _ => "Every run",
    };
    let signed = if job.approvers.is_some() { "signed approval" } else { "approval" };
    format!("{which} needs {}", handoff_status::review::counted(job.approvals.into(), signed))
}
