//! Slots, and the runs that serve them. Each has exactly one spelling, because it names files.

use std::{fmt, str::FromStr};

use chrono::{DateTime, Datelike, NaiveDate, SubsecRound, Utc};

use crate::text::quote;

const SPELLING: &str = "%Y-%m-%dT%H%M%SZ";
const SHAPE: &str = "0000-00-00T000000Z";

/// The moment that a run serves, to the second. A slot's effects happen at most once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot(DateTime<Utc>);

impl Slot {
    pub fn at(time: DateTime<Utc>) -> Self {
        Self(time.trunc_subsecs(0))
    }

    pub fn time(self) -> DateTime<Utc> {
        self.0
    }

    pub fn to_rfc3339(self) -> String {
        crate::text::time(self.0)
    }

    /// Reads a time as a person types it: RFC 3339, or the name of a run folder.
    pub fn from_argument(text: &str) -> Result<Self, String> {
        match DateTime::parse_from_rfc3339(text).map(|time| time.to_utc()) {
            Ok(time) if (1970..=9999).contains(&time.year()) => Ok(Self::at(time)),
            _ => text
                .parse()
                .map_err(|_| "expected an RFC 3339 time, such as 2027-01-04T08:00:00+01:00".into()),
        }
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.format(SPELLING).fmt(f)
    }
}

impl FromStr for Slot {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // By position, since a job's folder may hold 100,000 of these.
        let read = || {
            let fits =
                |(byte, shape): (u8, u8)| if shape == b'0' { byte.is_ascii_digit() } else { byte == shape };
            if text.len() != SHAPE.len() || !text.bytes().zip(SHAPE.bytes()).all(fits) {
                return None;
            }
            let number = |start: usize, end: usize| text[start..end].parse::<u32>().ok();
            let day = NaiveDate::from_ymd_opt(number(0, 4)?.cast_signed(), number(5, 7)?, number(8, 10)?)?;
            Some(Self(day.and_hms_opt(number(11, 13)?, number(13, 15)?, number(15, 17)?)?.and_utc()))
        };
        read().ok_or_else(|| format!("{} is not a slot, such as 2027-01-04T070000Z", quote(text)))
    }
}

/// A run's name: its slot, then `.r2`, `.r3` and so on for repairs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RunId {
    pub slot: Slot,
    revision: u16,
}

impl RunId {
    const REVISION_MAX: u16 = 999;

    pub fn first(slot: Slot) -> Self {
        Self { slot, revision: 1 }
    }

    /// 1 for a slot's first run, 2 for its repair, and so on.
    pub fn revision(self) -> u16 {
        self.revision
    }

    /// The name that a repair of this run takes.
    pub fn next(self) -> Option<Self> {
        if self.revision >= Self::REVISION_MAX {
            return None;
        }
        Some(Self { revision: self.revision + 1, ..self })
    }

    /// The run that this one repairs.
    pub fn previous(self) -> Option<Self> {
        if self.revision <= 1 {
            return None;
        }
        Some(Self { revision: self.revision - 1, ..self })
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.revision {
            1 => write!(f, "{}", self.slot),
            revision => write!(f, "{}.r{revision}", self.slot),
        }
    }
}

impl FromStr for RunId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (slot, revision) = text.split_once(".r").unwrap_or((text, "1"));
        let read = slot.parse().ok().zip(revision.parse().ok());
        read.map(|(slot, revision)| Self { slot, revision })
            .filter(|id| {
                (1..=Self::REVISION_MAX).contains(&id.revision)
                    && (text.len() == SHAPE.len() || id.to_string() == text)
            })
            .ok_or_else(|| format!("{} is not a run, such as 2027-01-04T070000Z.r2", quote(text)))
    }
}

crate::stored_as_string!(Slot, "^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{6}Z$");
crate::stored_as_string!(RunId, r"^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{6}Z(\.r[0-9]{1,3})?$");

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slot_is_named_in_utc() {
        let slot = Slot::from_argument("2027-01-04T08:00:00.7+01:00").unwrap();
        assert_eq!(RunId::first(slot).to_string(), "2027-01-04T070000Z");
        assert_eq!(RunId::first(slot).next().unwrap().to_string(), "2027-01-04T070000Z.r2");
    }

    #[test]
    fn a_run_has_one_spelling() {
        for tail in [".r1", ".r0", ".r02", ".r+2", ".r1000", ".partial", "/", " "] {
            assert!(format!("2027-01-04T070000Z{tail}").parse::<RunId>().is_err(), "{tail}");
        }
        assert!("2027-1-4T070000Z".parse::<RunId>().is_err());
    }
}
