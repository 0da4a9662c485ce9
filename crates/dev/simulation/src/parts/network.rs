//! What can become of a request, on a network that loses and delays.
//!
//! It never lies: `not_sent` and `failed` mean no effect, and a request that lands does so within `lands`.

use std::time::Duration;

use chrono::{DateTime, Utc};
use handoff_protocol::RecoveryStrategy;
use handoff_schemas::{Code, Problem, journal::Outcome};

use super::Dice;
use crate::classes::LANDS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Answered,
    ConnectionRefused,
    RateLimited,
    /// A 4xx.
    Rejected,
    ServerErrorBeforeEffect,
    ServerErrorAfterEffect,
    RequestLost,
    ReplyLost,
    LandsLate,
}

impl Fate {
    pub const FAULTS: &[Self] = &[
        Self::ConnectionRefused,
        Self::RateLimited,
        Self::Rejected,
        Self::ServerErrorBeforeEffect,
        Self::ServerErrorAfterEffect,
        Self::RequestLost,
        Self::ReplyLost,
        Self::LandsLate,
        // Twice as likely as the others, since only a wait defends against it.
        Self::LandsLate,
    ];

    /// How long the request takes to have its effect. `None` if it has none.
    pub fn delay(self, dice: &Dice) -> Option<Duration> {
        match self {
            Self::Answered | Self::ServerErrorAfterEffect | Self::ReplyLost => Some(Duration::ZERO),
            Self::LandsLate => Some(LANDS * dice.roll(1..=4) / 4),
            Self::ConnectionRefused
            | Self::RateLimited
            | Self::Rejected
            | Self::ServerErrorBeforeEffect
            | Self::RequestLost => None,
        }
    }

    pub fn is_timeout(self) -> bool {
        matches!(self, Self::RequestLost | Self::ReplyLost | Self::LandsLate)
    }

    /// What the sender learns.
    pub fn outcome(self, url: Option<String>, now: DateTime<Utc>) -> Outcome {
        let problem = |code| Problem::new(code, format!("{self:?}"), "try again");
        match self {
            Self::Answered => Outcome::Done { url },
            Self::ConnectionRefused => Outcome::not_sent(problem(Code::Unavailable)),
            Self::RateLimited => {
                Outcome::NotSent { problem: problem(Code::RateLimited), retry_at: Some(now + LANDS) }
            }
            Self::Rejected => Outcome::Failed { problem: problem(Code::SendFailed) },
            Self::ServerErrorBeforeEffect | Self::ServerErrorAfterEffect => Outcome::maybe_sent("500"),
            Self::RequestLost | Self::ReplyLost | Self::LandsLate => Outcome::maybe_sent("timed out"),
        }
    }
}

/// How long a destination drops repeats of a key for, if that is `margin` longer than it claims.
pub fn remembered_for(class: RecoveryStrategy, margin: Duration) -> Duration {
    match class {
        RecoveryStrategy::Keyed { remembers, .. } => remembers.saturating_add(margin),
        RecoveryStrategy::Searchable { .. } | RecoveryStrategy::Blind => Duration::ZERO,
    }
}
