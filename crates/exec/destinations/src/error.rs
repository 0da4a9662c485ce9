//! Something that went wrong, and is known to have had no effect.

use chrono::{DateTime, Utc};
use handoff_schemas::{Code, Problem, journal::Outcome};

use crate::api::RetryReason;

pub enum PreSendError {
    /// A later attempt may work.
    Retryable {
        problem: Problem,
        /// What the service's answer meant, if it answered.
        reason: Option<RetryReason>,
        /// From the destination's `Retry-After`.
        retry_at: Option<DateTime<Utc>>,
    },
    /// The same content would be refused again, so the step has failed.
    Permanent(Problem),
}

impl PreSendError {
    pub(crate) fn permanent(message: impl Into<String>, hint: &str) -> Self {
        Self::Permanent(Problem::new(Code::SendFailed, message, hint))
    }

    /// Says what the error is about, in front of its message.
    pub(crate) fn about(self, subject: impl std::fmt::Display) -> Self {
        match self {
            Self::Retryable { problem, reason, retry_at } => {
                Self::Retryable { problem: problem.about(subject), reason, retry_at }
            }
            Self::Permanent(problem) => Self::Permanent(problem.about(subject)),
        }
    }

    pub(crate) fn into_problem(self) -> Problem {
        let (Self::Retryable { problem, .. } | Self::Permanent(problem)) = self;
        problem
    }
}

/// A secret that is missing, or a service that is down, says nothing against the content.
impl From<Problem> for PreSendError {
    fn from(problem: Problem) -> Self {
        Self::Retryable { problem, reason: None, retry_at: None }
    }
}

impl From<PreSendError> for Outcome {
    fn from(error: PreSendError) -> Self {
        match error {
            PreSendError::Retryable { problem, retry_at, .. } => Self::NotSent { problem, retry_at },
            PreSendError::Permanent(problem) => Self::Failed { problem },
        }
    }
}
