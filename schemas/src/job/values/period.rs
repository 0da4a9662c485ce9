//! A length of time that is neither zero nor too long to add to a date.

use std::{fmt, str::FromStr, time::Duration};

/// A length of time, such as `30s`, `5m` or `3d`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period(Duration);

impl Period {
    const MAX: Duration = Duration::from_secs(100 * 366 * 24 * 3600);

    pub const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    pub fn duration(self) -> Duration {
        self.0
    }
}

impl FromStr for Period {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match humantime::parse_duration(text) {
            Ok(duration) if !duration.is_zero() && duration <= Self::MAX => Ok(Self(duration)),
            _ => Err(
                r#"expected a length of time up to 100 years, with its unit, such as "30s", "5m" or "3d""#,
            ),
        }
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(f)
    }
}

crate::stored_as_string!(Period, "^[0-9].*[A-Za-z]$");
