//! Decides a step's next move: send, retry, wait, search or stop. Every retry of a send is decided here.
//!
//! | state | keyed | searchable | blind |
//! | --- | --- | --- | --- |
//! | not sent | send | send | send |
//! | maybe sent | wait, then send again while the key is remembered | search; wait and search again before trusting absence | in doubt |
//! | done, failed | nothing | nothing | nothing |
//!
//! The wait for an earlier request to land is sat out under the job's lock, not read off the clock, so
//! a clock that jumps forward cannot cut it short.

use std::time::Duration;

use chrono::{DateTime, Utc};

use crate::{Doubt, StepState};

/// The longest `Retry-After` that is obeyed.
pub const RETRY_WAIT_MAX: Duration = Duration::from_secs(24 * 3600);

/// How a destination lets a doubt be settled. `lands` is how long a request may still take effect
/// after its sender has stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RecoveryStrategy {
    Keyed { remembers: Duration, lands: Duration },
    Searchable { lands: Duration },
    Blind,
}

/// What this executor has seen of the step since it took the lock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct StepFacts {
    /// An executor makes at most one attempt at a step.
    pub attempted: Option<Attempted>,
    /// Every attempt so far has had time to land.
    pub waited: bool,
    /// The result of a search made since the last attempt or wait.
    pub finding: Option<Finding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Attempted {
    /// The destination refused these bytes permanently.
    Refused,
    Otherwise,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Finding {
    Present,
    Absent,
    /// The search could not be made just now.
    Unreachable,
    /// Something is there, but it may not be ours.
    Unclear,
}

impl StepFacts {
    pub fn note_attempt(&mut self, attempted: Attempted) {
        *self = Self { attempted: Some(attempted), waited: false, finding: None };
    }

    pub fn note_wait(&mut self) {
        *self = Self { waited: true, finding: None, ..*self };
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StepAction {
    Nothing,
    /// Make an intent durable, then send.
    Send,
    Wait(Duration),
    Search,
    /// Record what the search proved.
    Settle {
        done: bool,
    },
    /// Stop. A later run can go on by itself.
    Defer,
    /// Stop. Only a person can tell.
    InDoubt,
}

pub fn decide(
    state: StepState,
    strategy: RecoveryStrategy,
    facts: StepFacts,
    now: DateTime<Utc>,
) -> StepAction {
    // A wait beyond the longest that we record can only come from a clock that was set back.
    let must_hold_off = |retry_at: Option<DateTime<Utc>>| {
        let wait = retry_at.and_then(|at| (at - now).to_std().ok());
        facts.attempted.is_some() || wait.is_some_and(|wait| !wait.is_zero() && wait <= RETRY_WAIT_MAX)
    };
    match (state, strategy) {
        (StepState::Done | StepState::Failed, _) => StepAction::Nothing,
        (StepState::NotSent { retry_at }, _) if must_hold_off(retry_at) => StepAction::Defer,
        (StepState::NotSent { .. }, _) => StepAction::Send,
        (StepState::MaybeSent { .. }, RecoveryStrategy::Blind) => StepAction::InDoubt,
        (StepState::MaybeSent { doubt, retry_at }, RecoveryStrategy::Keyed { remembers, lands }) => {
            // The key must still be known when the second request lands.
            let ahead = if facts.waited { lands } else { lands.saturating_mul(2) };
            if facts.attempted == Some(Attempted::Refused) || !is_remembered(doubt, remembers, now, ahead) {
                StepAction::InDoubt
            } else if must_hold_off(retry_at) {
                StepAction::Defer
            } else if facts.waited {
                StepAction::Send
            } else {
                StepAction::Wait(lands)
            }
        }
        (StepState::MaybeSent { .. }, RecoveryStrategy::Searchable { lands }) => match facts.finding {
            None => StepAction::Search,
            Some(Finding::Present) => StepAction::Settle { done: true },
            Some(Finding::Absent) if facts.waited || lands.is_zero() => StepAction::Settle { done: false },
            Some(Finding::Absent) if facts.attempted.is_none() => StepAction::Wait(lands),
            Some(Finding::Absent | Finding::Unreachable) => StepAction::Defer,
            Some(Finding::Unclear) => StepAction::InDoubt,
        },
    }
}

fn is_remembered(doubt: Doubt, remembers: Duration, now: DateTime<Utc>, ahead: Duration) -> bool {
    if remembers == Duration::MAX {
        return true;
    }
    // After the clock is set back, the age of the key is unknown.
    if now < doubt.last {
        return false;
    }
    (now - doubt.first).to_std().is_ok_and(|age| age.saturating_add(ahead) < remembers)
}
