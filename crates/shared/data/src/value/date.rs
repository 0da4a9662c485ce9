//! Dates and times. A spelling is read only by formats that were stated, and only if they agree.

use std::{fmt::Write as _, sync::LazyLock};

use bumpalo::Bump;
use chrono::{
    Datelike, NaiveDate, NaiveDateTime,
    format::{self, Item, Parsed, StrftimeItems},
};
use handoff_schemas::text::quote;

use super::Value;
use crate::error::{RowError, RowResult};

/// Why a date in any other form than ours is refused.
pub const HINT: &str = "day and month are never guessed: write dates as 2027-04-03, or read the field as text \
    and state its format in the skill, as in date(x, '%d/%m/%Y')";

/// A `strftime` format.
#[derive(Debug)]
pub struct DateFormat(Vec<Item<'static>>);

impl DateFormat {
    pub fn new(text: &str) -> Result<Self, String> {
        match StrftimeItems::new(text).parse_to_owned() {
            Ok(items) if text.contains('%') => Ok(Self(items)),
            _ => Err(format!("{} is not a date format such as '%d/%m/%Y'", quote(text))),
        }
    }

    fn parse(&self, text: &str) -> Option<Parsed> {
        let mut parsed = Parsed::new();
        format::parse(&mut parsed, text, self.0.iter()).ok().map(|()| parsed)
    }

    pub fn write(&self, date: NaiveDate) -> RowResult<String> {
        let mut text = String::new();
        let no_time = |_| RowError::new("the format asks for a time, and a date has none", "fix the format");
        write!(text, "{}", date.format_with_items(self.0.iter())).map_err(no_time)?;
        Ok(text)
    }
}

/// Reads `2027-01-31`, and nothing else.
pub fn iso(text: &str) -> Option<NaiveDate> {
    let is_in_place = |(index, byte): (usize, u8)| {
        if index == 4 || index == 7 { byte == b'-' } else { byte.is_ascii_digit() }
    };
    if text.len() != 10 || !text.bytes().enumerate().all(is_in_place) {
        return None;
    }
    NaiveDate::from_ymd_opt(text[..4].parse().ok()?, text[5..7].parse().ok()?, text[8..].parse().ok()?)
}

pub fn of(value: Value<'_>) -> RowResult<NaiveDate> {
    iso(value.text()?).ok_or_else(|| RowError::new(format!("{value} is not a date as YYYY-MM-DD"), HINT))
}

pub fn value(date: Option<NaiveDate>, arena: &Bump) -> RowResult<Value<'_>> {
    let date = date.filter(|date| (0..=9999).contains(&date.year()));
    let date = date.ok_or_else(|| RowError::new("the date is not in the years 0 to 9999", "fix the row"))?;
    Ok(Value::Text(arena.alloc_str(&date.to_string())))
}

/// A CSV cell in our form if its own leaves no doubt of the day and the month, or else as it is.
pub fn respelled<'a>(text: &'a str, arena: &'a Bump) -> Value<'a> {
    static SURE: LazyLock<Vec<DateFormat>> = LazyLock::new(|| {
        let formats = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y"];
        formats.into_iter().flat_map(DateFormat::new).collect()
    });
    if iso(text).is_some() {
        return Value::Text(text);
    }
    read(text.trim(), &SURE).and_then(|date| value(Some(date), arena)).unwrap_or(Value::Text(text))
}

pub fn read(text: &str, formats: &[DateFormat]) -> RowResult<NaiveDate> {
    agreed(text, formats, |parsed| parsed.to_naive_date().ok())
}

/// A time with no offset is taken to be in UTC.
pub fn read_time(text: &str, formats: &[DateFormat]) -> RowResult<NaiveDateTime> {
    agreed(text, formats, |parsed| match parsed.offset() {
        Some(_) => Some(parsed.to_datetime().ok()?.naive_utc()),
        None => parsed.to_naive_datetime_with_offset(0).ok(),
    })
}

fn agreed<T: Datelike + PartialEq + std::fmt::Display>(
    text: &str,
    formats: &[DateFormat],
    finish: impl Fn(Parsed) -> Option<T>,
) -> RowResult<T> {
    // `%Y` would take the `27` of `3/4/27` for the year 27.
    let mut readings = (formats.iter().filter_map(|format| finish(format.parse(text)?)))
        .filter(|reading| (1000..=9999).contains(&reading.year()));
    let Some(first) = readings.next() else {
        let hint = "fix the row, add its format to the skill, or report it as an issue with `try`";
        return Err(RowError::new(
            format!("{} is not a date in any of the skill's formats", quote(text)),
            hint,
        ));
    };
    match readings.find(|other| *other != first) {
        None => Ok(first),
        Some(other) => Err(RowError::new(
            format!("{} is ambiguous: it may be {first} or {other}", quote(text)),
            "keep only the format that this file uses, or report such rows as issues with `try`",
        )),
    }
}
