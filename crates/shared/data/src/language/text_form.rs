//! The functions of one text whose settings are written out, so that they can be compiled and reviewed.

use bumpalo::Bump;
use chrono::SecondsFormat;
use handoff_schemas::data::DecimalMark;
use regex::Regex;

use super::{
    ValueKind,
    functions::require_short,
    syntax::Syntax,
    typing::{MANY, require_count},
};
use crate::{
    error::RowResult,
    value::{
        Datum, Value, date,
        spelling::{self, Marks},
    },
};

#[derive(Debug)]
pub enum TextForm {
    Matches(Regex),
    Extract(Regex),
    ReplacePattern(Regex, String),
    Number(Marks),
    Date(Vec<date::DateFormat>),
    Utc(Vec<date::DateFormat>),
    FormatDate(date::DateFormat),
}

impl TextForm {
    /// With the kind that it gives. `None` for any other function.
    pub fn new(name: &str, arguments: &[Syntax]) -> Result<Option<(Self, ValueKind)>, String> {
        let settings = |count| {
            require_count(name, arguments.len(), count)?;
            let text = |setting: &Syntax| match setting {
                Syntax::Literal(Datum::Text(text)) => Ok(text.clone()),
                _ => Err(format!("every argument of `{name}` but the first must be a quoted text")),
            };
            arguments[1..].iter().map(text).collect::<Result<Vec<_>, _>>()
        };
        let pattern = |text: &str| Regex::new(text).map_err(|error| format!("the pattern is wrong: {error}"));
        let formats = |default: &str| {
            let stated = Some(settings(1..=MANY)?).filter(|stated| !stated.is_empty());
            stated
                .unwrap_or_else(|| vec![default.into()])
                .iter()
                .map(|text| date::DateFormat::new(text))
                .collect::<Result<_, _>>()
        };
        Ok(Some(match name {
            "matches" => (Self::Matches(pattern(&settings(2..=2)?[0])?), ValueKind::Boolean),
            "extract" => (Self::Extract(pattern(&settings(2..=2)?[0])?), ValueKind::Text),
            "replace_pattern" => {
                let settings = settings(3..=3)?;
                (Self::ReplacePattern(pattern(&settings[0])?, settings[1].clone()), ValueKind::Text)
            }
            "number" => {
                let marks = match settings(1..=2)?.first().map(String::as_str) {
                    None => Marks::LikelyPoint,
                    Some(".") => Marks::StatedResult(DecimalMark::Point),
                    Some(",") => Marks::StatedResult(DecimalMark::Comma),
                    Some(_) => return Err("a decimal mark is '.' or ','".into()),
                };
                (Self::Number(marks), ValueKind::Number)
            }
            "date" => (Self::Date(formats("%Y-%m-%d")?), ValueKind::Date),
            "utc" => (Self::Utc(formats("%+")?), ValueKind::Text),
            "format_date" => {
                (Self::FormatDate(date::DateFormat::new(&settings(2..=2)?[0])?), ValueKind::Text)
            }
            _ => return Ok(None),
        }))
    }

    pub fn apply<'a>(&'a self, value: Value<'a>, arena: &'a Bump) -> RowResult<Value<'a>> {
        if let (Self::Number(_), Value::Number(_)) = (self, value) {
            return Ok(value);
        }
        let text = value.text()?;
        Ok(match self {
            Self::Number(_) | Self::Date(_) | Self::Utc(_) if text.trim().is_empty() => Value::Null,
            Self::Matches(pattern) => Value::boolean(pattern.is_match(text)),
            Self::Extract(pattern) => {
                let group = usize::from(pattern.captures_len() > 1);
                let found = pattern.captures(text).and_then(|groups| groups.get(group));
                found.map_or(Value::Null, |found| Value::Text(found.as_str()))
            }
            Self::ReplacePattern(pattern, replacement) => {
                let mut replaced = String::new();
                let mut at = 0;
                for groups in pattern.captures_iter(text) {
                    replaced += &text[at..groups.get_match().start()];
                    groups.expand(replacement, &mut replaced);
                    at = groups.get_match().end();
                    require_short(replaced.len())?;
                }
                Value::Text(arena.alloc_str(&(replaced + &text[at..])))
            }
            Self::Number(marks) => Value::Number(spelling::read(text, *marks, arena)?),
            Self::Date(formats) => date::value(Some(date::read(text.trim(), formats)?), arena)?,
            Self::Utc(formats) => {
                let time = date::read_time(text.trim(), formats)?.and_utc();
                Value::Text(arena.alloc_str(&time.to_rfc3339_opts(SecondsFormat::AutoSi, true)))
            }
            Self::FormatDate(format) => Value::Text(arena.alloc_str(&format.write(date::of(value)?)?)),
        })
    }
}
