//! What is wrong with a job, or wants a person, from the states of its runs. It touches no disk and no clock.

mod alert;
mod job_file;
mod job_status;
mod planner_alerts;
mod run_alerts;
mod snapshot;

pub use alert::{Alert, JobState};
use chrono::{DateTime, TimeDelta, Utc};
use handoff_schemas::{Name, Problem, job::Job};
pub use job_file::{LAST_GOOD_JOB, RETIRED, job_file, last_good, monitored_jobs};
pub use job_status::{JobStatus, job_status, job_status_with};
use run_alerts::is_made_good;
pub use snapshot::Survey;

use crate::index::Index;

/// How long a slot or a run may be held up before that counts as trouble.
pub const PATIENCE: TimeDelta = TimeDelta::minutes(15);

/// A job's file, as it is today.
pub enum JobFile {
    Usable(Box<Job>),
    Broken(Problem),
    /// It is gone. If the job had a schedule and no other job has taken its place, that may be a mistake.
    Missing {
        is_missed: bool,
        /// It was renamed, and nothing has succeeded under the new name. So its failures still stand.
        awaits_success: bool,
    },
}

impl JobFile {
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
    pub file: &'a JobFile,
    pub index: &'a Index,
    pub survey: &'a Survey,
    /// When the schedule was first seen. A planner that has never seen it owes the slots after this.
    pub scheduled_since: DateTime<Utc>,
    /// When the last pause ended.
    pub resumed_at: DateTime<Utc>,
    pub now: DateTime<Utc>,
}

impl Health<'_> {
    pub fn troubles(&self) -> Vec<Alert> {
        let mut troubles = Vec::from_iter(self.of_file());
        troubles.extend(self.of_runs());
        troubles.extend(self.of_planner());
        troubles
    }

    /// The next time at which a trouble would begin or end with nothing else having changed.
    pub fn next_change(&self) -> Option<DateTime<Utc>> {
        self.run_deadlines().chain(self.planner_deadlines()).filter(|time| *time > self.now).min()
    }

    fn of_file(&self) -> Option<Alert> {
        match self.file {
            JobFile::Usable(_) => self.survey.schedule_state.unusable.as_ref().map(Alert::of_job_file),
            JobFile::Broken(problem) => Some(Alert::of_job_file(problem)),
            JobFile::Missing { is_missed, .. } => {
                let has_open_runs = self.survey.has(|state| !state.is_over());
                (*is_missed || has_open_runs).then(|| Alert::of_missing_job(self.name, has_open_runs))
            }
        }
    }

    fn is_paused(&self) -> bool {
        self.survey.pause.is_some()
    }

    /// A time that a wrong clock once showed, far ahead, must not put a deadline off until then.
    fn is_believable(&self, time: DateTime<Utc>) -> bool {
        time <= self.now + PATIENCE
    }
}
