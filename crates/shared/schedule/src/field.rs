//! Reads one of a crontab line's five fields into the values that it names.

use std::{collections::BTreeSet, ops::RangeInclusive};

pub struct CronField {
    name: &'static str,
    range: RangeInclusive<u32>,
    /// The names of the values, from the lowest.
    words: &'static [&'static str],
}

pub const MINUTE: CronField = CronField { name: "minute", range: 0..=59, words: &[] };
pub const HOUR: CronField = CronField { name: "hour", range: 0..=23, words: &[] };
pub const DAY: CronField = CronField { name: "day of the month", range: 1..=31, words: &[] };
pub const MONTH: CronField = CronField {
    name: "month",
    range: 1..=12,
    words: &["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"],
};
pub const WEEKDAY: CronField = CronField {
    name: "day of the week",
    range: 0..=7,
    words: &["sun", "mon", "tue", "wed", "thu", "fri", "sat"],
};

impl CronField {
    pub fn values(&self, text: &str) -> Result<BTreeSet<u32>, String> {
        let mut values = BTreeSet::new();
        for item in text.split(',') {
            let (span, step) = item.split_once('/').map_or((item, None), |(span, step)| (span, Some(step)));
            let refuse = |cause: &str| format!("in the {}, {item:?} {cause}", self.name);
            let (low, high) = match span.split_once('-') {
                _ if span == "*" => (*self.range.start(), *self.range.end()),
                Some((low, high)) => (self.value(low)?, self.value(high)?),
                None if step.is_some() => {
                    return Err(refuse("has a step but no range, such as */5 or 5-55/10"));
                }
                None => (self.value(span)?, self.value(span)?),
            };
            if low > high {
                return Err(refuse("runs backwards; write two ranges, and a closing Sunday as 7"));
            }
            let step = step.map_or(Some(1), number).filter(|step| *step > 0);
            let step = step.ok_or_else(|| refuse("needs a step of 1 or more"))?;
            values.extend((low..=high).step_by(step as usize));
        }
        Ok(values)
    }

    fn value(&self, text: &str) -> Result<u32, String> {
        let low = *self.range.start();
        let high = *self.range.end();
        let by_name = (low..).zip(self.words).find(|(_, word)| text.eq_ignore_ascii_case(word));
        by_name
            .map(|(value, _)| value)
            .or(number(text))
            .filter(|value| self.range.contains(value))
            .ok_or_else(|| {
                let names =
                    self.words.get(1).map(|word| format!(", or a name such as {word}")).unwrap_or_default();
                format!("in the {}, {text:?} is not a number from {low} to {high}{names}", self.name)
            })
    }
}

fn number(text: &str) -> Option<u32> {
    // Rust reads `+5` as a number, and cron does not.
    if text.starts_with('+') { None } else { text.parse().ok() }
}
