//! A status as the pages show it. Each has its own sign, so that none rests on colour alone.

use handoff_schemas::{Status, result::StepStatus};
use handoff_status::{
    JobState, RunState,
    catalog::{CatalogEntry, EntryKind},
    review::EffectView,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Badge {
    pub tone: &'static str,
    pub sign: char,
    pub words: &'static str,
}

impl Badge {
    pub const MISSED: Self = Self { tone: "quiet", sign: '○', words: "Missed" };

    pub const FAILED: Self = Self { tone: "bad", sign: '!', words: "Failed" };
    pub const PLANNING_FAILED: Self = Self { words: "Planning failed", ..Self::FAILED };
    pub const NOT_SENT: Self = Self { tone: "quiet", sign: '∅', words: "Not sent" };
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

/// The few kinds of ending that a job's history is filtered and counted by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    Published,
    Skipped,
    Open,
    Withdrawn,
    Failed,
}

impl Outcome {
    pub const ALL: [Self; 5] = [Self::Published, Self::Skipped, Self::Open, Self::Withdrawn, Self::Failed];

    /// `None` until its folder has been read.
    pub fn of(entry: &CatalogEntry) -> Option<Self> {
        Some(match (entry.kind, entry.state) {
            (EntryKind::FailedAttempt(_), _) => Self::Failed,
            (EntryKind::Run, None) => return None,
            (_, Some(RunState::Published)) => Self::Published,
            (_, Some(RunState::Skipped)) => Self::Skipped,
            (_, Some(state)) if state.is_failure() => Self::Failed,
            (EntryKind::Run, Some(state)) if !state.is_over() => Self::Open,
            _ => Self::Withdrawn,
        })
    }

    /// As it is in an address.
    pub fn name(self) -> &'static str {
        match self {
            Self::Published => "published",
            Self::Skipped => "skipped",
            Self::Open => "open",
            Self::Withdrawn => "withdrawn",
            Self::Failed => "failed",
        }
    }

    pub fn badge(self) -> Badge {
        match self {
            Self::Published => Badge::of(RunState::Published),
            Self::Skipped => Badge::of(RunState::Skipped),
            Self::Open => Badge { words: "Open", ..Badge::of(RunState::Waiting) },
            Self::Withdrawn => Badge { tone: "doubt", sign: '×', words: "Rejected or replaced" },
            Self::Failed => Badge::FAILED,
        }
    }
}

impl std::str::FromStr for Outcome {
    type Err = ();

    fn from_str(name: &str) -> Result<Self, ()> {
        Self::ALL.into_iter().find(|outcome| outcome.name() == name).ok_or(())
    }
}
