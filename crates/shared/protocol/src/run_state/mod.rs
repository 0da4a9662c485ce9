//! Where a run stands. Every reader matches on this, with no catch-all arm.

mod from_evidence;

pub use from_evidence::{Evidence, is_current, may_repeat_unasked, run_state};
use handoff_schemas::{Code, Status, result::RunResult};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    /// Nothing stands in its way but its turn.
    Ready,
    /// An executor is sending one of its steps now.
    Sending,
    Waiting,
    Paused,
    /// It was deferred, and a tick tries again.
    Deferred(Code),
    /// A step may have happened, and a tick can find out.
    Settling(Code),
    /// A step may have happened, and it needs a person.
    InDoubt,
    /// It cannot go until its folder or its job is fixed.
    Blocked(Code),
    /// Its slot's ledger is damaged, or knows less than its folder.
    LedgerFault(Code),
    /// It had begun when a newer slot acted. Only a person's `executor run` finishes it.
    Unfinished,
    /// The ledger or the job cannot be read.
    Unknown(Code),

    Published,
    Skipped,
    Failed(Code),
    /// A newer slot acted before it began.
    Overtaken,
    /// A pinned input, or a file that an edit starts from, has changed. A stored `stale` is read as this, the graver of the two.
    Outdated,
    Expired,
    AlreadySent,
    Rejected,
    Replaced,
}

impl RunState {
    /// The state of a run that has just stopped with this code.
    pub fn stopped_by(code: Code) -> Self {
        use Code::*;
        match code {
            Waiting => Self::Waiting,
            InDoubt => Self::InDoubt,
            Paused => Self::Paused,
            Locked | Condition | RateLimited | Unavailable | Auth => Self::Deferred(code),
            LedgerBehind | LedgerDamaged => Self::LedgerFault(code),
            Unfinished => Self::Unfinished,
            Stale => Self::Outdated,
            Expired => Self::Expired,
            AlreadySent => Self::AlreadySent,
            Rejected => Self::Rejected,
            Replaced => Self::Replaced,
            SendFailed | UnexpectedResult => Self::Failed(code),
            Unsealed | Tampered | NewerFormat | ViolatesPlan | JobChanged | Usage | BadJob | Other(_) => {
                Self::Blocked(code)
            }
            // The planner's and the data commands' codes.
            InputFailed | ModelFailed | InvalidReply | CheckFailed | GaveUp | TokenLimit | TimeLimit
            | PromptTooLong | Interrupted | BadInput | BrokeContract | Mismatch | TooManyIssues
            | NotAdmitted | NoSkill | AmbiguousSkill | DataLimit | BadContract | BadPipeline => {
                Self::Blocked(code)
            }
        }
    }

    /// The state that a run was in when this result was written.
    pub fn recorded(result: &RunResult) -> Self {
        match &result.error {
            Some(problem) => Self::stopped_by(problem.code),
            None if result.status == Status::Published => Self::Published,
            None if result.status == Status::Skipped => Self::Skipped,
            None => Self::Ready,
        }
    }

    pub fn code(self) -> Option<Code> {
        match self {
            Self::Ready | Self::Sending | Self::Published | Self::Skipped => None,
            Self::Deferred(code)
            | Self::Settling(code)
            | Self::Blocked(code)
            | Self::LedgerFault(code)
            | Self::Unknown(code)
            | Self::Failed(code) => Some(code),
            Self::Waiting => Some(Code::Waiting),
            Self::Paused => Some(Code::Paused),
            Self::InDoubt => Some(Code::InDoubt),
            Self::Unfinished => Some(Code::Unfinished),
            Self::Overtaken | Self::Outdated => Some(Code::Stale),
            Self::Expired => Some(Code::Expired),
            Self::AlreadySent => Some(Code::AlreadySent),
            Self::Rejected => Some(Code::Rejected),
            Self::Replaced => Some(Code::Replaced),
        }
    }

    pub fn status(self) -> Status {
        match self.code() {
            Some(code) => code.status(),
            None if self == Self::Published => Status::Published,
            None if self == Self::Skipped => Status::Skipped,
            None => Status::Sealed,
        }
    }

    /// The word in the `state` of `list --json` and `show --json`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ready => "ready",
            Self::Sending => "sending",
            Self::Waiting => "waiting",
            Self::Paused => "paused",
            Self::Deferred(_) => "deferred",
            Self::Settling(_) => "settling",
            Self::InDoubt => "in_doubt",
            Self::Blocked(_) => "blocked",
            Self::LedgerFault(_) => "ledger_fault",
            Self::Unfinished => "unfinished",
            Self::Unknown(_) => "unknown",
            Self::Published => "published",
            Self::Skipped => "skipped",
            Self::Failed(_) => "failed",
            Self::Overtaken => "overtaken",
            Self::Outdated => "outdated",
            Self::Expired => "expired",
            Self::AlreadySent => "already_sent",
            Self::Rejected => "rejected",
            Self::Replaced => "replaced",
        }
    }

    /// Whether nothing more comes of the run, unless a person repairs or reopens it.
    pub fn is_over(self) -> bool {
        match self {
            Self::Ready
            | Self::Sending
            | Self::Waiting
            | Self::Paused
            | Self::Deferred(_)
            | Self::Settling(_)
            | Self::InDoubt
            | Self::Blocked(_)
            | Self::LedgerFault(_)
            | Self::Unfinished
            | Self::Unknown(_) => false,
            Self::Published
            | Self::Skipped
            | Self::Failed(_)
            | Self::Overtaken
            | Self::Outdated
            | Self::Expired
            | Self::AlreadySent
            | Self::Rejected
            | Self::Replaced => true,
        }
    }

    pub fn is_success(self) -> bool {
        self == Self::Published || self == Self::Skipped
    }

    /// Whether it makes its job `failing` until a later run succeeds.
    pub fn is_failure(self) -> bool {
        match self {
            Self::Blocked(_)
            | Self::Unfinished
            | Self::Failed(_)
            | Self::Outdated
            | Self::Expired
            | Self::AlreadySent => true,
            // A later success says nothing of these, so they have rules of their own.
            Self::Settling(_) | Self::InDoubt | Self::LedgerFault(_) | Self::Unknown(_) => false,
            Self::Ready | Self::Sending | Self::Waiting | Self::Paused | Self::Deferred(_) => false,
            Self::Published | Self::Skipped | Self::Overtaken | Self::Rejected | Self::Replaced => false,
        }
    }

    /// Whether a tick will send it, or settle it, with no help from a person.
    pub fn is_on_its_way(self) -> bool {
        match self {
            Self::Ready | Self::Sending | Self::Paused | Self::Deferred(_) | Self::Settling(_) => true,
            // It may be any of the above, so no other run may pass it.
            Self::Unknown(_) => true,
            Self::Waiting | Self::InDoubt | Self::Blocked(_) | Self::LedgerFault(_) | Self::Unfinished => {
                false
            }
            Self::Published
            | Self::Skipped
            | Self::Failed(_)
            | Self::Overtaken
            | Self::Outdated
            | Self::Expired
            | Self::AlreadySent
            | Self::Rejected
            | Self::Replaced => false,
        }
    }
}
