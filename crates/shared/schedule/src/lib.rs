//! When a job's slots are, as Debian's cron would have it.
//!
//! A fixed time that daylight saving skips happens once, when the gap ends. One that it repeats happens
//! once, the first time. An expression whose minute or hour starts with `*` follows the clock instead: it
//! has no slots in a gap, and has them in both passes of a repeat.

mod expression;
mod field;
mod zone;

use std::iter;

use chrono::{DateTime, TimeDelta, Utc};
pub use expression::CronExpression;
pub use zone::Zone;

const SECOND: TimeDelta = TimeDelta::seconds(1);

#[derive(Clone, Debug)]
pub struct Schedule {
    pub expression: CronExpression,
    pub zone: Zone,
}

impl Schedule {
    /// The first slot that is later than `time`. There is none after the year 2100.
    pub fn next_after(&self, time: DateTime<Utc>) -> Option<DateTime<Utc>> {
        if self.expression.follows_the_clock() { self.next_on_the_clock(time) } else { self.next_fixed(time) }
    }

    pub fn slots_after(&self, time: DateTime<Utc>) -> impl Iterator<Item = DateTime<Utc>> {
        iter::successors(self.next_after(time), |slot| self.next_after(*slot))
    }

    /// The newest slot in `(after, until]`. Its cost does not grow with the number of slots between.
    pub fn last_in(&self, after: DateTime<Utc>, until: DateTime<Utc>) -> Option<DateTime<Utc>> {
        let first_after = |time| self.next_after(time).filter(|slot| *slot <= until);
        let mut newest = first_after(after)?;
        let mut none_after = until;
        while none_after - newest > SECOND {
            let middle = newest + (none_after - newest) / 2;
            match first_after(middle) {
                Some(slot) => newest = slot,
                None => none_after = middle,
            }
        }
        Some(first_after(newest).unwrap_or(newest))
    }

    fn next_fixed(&self, time: DateTime<Utc>) -> Option<DateTime<Utc>> {
        let first = self.expression.next_after(self.zone.wall_clock(time));
        let on_the_wall = iter::successors(first, |local| self.expression.next_after(*local));
        on_the_wall.filter_map(|local| self.zone.first_reaches(local)).find(|slot| *slot > time)
    }

    /// Searches one stretch of equal offset at a time.
    fn next_on_the_clock(&self, mut after: DateTime<Utc>) -> Option<DateTime<Utc>> {
        loop {
            let offset = self.zone.offset_at(after + SECOND);
            let slot = (self.expression.next_after((after + offset).naive_utc())? - offset).and_utc();
            match self.zone.next_change(after + SECOND) {
                Some(change) if change <= slot => after = change - SECOND,
                _ => return Some(slot),
            }
        }
    }
}

impl std::fmt::Display for Schedule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} in {}", self.expression, self.zone)
    }
}
