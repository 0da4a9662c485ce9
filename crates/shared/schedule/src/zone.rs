//! A time zone. Its rules are the system's, as cron's are, so a change in the law needs no new Handoff.
//! A system with none gets those that are built in.

use std::{fmt, str::FromStr};

use chrono::{DateTime, FixedOffset, NaiveDateTime, TimeDelta, Utc};
use jiff::{
    Timestamp,
    tz::{AmbiguousOffset, Offset, TimeZone},
};

#[derive(Clone, Debug)]
pub struct Zone(TimeZone);

impl Zone {
    /// Every name that this system knows.
    pub fn names() -> Vec<String> {
        jiff::tz::db().available().map(|name| name.to_string()).collect()
    }

    pub fn wall_clock(&self, time: DateTime<Utc>) -> NaiveDateTime {
        (time + self.offset_at(time)).naive_utc()
    }

    /// With the offset in whole minutes, which is all that RFC 3339 can write.
    pub fn local_time(&self, time: DateTime<Utc>) -> DateTime<FixedOffset> {
        let seconds = self.offset_at(time).num_minutes() as i32 * 60;
        FixedOffset::east_opt(seconds)
            .map_or_else(|| time.fixed_offset(), |offset| time.with_timezone(&offset))
    }

    /// Such as `Mon 4 Jan 2027 08:00 Europe/Madrid`.
    pub fn describe(&self, time: DateTime<Utc>) -> String {
        format!("{} {self}", self.wall_clock(time).format("%a %-d %b %Y %H:%M"))
    }

    pub(crate) fn offset_at(&self, time: DateTime<Utc>) -> TimeDelta {
        delta(self.0.to_offset(timestamp(time)))
    }

    pub(crate) fn next_change(&self, after: DateTime<Utc>) -> Option<DateTime<Utc>> {
        let change = self.0.following(timestamp(after)).next()?;
        DateTime::from_timestamp(change.timestamp().as_second(), 0)
    }

    /// When the wall clock first shows this time, or jumps past it.
    pub(crate) fn first_reaches(&self, local: NaiveDateTime) -> Option<DateTime<Utc>> {
        let civil = Offset::UTC.to_datetime(timestamp(local.and_utc()));
        match self.0.to_ambiguous_timestamp(civil).offset() {
            AmbiguousOffset::Unambiguous { offset } | AmbiguousOffset::Fold { before: offset, .. } => {
                Some((local - delta(offset)).and_utc())
            }
            AmbiguousOffset::Gap { after, .. } => self.next_change((local - delta(after)).and_utc()),
        }
    }
}

fn timestamp(time: DateTime<Utc>) -> Timestamp {
    Timestamp::from_second(time.timestamp()).unwrap_or(Timestamp::MAX)
}

fn delta(offset: Offset) -> TimeDelta {
    TimeDelta::seconds(offset.seconds().into())
}

impl Default for Zone {
    fn default() -> Self {
        Self(TimeZone::UTC)
    }
}

impl FromStr for Zone {
    type Err = jiff::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        TimeZone::get(name).map(Self)
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.iana_name().unwrap_or("UTC"))
    }
}
