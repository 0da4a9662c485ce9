//! Decides whether a failed call to a model is retried, and after how long.

use std::time::Duration;

use crate::error::CallError;

const TRIES_MAX: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_secs(1);

/// `None` if the call is not retried. `tries` counts the one that has just failed.
pub fn wait_before_retry(error: &CallError, tries: u32, time_left: Duration) -> Option<Duration> {
    if !error.is_transient() || tries >= TRIES_MAX {
        return None;
    }
    let wait = error.retry_after.unwrap_or_else(|| exponential_backoff(tries));
    if wait < time_left { Some(wait) } else { None }
}

/// The jitter keeps jobs that share a slot from all coming back at once.
fn exponential_backoff(tries: u32) -> Duration {
    let jitter = 1.0 + fastrand::f64() / 4.0;
    FIRST_WAIT.mul_f64(f64::from(1 << (tries - 1)) * jitter)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ProviderError;

    const MINUTE: Duration = Duration::from_secs(60);

    fn rate_limited() -> CallError {
        ProviderError::RateLimited("429".into()).into()
    }

    #[test]
    fn a_transient_error_is_retried_three_times_with_a_doubling_wait() {
        for (tries, seconds) in [(1, 1.0), (2, 2.0), (3, 4.0)] {
            let wait = wait_before_retry(&rate_limited(), tries, MINUTE).unwrap();
            assert!((seconds..=seconds * 1.25).contains(&wait.as_secs_f64()), "{wait:?}");
        }
        assert_eq!(wait_before_retry(&rate_limited(), 4, MINUTE), None);
    }

    #[test]
    fn retry_after_is_obeyed_only_if_it_leaves_time_for_the_call() {
        let error = CallError { retry_after: Some(MINUTE), ..rate_limited() };
        assert_eq!(wait_before_retry(&error, 1, 2 * MINUTE), Some(MINUTE));
        assert_eq!(wait_before_retry(&error, 1, MINUTE), None);
    }

    #[test]
    fn the_advice_of_a_service_overrides_the_kind_of_error() {
        let bad_key = || CallError::from(ProviderError::Unauthorized("401".into()));
        assert_eq!(wait_before_retry(&bad_key(), 1, MINUTE), None);
        assert!(wait_before_retry(&CallError { should_retry: Some(true), ..bad_key() }, 1, MINUTE).is_some());
        let told_not_to = CallError { should_retry: Some(false), ..rate_limited() };
        assert_eq!(wait_before_retry(&told_not_to, 1, MINUTE), None);
    }
}
