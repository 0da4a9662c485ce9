//! One moment in the life of a slot.

use std::sync::Arc;

use chrono::{DateTime, TimeDelta, Utc};
use handoff_protocol::{SlotState, StepFacts};
use handoff_schemas::{
    Digest, RunId, Slot,
    journal::{Outcome, Sealed},
};

/// A run folder that an executor can be pointed at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Folder {
    Original,
    /// The original, somewhere from which its repair cannot be seen.
    Copy,
    /// Another plan for the same slot, with other content.
    SecondPlan,
    /// It rewrites the last step and keeps the others.
    Repair,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct State {
    /// The ledger as a reader sees it.
    pub written: Arc<SlotState>,
    /// The ledger as a power cut would leave it.
    pub synced: Arc<SlotState>,
    pub executors: [Option<Executor>; 2],
    pub in_flight: Vec<Request>,
    pub effects: Vec<Request>,
    pub is_repair_sealed: bool,
    /// A rejection is in the original's folder, and not in its copy.
    pub is_rejected: bool,
    /// Days have passed: a limited key is forgotten, and all but the repair have expired.
    pub is_later: bool,
    pub starts: u8,
    pub faults: u8,
    /// What the last action brought about, for the properties to judge.
    pub news: Option<News>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Executor {
    pub folder: Folder,
    /// The ledger as it read it, with its own records since.
    pub view: Arc<SlotState>,
    pub phase: Phase,
    pub must_sync: bool,
    pub met_fault: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Phase {
    Admitting,
    Deciding(Task),
    Sending(Task),
    Recording(Task, Outcome),
}

/// A step that is being driven.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Task {
    pub step: usize,
    /// The run whose bytes it carries. While settling, it may be another than the executor's own.
    pub of: Folder,
    pub is_settling: bool,
    pub facts: StepFacts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Request {
    pub step: usize,
    pub content: u8,
    pub is_later: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum News {
    Ended { folder: Folder, ending: Ending, met_fault: bool },
    LockedOut,
    CrashedMidAttempt,
    RepeatDropped,
    FoundBySearch,
    AbsentWhileInFlight,
    Resolved { done: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ending {
    Published,
    Failed,
    Refused,
    Deferred,
    InDoubt,
}

pub const STEPS: [&str; 2] = ["first", "second"];

impl Folder {
    pub const ALL: [Self; 4] = [Self::Original, Self::Copy, Self::SecondPlan, Self::Repair];

    pub fn id(self) -> Sealed {
        let first = RunId::first(Slot::at(DateTime::UNIX_EPOCH));
        match self {
            Self::Original | Self::Copy => Sealed { run: first, seal: digest(0) },
            Self::SecondPlan => Sealed { run: first, seal: digest(1) },
            Self::Repair => Sealed { run: first.next().expect("a second revision"), seal: digest(2) },
        }
    }

    pub fn content(self, is_last_step: bool) -> u8 {
        match self {
            Self::SecondPlan => 1,
            Self::Repair if is_last_step => 2,
            Self::Original | Self::Copy | Self::Repair => 0,
        }
    }
}

/// Three distinct hashes, worked out once.
pub fn digest(number: u8) -> Digest {
    static DIGESTS: std::sync::LazyLock<[Digest; 3]> =
        std::sync::LazyLock::new(|| [0, 1, 2].map(|number| Digest::of([number])));
    DIGESTS[usize::from(number)]
}

impl State {
    pub fn now(&self) -> DateTime<Utc> {
        DateTime::UNIX_EPOCH + TimeDelta::days(if self.is_later { 30 } else { 0 })
    }

    pub fn running(&self) -> impl Iterator<Item = &Executor> {
        self.executors.iter().flatten()
    }

    pub fn effects_of(&self, step: usize) -> impl Iterator<Item = &Request> {
        self.effects.iter().filter(move |effect| effect.step == step)
    }
}
