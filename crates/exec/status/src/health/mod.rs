//! A job's health: where alerts are made.
//!
//! A [`JobSnapshot`] reads the states of the job's runs. [`Health::alerts`] turns it into alerts, with no disk
//! and no clock. `status` and the pages show them, and a tick sends a notification when they change.

mod alert;
mod alert_cause;
mod job_file;
mod job_status;
mod planner_alerts;
mod run_alerts;
mod snapshot;

pub use alert::{Alert, JobState};
pub use alert_cause::AlertCause;
use chrono::{DateTime, TimeDelta, Utc};
use handoff_schemas::{Name, Problem, job::Job};
pub use job_file::{job_file, last_good_job, monitored_jobs};
pub use job_status::{JobStatus, job_status, job_status_with};
use run_alerts::has_later_success;
pub use snapshot::JobSnapshot;

use crate::index::Index;

/// How long a slot or a run may be held up before that raises an alert.
pub const GRACE_PERIOD: TimeDelta = TimeDelta::minutes(15);

/// A job's file, as it is today.
pub enum JobFileState {
    Usable(Box<Job>),
    Broken(Problem),
    /// It is gone. If the job had a schedule and no other job has taken its place, that may be a mistake.
    Missing {
        is_missed: bool,
        /// It was renamed, and nothing has succeeded under the new name. So its failures still stand.
        awaits_success: bool,
    },
}

impl JobFileState {
    pub fn usable(&self) -> Option<&Job> {
        match self {
            Self::Usable(job) => Some(job),
            Self::Broken(_) | Self::Missing { .. } => None,
        }
    }
}

/// All that is known of one job.
pub struct Health<'a> {
    pub name: &'a Name,
    pub file: &'a JobFileState,
    pub index: &'a Index,
    pub snapshot: &'a JobSnapshot,
    /// When the schedule was first seen. A planner that has never seen it owes the slots after this.
    pub scheduled_since: DateTime<Utc>,
    /// When the last pause ended.
    pub resumed_at: DateTime<Utc>,
    pub now: DateTime<Utc>,
}

impl Health<'_> {
    pub fn alerts(&self) -> Vec<Alert> {
        let mut alerts = Vec::from_iter(self.job_file_alert());
        alerts.extend(self.run_alerts());
        alerts.extend(self.planner_alerts());
        alerts
    }

    /// The next time at which an alert would begin or end with nothing else having changed.
    pub fn next_change(&self) -> Option<DateTime<Utc>> {
        self.run_deadlines().chain(self.planner_deadlines()).filter(|time| *time > self.now).min()
    }

    fn job_file_alert(&self) -> Option<Alert> {
        match self.file {
            JobFileState::Usable(_) => self.snapshot.schedule_state.unusable.as_ref().map(Alert::of_job_file),
            JobFileState::Broken(problem) => Some(Alert::of_job_file(problem)),
            JobFileState::Missing { is_missed, .. } => {
                let has_open_runs = self.snapshot.has(|state| !state.is_over());
                (*is_missed || has_open_runs).then(|| Alert::of_missing_job(self.name, has_open_runs))
            }
        }
    }

    fn is_paused(&self) -> bool {
        self.snapshot.pause.is_some()
    }

    /// If the clock once read 2037, a deadline that was counted from that reading must not be waited for.
    fn is_plausible(&self, time: DateTime<Utc>) -> bool {
        time <= self.now + GRACE_PERIOD
    }
}
