//! Counts the hard cases, so that a run which never met them cannot pass for evidence.

use std::collections::BTreeMap;

macro_rules! cases {
    ($($case:ident),* $(,)?) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Case { $($case),* }

        impl Case {
            pub const ALL: &[Self] = &[$(Self::$case),*];
        }
    };
}

cases![
    Command,
    Crash,
    CrashBetweenIntentAndOutcome,
    CrashWhileSealing,
    PowerCut,
    TornLedgerLine,
    FullDisk,
    FailedSync,
    FailedRead,
    LockedOut,
    ClockSetBack,
    LateRequest,
    RepeatDropped,
    KeyTooOld,
    FoundBySearch,
    AbsentWhileInFlight,
    CopiedFolder,
    SecondPlan,
    Repair,
    ResolvedDone,
    ResolvedNotDone,
    LedgerLost,
    LedgerRestored,
    LedgerBehind,
    WorseResultWithheld,
    FinishedUnaided,
];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally(BTreeMap<Case, u64>);

impl Tally {
    pub fn count(&self, case: Case) -> u64 {
        self.0.get(&case).copied().unwrap_or_default()
    }

    pub fn absorb(&mut self, other: Self) {
        other.0.into_iter().for_each(|(case, times)| self.add(case, times));
    }

    pub(super) fn add(&mut self, case: Case, times: u64) {
        *self.0.entry(case).or_default() += times;
    }
}
