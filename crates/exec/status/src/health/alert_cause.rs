//! What an alert is about. A job has one notification for each cause, however many ticks see it.

use std::fmt;

use handoff_schemas::{Code, Name, RunId};
use serde::{Serialize, Serializer};

const DEFERRED: &str = "deferred ";
const IN_DOUBT: &str = "in_doubt ";

/// Its `Display` is the `cause` in `status --json`, and the key by which ticks remember it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AlertCause {
    JobFile,
    Planning(Code),
    PlannerOverdue,
    MissedSlots,
    ClockSetBack,
    DeadInput(Name),
    GivenUp(RunId),
    Repair(RunId),
    ExecutorOverdue,
    Waiting(RunId),
    Expiring(RunId),
    Deferred(Code),
    InDoubt(RunId),
    RunStopped(Code),
    Published(RunId),
    /// Such as the `ledger`, or the job's `folders`.
    Unreadable(&'static str),
    /// A tick could not keep its own state.
    Tick,
    UndeliveredNotification,
}

impl AlertCause {
    /// Whether the cause with this stored key can vanish between two tries of a deferred run, and come back.
    pub(crate) fn may_return_on_retry(key: &str) -> bool {
        key.starts_with(DEFERRED) || key.starts_with(IN_DOUBT)
    }
}

impl fmt::Display for AlertCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::JobFile => f.write_str("job"),
            Self::Planning(code) => write!(f, "planning {code}"),
            Self::PlannerOverdue => f.write_str("overdue"),
            Self::MissedSlots => f.write_str("missed"),
            Self::ClockSetBack => f.write_str("clock"),
            Self::DeadInput(input) => write!(f, "input {input}"),
            Self::GivenUp(run) => write!(f, "given_up {run}"),
            Self::Repair(run) => write!(f, "repair {run}"),
            Self::ExecutorOverdue => f.write_str("executor"),
            Self::Waiting(run) => write!(f, "waiting {run}"),
            Self::Expiring(run) => write!(f, "expiring {run}"),
            Self::Deferred(code) => write!(f, "{DEFERRED}{code}"),
            Self::InDoubt(run) => write!(f, "{IN_DOUBT}{run}"),
            Self::RunStopped(code) => write!(f, "run {code}"),
            Self::Published(run) => write!(f, "published {run}"),
            Self::Unreadable(what) => f.write_str(what),
            Self::Tick => f.write_str("tick"),
            Self::UndeliveredNotification => f.write_str("notice"),
        }
    }
}

impl Serialize for AlertCause {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
