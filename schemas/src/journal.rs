//! A line of a slot's ledger, and of `journal.jsonl`, which is a copy of it.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Digest, Name, Problem, RunId, Slot, plan::Items};

pub const JOURNAL_FILE: &str = "journal.jsonl";

/// The newest format of a line. Format 2 adds `items` and holds. A line that has neither is written in format 1.
pub const FORMAT: u32 = 2;

/// A line as it is stored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Handoff ledger line")]
pub struct StoredEntry {
    /// The SHA-256 of the bytes of `record`, as they stand in the line.
    pub sha256: Digest,
    pub record: Entry,
}

/// A [`Record`], with the items that it is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub format: u32,
    /// From 1, with no gap. It gives the order; the clock never does.
    pub seq: u32,
    pub at: DateTime<Utc>,
    pub event: Event,
    /// On a run's first intent, or the answer for a step that was done by hand, the run's `unseen` items.
    /// With `each`, an effect's own items instead, each as ID and as ID:STEP.
    /// On a refusal as `already_sent`, those that another slot had acted on.
    #[serde(default, skip_serializing_if = "Items::is_empty")]
    pub items: Items,
}

impl Entry {
    pub fn new(seq: u32, at: DateTime<Utc>, event: Event, items: Items) -> Self {
        let is_a_hold = matches!(event, Event::Settled { by: Witness::OncePer(_), .. });
        Self { format: if items.is_empty() && !is_a_hold { 1 } else { FORMAT }, seq, at, event, items }
    }
}

impl From<Entry> for Record {
    fn from(Entry { format, seq, at, event, items: _ }: Entry) -> Self {
        Self { format, seq, at, event }
    }
}

/// A line as it is stored, read without its items.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Handoff ledger line")]
pub struct StoredRecord {
    /// The SHA-256 of the bytes of `record`, as they stand in the line.
    pub sha256: Digest,
    pub record: Record,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(from = "Entry")]
pub struct Record {
    pub format: u32,
    /// From 1, with no gap. It gives the order; the clock never does.
    pub seq: u32,
    pub at: DateTime<Utc>,
    pub event: Event,
}

/// One sealed run of the slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sealed {
    pub run: RunId,
    pub seal: Digest,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Event {
    /// Made durable before anything is sent.
    Intent { step: String, intent: Intent },
    /// What came of the step's latest intent.
    Outcome { step: String, outcome: Outcome },
    /// The answer to a doubt. It speaks for every attempt so far.
    Settled { step: String, by: Witness, done: bool, url: Option<String> },
    /// A repair took the slot over, so the runs before it are replaced.
    TookOver { by: Sealed },
    /// A refusal that lasts, whatever the clock or the folders say later.
    Refused { of: Sealed, problem: Problem },
}

impl Event {
    /// The run that it names. An outcome or an answer belongs to its step's intent.
    pub fn run(&self) -> Option<Sealed> {
        match self {
            Self::Intent { intent, .. } => Some(intent.by),
            Self::TookOver { by: run } | Self::Refused { of: run, .. } => Some(*run),
            Self::Outcome { .. } | Self::Settled { .. } => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Intent {
    pub by: Sealed,
    pub key: Digest,
    pub to: Name,
    /// A hash of the destination's identity.
    pub identity: Digest,
    /// A hash of the title, tags, parameters and body. A repair that keeps the step keeps this.
    pub content: Digest,
    /// A hash of the exact bytes sent: a request's body, a file's contents or a command's stdin.
    pub sent: Digest,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "status", rename_all = "snake_case", deny_unknown_fields)]
#[must_use = "an outcome that is not recorded leaves its step in doubt"]
pub enum Outcome {
    Done {
        url: Option<String>,
    },
    /// This attempt had no effect, and a later one may work.
    NotSent {
        problem: Problem,
        /// From the destination's `Retry-After`.
        retry_at: Option<DateTime<Utc>>,
    },
    /// This attempt had no effect, and the same bytes will not do better.
    Failed {
        problem: Problem,
    },
    /// Nobody can tell whether this attempt had an effect.
    MaybeSent {
        cause: String,
        retry_at: Option<DateTime<Utc>>,
    },
}

impl Outcome {
    pub fn not_sent(problem: Problem) -> Self {
        Self::NotSent { problem, retry_at: None }
    }

    pub fn maybe_sent(cause: impl Into<String>) -> Self {
        Self::MaybeSent { cause: cause.into(), retry_at: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Witness {
    Search,
    Operator,
    /// A run folder's journal, by `executor adopt`.
    Journal,
    /// The step was held back, since this slot had its effect within `once_per`.
    OncePer(Slot),
}
