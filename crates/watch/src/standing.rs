//! Where a run that is not done stands, and since when.

use std::path::Path;

use chrono::{DateTime, TimeDelta, Utc};
use handoff_disk::RealDisk;
use handoff_schemas::{
    Code, Problem, RunId, Status,
    job::Job,
    plan::{PLAN_FILE, Plan},
    result::Line,
};
use serde::{Deserialize, Serialize};

const WARNING_MAX: TimeDelta = TimeDelta::days(1);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    pub run: RunId,
    pub status: Status,
    pub problem: Option<Problem>,
    pub since: DateTime<Utc>,
    pub title: Option<String>,
    pub expires_at: DateTime<Utc>,
    /// When a reviewer who has not answered is reminded.
    pub warn_at: DateTime<Utc>,
}

impl Standing {
    pub fn new(job: &Job, run: RunId, folder: &Path, line: &Line, since: DateTime<Utc>) -> Self {
        let plan = plan_in(folder);
        let (created_at, expires_at) =
            plan.as_ref().map_or((since, since), |plan| (plan.created_at, plan.expiry_under(job)));
        Self {
            run,
            status: line.status,
            problem: line.error.clone(),
            since,
            title: plan
                .and_then(|plan| plan.decision.content.into_values().find_map(|content| content.title)),
            expires_at,
            warn_at: expires_at - ((expires_at - created_at) / 4).min(WARNING_MAX),
        }
    }

    pub fn code(&self) -> Option<Code> {
        self.problem.as_ref().map(|problem| problem.code)
    }

    pub fn agrees_with(&self, line: &Line) -> bool {
        (self.status, self.code()) == (line.status, line.error.as_ref().map(|problem| problem.code))
    }
}

/// Unverified, and used only for times and titles.
pub fn plan_in(folder: &Path) -> Option<Plan> {
    Plan::read(&handoff_store::read_report(&RealDisk, folder, PLAN_FILE).ok()??).ok()
}

/// The line that a run's stored result amounts to.
pub fn stored_line(folder: &Path) -> Option<Line> {
    let result = handoff_store::stored_result(&RealDisk, folder).ok()??;
    Some(Line { url: result.url, error: result.error, ..Line::new(folder, result.status) })
}
