//! What one model has spent of its `max_tokens` and its `timeout`, over all of its calls.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use handoff_schemas::job::Budget;

use crate::error::ModelError;

/// A clone is for calls that run beside this one's. The two share their tokens, and each spends its own time.
#[derive(Clone)]
pub struct BudgetTracker {
    limits: Budget,
    tokens_spent: Arc<AtomicU64>,
    time_spent: Duration,
}

impl BudgetTracker {
    pub fn new(limits: Budget) -> Self {
        Self { limits, tokens_spent: Arc::default(), time_spent: Duration::ZERO }
    }

    pub fn spend_tokens(&mut self, tokens: u64) {
        // No limit is above this, and no number of such calls can overflow.
        self.tokens_spent.fetch_add(tokens.min(1 << 32), Relaxed);
    }

    pub fn spend_time(&mut self, time: Duration) {
        self.time_spent += time;
    }

    /// The tokens that are left for the reply to a prompt of this size. It is never 0.
    pub fn tokens_left_after(&self, prompt_tokens: u64) -> Result<u64, ModelError> {
        let limit = self.limits.tokens;
        let needed = self.tokens_spent.load(Relaxed).saturating_add(prompt_tokens);
        if needed >= limit {
            return Err(ModelError::OutOfTokens { limit, needed });
        }
        Ok(limit - needed)
    }

    /// A prompt's size is only estimated before a call, so the service's own count may go over the limit.
    pub fn require_tokens_within_limit(&self) -> Result<(), ModelError> {
        let needed = self.tokens_spent.load(Relaxed);
        if needed > self.limits.tokens {
            return Err(ModelError::OutOfTokens { limit: self.limits.tokens, needed });
        }
        Ok(())
    }

    /// It is never zero.
    pub fn time_left(&self) -> Result<Duration, ModelError> {
        let left = self.limits.time.duration().saturating_sub(self.time_spent);
        if left.is_zero() {
            return Err(ModelError::OutOfTime { limit: self.limits.time });
        }
        Ok(left)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn budget() -> BudgetTracker {
        BudgetTracker::new(Budget { tokens: 100, time: serde_json::from_value("10s".into()).unwrap() })
    }

    #[test]
    fn a_prompt_must_leave_a_token_for_the_reply() {
        let mut budget = budget();
        budget.spend_tokens(60);
        assert_eq!(budget.tokens_left_after(39).unwrap(), 1);
        assert!(matches!(budget.tokens_left_after(40), Err(ModelError::OutOfTokens { needed: 100, .. })));
    }

    #[test]
    fn a_reply_may_use_the_last_token_and_no_more() {
        let mut budget = budget();
        budget.spend_tokens(100);
        assert!(budget.require_tokens_within_limit().is_ok());
        budget.spend_tokens(u64::MAX);
        assert!(budget.require_tokens_within_limit().is_err());
    }

    #[test]
    fn calls_side_by_side_share_their_tokens_and_not_their_time() {
        let first = budget();
        let mut second = first.clone();
        second.spend_tokens(60);
        second.spend_time(Duration::from_secs(6));
        assert_eq!(
            (first.tokens_left_after(0).unwrap(), first.time_left().unwrap()),
            (40, Duration::from_secs(10))
        );
    }

    #[test]
    fn time_adds_up_over_calls() {
        let mut budget = budget();
        budget.spend_time(Duration::from_secs(6));
        assert_eq!(budget.time_left().unwrap(), Duration::from_secs(4));
        budget.spend_time(Duration::from_secs(4));
        assert!(matches!(budget.time_left(), Err(ModelError::OutOfTime { .. })));
    }
}
