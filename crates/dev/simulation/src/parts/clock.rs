//! Real time, and a wall clock that strays from it.
//!
//! The clock jumps forward by any amount. It is never more than `setback_max` behind where it would be
//! had it only ever jumped forward.

use std::{cell::Cell, time::Duration};

use chrono::{DateTime, Utc};

/// 2027-01-04 at 07:00 UTC.
pub const START: DateTime<Utc> = DateTime::from_timestamp(1_799_046_000, 0).expect("a time in range");

#[derive(Default)]
pub struct Clock {
    setback_max: Duration,
    elapsed: Cell<Duration>,
    ahead: Cell<Duration>,
    error: Cell<Duration>,
}

impl Clock {
    pub fn new(setback_max: Duration) -> Self {
        Self { setback_max, ..Self::default() }
    }

    pub fn elapsed(&self) -> Duration {
        self.elapsed.get()
    }

    pub fn now(&self) -> DateTime<Utc> {
        START + self.elapsed() + self.ahead.get() - self.error.get()
    }

    pub fn pass(&self, time: Duration) {
        self.elapsed.update(|elapsed| elapsed + time);
    }

    pub fn jump_forward(&self, by: Duration) {
        let error = self.error.get();
        self.error.set(error.saturating_sub(by));
        self.ahead.update(|ahead| ahead + by.saturating_sub(error));
    }

    pub fn jump_back(&self, by: Duration) {
        self.error.update(|error| (error + by).min(self.setback_max));
    }
}
