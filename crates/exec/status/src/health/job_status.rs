//! `executor status`: how each job is doing, from the folders and the ledger as they are now.

use chrono::{DateTime, Utc};
use handoff_scheduler::folder_name;
use handoff_schemas::{Problem, RunId, result::Line};
use handoff_store::{Pause, Spent};
use serde::Serialize;

use crate::{
    Alert, JobState, JobWorld,
    health::{Health, JobSnapshot, job_file},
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
    /// For a job whose state is unknown, because `what` cannot be read.
    pub fn unknown(job: &str, what: &'static str, problem: &Problem) -> Self {
        Self {
            job: job.to_owned(),
            state: JobState::Unknown,
            last_run: None,
            last_result: None,
            last_published_slot: None,
            next_slot: None,
            paused: None,
            alerts: vec![Alert::of_unreadable(what, problem)],
            missed_slots: 0,
            tokens: Spent::default(),
        }
    }
}

pub fn job_status(world: &dyn JobWorld, name: &str) -> JobStatus {
    job_status_with(world, name, &mut Index::load(world, &folder_name(name)))
}

/// For a caller that keeps the job's index between calls.
pub fn job_status_with(world: &dyn JobWorld, name: &str, index: &mut Index) -> JobStatus {
    read(world, name, index).unwrap_or_else(|problem| JobStatus::unknown(name, "folders", &problem))
}

fn read(world: &dyn JobWorld, job_name: &str, index: &mut Index) -> Result<JobStatus, Problem> {
    let name = folder_name(job_name);
    let now = world.now();
    let file = job_file(world, job_name);
    let tick_state = TickState::load(world, &name)?;
    let snapshot = JobSnapshot::read(world, &name, &file, index, tick_state.open_runs())?;

    let schedule = file.usable().and_then(|job| job.schedule.as_ref());
    let scheduled_since = if tick_state.schedule == schedule.map(ToString::to_string) {
        tick_state.scheduled_since
    } else {
        world.job_edited_at(job_name).unwrap_or(now)
    };
    let health = Health {
        name: &name,
        file: &file,
        index,
        snapshot: &snapshot,
        scheduled_since,
        resumed_at: tick_state.resumed_at,
        now,
    };
    let mut alerts = health.alerts();
    alerts.extend(tick_state.notifications.outbox.undelivered_alert());
    alerts.extend(emergency_alert(world, &name));
    let states =
        alerts.iter().map(|alert| alert.state).chain(snapshot.pause.iter().map(|_| JobState::Paused));

    let last_run = index.last_run(now);
    Ok(JobStatus {
        job: job_name.to_owned(),
        state: states.max().unwrap_or(JobState::Ok),
        last_run,
        last_result: last_run
            .and_then(|run| snapshot.runs.get(&run))
            .map(|observation| observation.line.clone()),
        last_published_slot: index.last_published(now).map(|run| run.slot.time()),
        next_slot: schedule
            .and_then(|schedule| schedule.next_after(now.max(snapshot.schedule_state.watermark()))),
        alerts,
        missed_slots: snapshot.schedule_state.missed_total,
        tokens: Spent::read(world.disk(), &world.runs().job(&name))?,
        paused: snapshot.pause,
    })
}
