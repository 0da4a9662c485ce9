//! A status as the pages show it. Each has its own sign, so that none rests on colour alone.

use handoff_execution::review::Outlook;
use handoff_schemas::{
    Code, Status,
    result::{Line, StepStatus},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Badge {
    pub tone: &'static str,
    pub sign: char,
    pub words: &'static str,
}

impl Badge {
    pub const MISSED: Self = Self { tone: "quiet", sign: '○', words: "Missed" };

    pub fn of(status: Status, code: Option<Code>) -> Self {
        let (tone, sign, words) = match (status, code) {
            (Status::Published, _) => ("good", '✓', "Published"),
            (Status::Skipped, _) => ("quiet", '–', "Skipped"),
            (Status::Sealed, _) => ("ready", '→', "Ready"),
            (Status::Waiting, _) => ("waiting", '●', "Waiting"),
            (Status::InDoubt, _) => ("doubt", '?', "In doubt"),
            (Status::Deferred, _) => ("ready", '…', "Deferred"),
            (_, Some(Code::Rejected)) => ("bad", '×', "Rejected"),
            (_, Some(Code::Replaced)) => ("quiet", '↻', "Replaced"),
            (_, Some(Code::Expired | Code::Stale)) => ("quiet", '∅', "Too late"),
            (Status::Refused, _) => ("bad", '≠', "Refused"),
            _ => ("bad", '!', "Failed"),
        };
        Self { tone, sign, words }
    }

    pub fn of_effect(effect: &Outlook) -> Self {
        match effect.status {
            StepStatus::Published => Self::of(Status::Published, None),
            StepStatus::Failed => Self::of(Status::Failed, None),
            StepStatus::InDoubt => Self::of(Status::InDoubt, None),
            _ if !effect.is_ahead => Self::of(Status::Skipped, None),
            _ => {
                let tone = if effect.needs_care() { "waiting" } else { "ready" };
                Self { tone, sign: effect.sign(), words: "To be sent" }
            }
        }
    }

    pub fn of_line(line: &Line) -> Self {
        Self::of(line.status, line.error.as_ref().map(|problem| problem.code))
    }
}
