//! `executor status`: how each job is doing, from the folders and the ledger as they are now.

use chrono::{DateTime, Utc};
use handoff_scheduler::folder_name;
use handoff_schemas::{Problem, RunId, result::Line};
use handoff_store::{Pause, Spent};
use serde::Serialize;

use crate::{
    Alert, JobFiles, JobState,
    health::{Health, Survey, job_file},
    index::Index,
    tick_state::{TickState, emergency_alert},
};

#[derive(Debug, Serialize)]
pub struct JobStatus {
    pub job: String,
    pub state: JobState,
    pub last_run: Option<RunId>,
    pub last_result: Option<Line>,
    pub last_published_slot: Option<DateTime<Utc>>,
    pub next_slot: Option<DateTime<Utc>>,
    pub paused: Option<Pause>,
    #[serde(rename = "troubles")]
    pub alerts: Vec<Alert>,
    pub missed_slots: u64,
    pub tokens: Spent,
}

impl JobStatus {
    /// For a job of which nothing can be told, because `what` cannot be read.
    pub fn unknown(job: &str, what: &str, problem: &Problem) -> Self {
        Self {
            job: job.to_owned(),
            state: JobState::Unknown,
            last_run: None,
            last_result: None,
            last_published_slot: None,
            next_slot: None,
            paused: None,
            alerts: vec![Alert::of_unseen(what, problem)],
            missed_slots: 0,
            tokens: Spent::default(),
        }
    }
}

pub fn job_status(host: &dyn JobFiles, name: &str) -> JobStatus {
    status_with(host, name, &mut Index::load(host, &folder_name(name)))
}

/// For a caller that keeps the job's index between calls.
pub fn status_with(host: &dyn JobFiles, name: &str, index: &mut Index) -> JobStatus {
    read(host, name, index).unwrap_or_else(|problem| JobStatus::unknown(name, "folders", &problem))
}

fn read(host: &dyn JobFiles, job_name: &str, index: &mut Index) -> Result<JobStatus, Problem> {
    let name = folder_name(job_name);
    let now = host.now();
    let file = job_file(host, job_name);
    let watch = TickState::load(host, &name)?;
    let survey = Survey::take(host, &name, &file, index, watch.open_runs())?;

    let schedule = file.usable().and_then(|job| job.schedule.as_ref());
    let scheduled_since = if watch.schedule == schedule.map(ToString::to_string) {
        watch.scheduled_since
    } else {
        host.job_edited_at(job_name).unwrap_or(now)
    };
    let health = Health {
        name: &name,
        file: &file,
        index,
        survey: &survey,
        scheduled_since,
        resumed_at: watch.resumed_at,
        now,
    };
    let mut troubles = health.troubles();
    troubles.extend(watch.notices.outbox.trouble());
    troubles.extend(emergency_alert(host, &name));
    let states =
        troubles.iter().map(|trouble| trouble.state).chain(survey.pause.iter().map(|_| JobState::Paused));

    let last_run = index.last_run(now);
    Ok(JobStatus {
        job: job_name.to_owned(),
        state: states.max().unwrap_or(JobState::Ok),
        last_run,
        last_result: last_run.and_then(|run| survey.runs.get(&run)).map(|seen| seen.line.clone()),
        last_published_slot: index.last_published(now).map(|run| run.slot.time()),
        next_slot: schedule
            .and_then(|schedule| schedule.next_after(now.max(survey.schedule_state.watermark()))),
        alerts: troubles,
        missed_slots: survey.schedule_state.missed_total,
        tokens: Spent::read(host.disk(), &host.runs().join(&*name))?,
        paused: survey.pause,
    })
}
