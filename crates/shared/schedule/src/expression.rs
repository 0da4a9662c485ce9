//! A crontab line's five fields, matched against a wall clock that has no zone.
//!
//! The `cron` crate searches the calendar. It is never given the line itself: it wants seconds, counts
//! Sunday as 1, and needs both day fields to match.

use std::{collections::BTreeSet, fmt, str::FromStr};

use chrono::{DateTime, NaiveDateTime};

use crate::field::{DAY, HOUR, MINUTE, MONTH, WEEKDAY};

const TEXT_BYTES_MAX: usize = 1000;

const NICKNAMES: [(&str, &str); 7] = [
    ("@yearly", "0 0 1 1 *"),
    ("@annually", "0 0 1 1 *"),
    ("@monthly", "0 0 1 * *"),
    ("@weekly", "0 0 * * 0"),
    ("@daily", "0 0 * * *"),
    ("@midnight", "0 0 * * *"),
    ("@hourly", "0 * * * *"),
];

#[derive(Clone, Debug)]
pub struct CronExpression {
    text: String,
    /// A time matches when it is in any of these.
    calendars: Vec<cron::Schedule>,
    follows_the_clock: bool,
}

impl CronExpression {
    pub(crate) fn follows_the_clock(&self) -> bool {
        self.follows_the_clock
    }

    pub(crate) fn next_after(&self, local: NaiveDateTime) -> Option<NaiveDateTime> {
        let next = self.calendars.iter().filter_map(|calendar| calendar.after(&local.and_utc()).next());
        next.min().map(|time| time.naive_utc())
    }
}

impl FromStr for CronExpression {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        if written.len() > TEXT_BYTES_MAX {
            return Err(format!("it is longer than the limit of {TEXT_BYTES_MAX} bytes"));
        }
        let text = written.split_whitespace().collect::<Vec<_>>().join(" ");
        let spelt_out = NICKNAMES.iter().find(|(name, _)| text.eq_ignore_ascii_case(name));
        let fields: Vec<_> = spelt_out.map_or(&*text, |(_, fields)| fields).split_whitespace().collect();
        let [minute, hour, day, month, weekday] = fields[..] else {
            return Err(format!(
                "expected five fields (minute, hour, day of the month, month, day of the week) or one of {}; \
                 this has {}",
                NICKNAMES.map(|(name, _)| name).join(", "),
                fields.len()
            ));
        };
        let minutes = listed(&MINUTE.values(minute)?);
        let hours = listed(&HOUR.values(hour)?);
        let days = listed(&DAY.values(day)?);
        let months = listed(&MONTH.values(month)?);
        let weekdays = listed(&WEEKDAY.values(weekday)?.iter().map(|day| day % 7 + 1).collect());
        // Debian's cron looks only at a field's first character, so `*/2` counts as unrestricted.
        let day_fields = if day.starts_with('*') || weekday.starts_with('*') {
            vec![(&*days, &*weekdays)]
        } else {
            vec![(&*days, "*"), ("*", &*weekdays)]
        };
        let calendar = |(days, weekdays)| format!("0 {minutes} {hours} {days} {months} {weekdays}").parse();
        let calendars = day_fields.into_iter().map(calendar).collect::<Result<_, cron::error::Error>>();
        let expression = Self {
            calendars: calendars.map_err(|error| error.to_string())?,
            follows_the_clock: minute.starts_with('*') || hour.starts_with('*'),
            text,
        };
        match expression.next_after(DateTime::UNIX_EPOCH.naive_utc()) {
            Some(_) => Ok(expression),
            None => Err("it can never fire: none of those months has such a day".into()),
        }
    }
}

fn listed(values: &BTreeSet<u32>) -> String {
    match (values.first(), values.last()) {
        (Some(low), Some(high)) if values.len() > 1 && (high - low) as usize + 1 == values.len() => {
            format!("{low}-{high}")
        }
        _ => values.iter().map(u32::to_string).collect::<Vec<_>>().join(","),
    }
}

impl fmt::Display for CronExpression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
