//! Why a run stops. Code decides on the variant, and [`RunError::to_problem`] is the one place that words it.

mod hints;
pub(crate) mod messages;

use chrono::{DateTime, Utc};
use handoff_ledger::LedgerError;
use handoff_protocol::EffectId;
use handoff_schemas::{Code, Digest, Name, Problem, RunId, Slot, Status, journal::Outcome, sources::Flag};

#[derive(Clone, Debug)]
pub enum RunError {
    /// A stop that has its words already: one from another crate, or one that the ledger has recorded.
    Worded(Problem),
    Ledger(LedgerError),

    // The run is not admitted.
    ReplacedByRepair {
        job: Name,
        repair: RunId,
    },
    /// Another plan for this slot, with this seal, has acted.
    ReplacedByOtherPlan {
        seal: Digest,
    },
    ChangesFinishedStep {
        effect: EffectId,
    },
    /// The ledger keeps this for every copy of the folder, so `label` is the run's name in a home.
    Rejected {
        label: String,
        reason: String,
    },
    ActedUnderFormerName,
    Overtaken {
        by: Option<Slot>,
    },
    /// It was overtaken after it had begun.
    Unfinished {
        by: Option<Slot>,
        is_expired: bool,
    },
    Expired {
        at: DateTime<Utc>,
    },
    AlreadySent {
        job: Name,
        count: usize,
        inputs: Vec<Name>,
        slots: Vec<Slot>,
    },
    AwaitsReview {
        is_repair: bool,
        approvals: u32,
        needed: u32,
        expires_at: DateTime<Utc>,
        /// Each with the name of its file.
        flags: Vec<(String, Flag)>,
        remarks: Vec<String>,
    },
    CheckRefused {
        file: String,
        faults: String,
    },
    PinChanged {
        job: Name,
        input: Name,
    },
    /// The folder of `run` has a journal with records that `ledger` lacks.
    LedgerBehindJournal {
        run: String,
        ledger: String,
    },
    LedgerBehindResult {
        effect: EffectId,
    },

    // The run waits for something else.
    AnotherRunGoesFirst,
    OlderRunUnsettled {
        older: RunId,
        older_name: String,
        cause: Box<Problem>,
    },
    CommandStillRunning {
        effect: EffectId,
        pid: u32,
    },

    // One effect stops it.
    /// Certainly not sent. A later run retries it.
    NotSent {
        effect: EffectId,
        to: Name,
        cause: Box<Problem>,
    },
    /// It may have been sent, and a later run can find out by itself.
    Unsettled {
        effect: EffectId,
        to: Name,
        cause: Box<Problem>,
    },
    /// It may have been sent, and only a person can find out.
    InDoubt(Box<InDoubt>),
    /// The destination answered, and the ledger could not be written.
    Unrecorded {
        effect: EffectId,
        outcome: Box<Outcome>,
        is_repeat: bool,
        cause: Box<LedgerError>,
    },
    RefusedByDestination {
        effect: EffectId,
        to: Name,
        cause: Box<Problem>,
    },
    UnexpectedUrl {
        effect: EffectId,
        to: Name,
        cause: String,
    },
    /// Its item's text could not be written.
    Unwritten {
        effect: EffectId,
        cause: String,
    },
    /// An earlier effect on its item has failed.
    ItemStopped {
        effect: EffectId,
        by: EffectId,
    },
    /// `effect` is a pull request for the branch that `source` has failed to push.
    NotPushed {
        effect: EffectId,
        source: EffectId,
    },
    /// `effect` needs the address that `source`, an instance of `step`, gave back.
    MissingUrl {
        effect: EffectId,
        step: String,
        source: EffectId,
        fault: UrlFault,
    },
}

#[derive(Clone, Debug)]
pub struct InDoubt {
    pub effect: EffectId,
    pub to: Option<Name>,
    pub since: Option<DateTime<Utc>>,
    pub last_cause: String,
    pub why_no_retry: NoRetry,
    /// `None` when the job now has another destination under that name, or none.
    pub where_to_look: Option<String>,
    /// A later step needs the address of its effect.
    pub is_address_needed: bool,
}

/// Why an effect in doubt is not sent again.
#[derive(Clone, Debug)]
pub enum NoRetry {
    BlindDestination,
    DestinationChanged,
    DestinationGone,
    RivalAttempts,
    Overtaken,
    RepeatRefused,
    KeyForgotten,
    UnclearSearch(String),
}

#[derive(Clone, Copy, Debug)]
pub enum UrlFault {
    Missing,
    LongerThan(usize),
    UnexpectedHost,
}

impl From<Problem> for RunError {
    fn from(problem: Problem) -> Self {
        Self::Worded(problem)
    }
}

impl From<LedgerError> for RunError {
    fn from(error: LedgerError) -> Self {
        Self::Ledger(error)
    }
}

impl RunError {
    /// `run` is the run as an operator would type it.
    pub fn to_problem(&self, run: &str) -> Problem {
        Problem::new(self.code(), self.message(), self.hint(run))
    }

    pub fn code(&self) -> Code {
        match self {
            Self::Worded(problem) => problem.code,
            Self::Ledger(error) => error.code(),
            Self::NotSent { cause, .. }
            | Self::Unsettled { cause, .. }
            | Self::RefusedByDestination { cause, .. } => cause.code,
            Self::ReplacedByRepair { .. } | Self::ReplacedByOtherPlan { .. } => Code::Replaced,
            Self::ChangesFinishedStep { .. } | Self::CheckRefused { .. } => Code::ViolatesPlan,
            Self::Rejected { .. } => Code::Rejected,
            Self::ActedUnderFormerName | Self::Overtaken { .. } | Self::PinChanged { .. } => Code::Stale,
            Self::Unfinished { .. } => Code::Unfinished,
            Self::Expired { .. } => Code::Expired,
            Self::AlreadySent { .. } => Code::AlreadySent,
            Self::AwaitsReview { .. } => Code::Waiting,
            Self::LedgerBehindJournal { .. } | Self::LedgerBehindResult { .. } => Code::LedgerBehind,
            Self::AnotherRunGoesFirst | Self::CommandStillRunning { .. } => Code::Locked,
            Self::OlderRunUnsettled { cause, .. } if cause.code.status() == Status::Deferred => cause.code,
            // This run is not at fault, so whatever stopped the older one, this one is only deferred.
            Self::OlderRunUnsettled { .. } => Code::Unavailable,
            Self::InDoubt(_) | Self::Unrecorded { .. } => Code::InDoubt,
            Self::Unwritten { .. } | Self::ItemStopped { .. } | Self::NotPushed { .. } => Code::SendFailed,
            Self::UnexpectedUrl { .. } | Self::MissingUrl { .. } => Code::UnexpectedResult,
        }
    }

    /// Whether an effect is in doubt, and no later run can settle that by itself.
    pub fn needs_a_person(&self) -> bool {
        matches!(self, Self::InDoubt(_) | Self::Unrecorded { .. })
    }

    /// The address of an effect that happened but could not be recorded.
    pub(crate) fn receipt(&self) -> Option<&str> {
        let Self::Unrecorded { outcome, .. } = self else { return None };
        let Outcome::Done { url } = &**outcome else { return None };
        url.as_deref()
    }
}
