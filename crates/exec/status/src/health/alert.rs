//! An alert is one thing that is wrong with a job, or that needs a person. A job's state is its worst alert's.

use handoff_scheduler::PlanningFailure;
use handoff_schemas::{Code, Name, Problem, RunId, Status, job::Topic, result::Line};
use serde::Serialize;

use super::AlertCause;
use crate::Teaser;

/// From the least pressing to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    Ok,
    Waiting,
    Paused,
    Overdue,
    Unknown,
    Failing,
    InDoubt,
}

impl JobState {
    pub const ALL: [Self; 7] =
        [Self::Ok, Self::Waiting, Self::Paused, Self::Overdue, Self::Unknown, Self::Failing, Self::InDoubt];

    pub fn is_healthy(self) -> bool {
        self < Self::Overdue
    }
}

impl std::fmt::Display for JobState {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Alert {
    pub cause: AlertCause,
    pub topic: Topic,
    /// Whether the job is not working. Only an alarm is followed by a recovery.
    pub is_alarm: bool,
    /// The job's state is at least this bad while the alert lasts.
    pub state: JobState,
    /// Completes "JOB: …".
    pub headline: String,
    pub run: Option<RunId>,
    pub code: Option<Code>,
    pub message: String,
    pub hint: String,
    /// For a run that waits: what a reviewer is told first.
    #[serde(skip)]
    pub teaser: Option<Teaser>,
}

impl Alert {
    pub fn new(topic: Topic, cause: AlertCause, headline: &str, message: String, hint: &str) -> Self {
        let state = match topic {
            Topic::Published | Topic::Missed => JobState::Ok,
            Topic::Waiting => JobState::Waiting,
            Topic::Overdue => JobState::Overdue,
            Topic::Failed | Topic::Refused | Topic::Deferred => JobState::Failing,
            Topic::InDoubt => JobState::InDoubt,
        };
        Self {
            cause,
            topic,
            is_alarm: !state.is_healthy(),
            state,
            headline: headline.into(),
            run: None,
            code: None,
            message,
            hint: hint.into(),
            teaser: None,
        }
    }

    pub fn with_state(self, state: JobState) -> Self {
        Self { state, is_alarm: !state.is_healthy(), ..self }
    }

    pub fn of(topic: Topic, cause: AlertCause, headline: &str, problem: &Problem) -> Self {
        Self {
            code: Some(problem.code),
            ..Self::new(topic, cause, headline, problem.message.clone(), &problem.hint)
        }
    }

    pub fn of_job_file(problem: &Problem) -> Self {
        Self::of(Topic::Failed, AlertCause::JobFile, "its file cannot be used", problem)
    }

    pub fn of_missing_job(job: &Name, has_open_runs: bool) -> Self {
        let loss =
            if has_open_runs { "its open runs will not be sent" } else { "it will not be planned again" };
        let hint = format!(
            "put it back, or stop watching it with `executor retire {job}`. If the job was renamed, its new \
             file needs `formerly = \"{job}\"`, and its open runs need the old name until they are over"
        );
        let problem = Problem::new(Code::BadJob, format!("jobs/{job}.toml is gone, so {loss}"), hint);
        Self::of(Topic::Failed, AlertCause::JobFile, "its file is missing", &problem)
    }

    pub fn of_planning(job: &Name, failure: &PlanningFailure) -> Self {
        Self::of_attempt(&failure.to_problem(job))
    }

    pub fn of_attempt(problem: &Problem) -> Self {
        Self::of(Topic::Failed, AlertCause::Planning(problem.code), "planning failed", problem)
    }

    /// A run that failed or was refused.
    pub fn of_stop(run: RunId, problem: &Problem) -> Self {
        let (topic, headline) = match problem.code.status() {
            Status::Refused => (Topic::Refused, "a run was refused"),
            _ => (Topic::Failed, "a run failed"),
        };
        Self { run: Some(run), ..Self::of(topic, AlertCause::RunStopped(problem.code), headline, problem) }
    }

    pub fn of_publishing(run: RunId, url: Option<&str>) -> Self {
        let message = url.unwrap_or("its destination gave no address").to_owned();
        Self {
            run: Some(run),
            ..Self::new(Topic::Published, AlertCause::Published(run), "published", message, "")
        }
    }

    /// The job's state is unknown, because `what` cannot be read.
    pub fn of_unreadable(what: &'static str, problem: &Problem) -> Self {
        Self::of(
            Topic::Deferred,
            AlertCause::Unreadable(what),
            &format!("its {what} cannot be read"),
            problem,
        )
        .with_state(JobState::Unknown)
    }

    /// As the line that a ping or a tick's output carries.
    pub fn line(&self) -> Line {
        let code = self.code.unwrap_or(Code::Unavailable);
        Line::stopped(None, Problem::new(code, self.message.clone(), self.hint.clone()))
    }
}
