//! A status as the pages show it. Each has its own sign, so that none rests on colour alone.

use handoff_schemas::{Status, result::StepStatus};
use handoff_status::{JobState, RunState, review::EffectView};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Badge {
    pub tone: &'static str,
    pub sign: char,
    pub words: &'static str,
}

impl Badge {
    pub const MISSED: Self = Self { tone: "quiet", sign: '○', words: "Missed" };

    pub const FAILED: Self = Self { tone: "bad", sign: '!', words: "Failed" };
    const UNKNOWN: Self = Self { tone: "doubt", sign: '¿', words: "Unknown" };

    pub fn of(state: RunState) -> Self {
        let (tone, sign, words) = match state {
            RunState::Published => ("good", '✓', "Published"),
            RunState::Skipped => ("quiet", '–', "Skipped"),
            RunState::Ready | RunState::Sending => ("ready", '→', "Ready"),
            RunState::Waiting => ("waiting", '●', "Waiting"),
            RunState::InDoubt => ("doubt", '?', "In doubt"),
            RunState::Paused | RunState::Deferred(_) | RunState::Settling(_) => ("ready", '…', "Deferred"),
            RunState::Rejected => ("bad", '×', "Rejected"),
            RunState::Replaced => ("quiet", '↻', "Replaced"),
            RunState::Overtaken | RunState::Outdated | RunState::Expired => ("quiet", '∅', "Too late"),
            RunState::Blocked(code) | RunState::LedgerFault(code) if code.status() != Status::Refused => {
                return Self::FAILED;
            }
            RunState::Blocked(_) | RunState::LedgerFault(_) | RunState::AlreadySent => {
                ("bad", '≠', "Refused")
            }
            RunState::Failed(_) | RunState::Unfinished => return Self::FAILED,
            RunState::Unknown(_) => return Self::UNKNOWN,
        };
        Self { tone, sign, words }
    }

    pub fn of_job(state: JobState) -> Self {
        match state {
            JobState::Ok => Self { tone: "good", sign: '✓', words: "OK" },
            JobState::Waiting => Self::of(RunState::Waiting),
            JobState::Paused => Self { tone: "waiting", sign: '‖', words: "Paused" },
            JobState::Overdue => Self { tone: "bad", sign: '○', words: "Overdue" },
            JobState::Unknown => Self::UNKNOWN,
            JobState::Failing => Self { words: "Failing", ..Self::FAILED },
            JobState::InDoubt => Self::of(RunState::InDoubt),
        }
    }

    pub fn of_effect(effect: &EffectView) -> Self {
        match effect.status {
            StepStatus::Published => Self::of(RunState::Published),
            StepStatus::Failed => Self::FAILED,
            StepStatus::InDoubt => Self::of(RunState::InDoubt),
            StepStatus::NotStarted | StepStatus::Deferred if !effect.is_ahead => Self::of(RunState::Skipped),
            StepStatus::NotStarted | StepStatus::Deferred => {
                let tone = if effect.needs_care() { "waiting" } else { "ready" };
                Self { tone, sign: effect.sign(), words: "To be sent" }
            }
        }
    }
}
