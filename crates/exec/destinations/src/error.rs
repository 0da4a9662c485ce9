//! Something that went wrong, and is known to have had no effect.

use chrono::{DateTime, Utc};
use handoff_schemas::{Problem, Status, journal::Outcome};

pub struct PreSendError {
    pub problem: Problem,
    /// From the destination's `Retry-After`.
    pub retry_at: Option<DateTime<Utc>>,
}

impl From<Problem> for PreSendError {
    fn from(problem: Problem) -> Self {
        Self { problem, retry_at: None }
    }
}

impl From<PreSendError> for Outcome {
    fn from(PreSendError { problem, retry_at }: PreSendError) -> Self {
        match problem.code.status() {
            Status::Failed => Self::Failed { problem },
            _ => Self::NotSent { problem, retry_at },
        }
    }
}
