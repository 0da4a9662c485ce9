//! The functions that take a fixed number of values, none of them null.

use bumpalo::Bump;
use chrono::TimeDelta;
use rust_decimal::{Decimal, RoundingStrategy};

use super::ValueKind::{self, Any, Boolean, Date, Nested, Number, Text};
use crate::{
    error::{RowError, RowResult},
    value::{
        Value, date, nested,
        number::{self, decimal, small},
    },
};

pub const ARGUMENTS_MAX: usize = 3;
/// The longest text that a skill may make.
const TEXT_BYTES_MAX: usize = 16 << 20;

type Arguments<'a> = [Value<'a>; ARGUMENTS_MAX];
pub type Implementation = for<'a> fn(&Arguments<'a>, &'a Bump) -> RowResult<Value<'a>>;

pub struct Function {
    pub name: &'static str,
    pub takes: &'static [ValueKind],
    pub gives: ValueKind,
    pub run: Implementation,
}

const fn function(
    name: &'static str,
    takes: &'static [ValueKind],
    gives: ValueKind,
    run: Implementation,
) -> Function {
    Function { name, takes, gives, run }
}

#[rustfmt::skip]
pub const FUNCTIONS: &[Function] = &[
    function("trim", &[Text], Text, |[text, ..], _| Ok(Value::Text(trim(text.text()?)))),
    function("squish", &[Text], Text, squish),
    function("lower", &[Text], Text, |[text, ..], arena| made(&text.text()?.to_lowercase(), arena)),
    function("upper", &[Text], Text, |[text, ..], arena| made(&text.text()?.to_uppercase(), arena)),
    function("title", &[Text], Text, title),
    function("length", &[Any], Number, length),
    function("replace", &[Text, Text, Text], Text, replace),
    function("slice", &[Text, Number, Number], Text, slice),
    function("pad_left", &[Text, Number, Text], Text, pad_left),
    function("part", &[Text, Text, Number], Text, part),
    function("contains", &[Text, Text], Boolean, |pair, _| holds(pair, |text, other| text.contains(other))),
    function("starts_with", &[Text, Text], Boolean, |pair, _| holds(pair, |text, other| text.starts_with(other))),
    function("ends_with", &[Text, Text], Boolean, |pair, _| holds(pair, |text, other| text.ends_with(other))),
    function("text", &[Any], Text, |[value, ..], _| Ok(Value::Text(value.spelled()))),
    function("split", &[Text, Text], Nested, split),
    function("join", &[Nested, Text], Text, join),
    function("get", &[Nested, Any], Any, get),
    function("round", &[Number, Number], Number, |pair, arena| round(pair, arena, RoundingStrategy::MidpointAwayFromZero)),
    function("round_even", &[Number, Number], Number, |pair, arena| round(pair, arena, RoundingStrategy::MidpointNearestEven)),
    function("floor", &[Number], Number, |[value, ..], arena| Ok(number::value(decimal(*value)?.floor(), arena))),
    function("abs", &[Number], Number, |[value, ..], _| Ok(Value::Number(value.digits()?.trim_start_matches('-')))),
    function("add_days", &[Date, Number], Date, add_days),
    function("days_between", &[Date, Date], Number, days_between),
];

pub fn require_short(bytes: usize) -> RowResult<()> {
    if bytes <= TEXT_BYTES_MAX {
        return Ok(());
    }
    Err(RowError::limit(
        format!("it makes a text above the limit of {} MiB", TEXT_BYTES_MAX >> 20),
        "fix the skill",
    ))
}

fn made<'a>(text: &str, arena: &'a Bump) -> RowResult<Value<'a>> {
    require_short(text.len()).map(|()| Value::Text(arena.alloc_str(text)))
}

#[inline(always)]
fn trim(text: &str) -> &str {
    let text = text.trim_ascii();
    let is_plain = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_graphic);
    if is_plain(text.as_bytes().first()) && is_plain(text.as_bytes().last()) { text } else { text.trim() }
}

fn squish<'a>([text, ..]: &Arguments<'a>, arena: &'a Bump) -> RowResult<Value<'a>> {
    made(&text.text()?.split_whitespace().collect::<Vec<_>>().join(" "), arena)
}

fn title<'a>([text, ..]: &Arguments<'a>, arena: &'a Bump) -> RowResult<Value<'a>> {
    let mut titled = String::new();
    let mut starts_word = true;
    for letter in text.text()?.to_lowercase().chars() {
        if starts_word {
            titled.extend(letter.to_uppercase())
        } else {
            titled.push(letter)
        }
        starts_word = letter.is_whitespace() || letter == '-';
    }
    made(&titled, arena)
}

fn length<'a>([value, ..]: &Arguments<'a>, arena: &'a Bump) -> RowResult<Value<'a>> {
    let count = match value {
        Value::Nested(_) => nested::items(*value, arena)?.len(),
        _ => value.text()?.chars().count(),
    };
    Ok(Value::whole(count, arena))
}

fn separator(value: Value<'_>) -> RowResult<&str> {
    Some(value.text()?).filter(|text| !text.is_empty()).ok_or_else(|| value.is_not("a text to look for"))
}

fn replace<'a>([text, old, new]: &Arguments<'a>, arena: &'a Bump) -> RowResult<Value<'a>> {
    let whole = text.text()?;
    let old = separator(*old)?;
    let new = new.text()?;
    match whole.matches(old).count() {
        0 => Ok(*text),
        count => require_short(count * new.len()).and_then(|()| made(&whole.replace(old, new), arena)),
    }
}

/// The index of a position that counts from 1, or back from -1.
fn index(position: Value<'_>, length: usize) -> RowResult<Option<usize>> {
    match small(position)? {
        0 => Err(position.is_not("a position from 1, or from -1 at the end")),
        back @ ..0 => Ok(length.checked_sub(back.unsigned_abs() as usize)),
        forth => Ok(Some(forth as usize - 1)),
    }
}

fn slice<'a>([text, from, count]: &Arguments<'a>, _: &'a Bump) -> RowResult<Value<'a>> {
    let offset = |text: &str, chars: usize| text.char_indices().nth(chars).map_or(text.len(), |(at, _)| at);
    let text = text.text()?;
    let rest = &text[offset(text, index(*from, text.chars().count())?.unwrap_or(0))..];
    Ok(Value::Text(&rest[..offset(rest, small(*count)?.max(0) as usize)]))
}

fn pad_left<'a>([text, width, filler]: &Arguments<'a>, arena: &'a Bump) -> RowResult<Value<'a>> {
    let text = text.text()?;
    let filler = filler.text()?;
    let missing = (small(*width)?.max(0) as usize).saturating_sub(text.chars().count());
    require_short(missing)?;
    made(&filler.chars().cycle().take(missing).chain(text.chars()).collect::<String>(), arena)
}

fn part<'a>([text, between, position]: &Arguments<'a>, _: &'a Bump) -> RowResult<Value<'a>> {
    let mut parts = text.text()?.split(separator(*between)?);
    let found = index(*position, parts.clone().count())?.and_then(|index| parts.nth(index));
    Ok(found.map_or(Value::Null, Value::Text))
}

fn holds<'a>([text, other, _]: &Arguments<'a>, test: fn(&str, &str) -> bool) -> RowResult<Value<'a>> {
    Ok(Value::boolean(test(text.text()?, other.text()?)))
}

fn split<'a>([text, between, _]: &Arguments<'a>, arena: &'a Bump) -> RowResult<Value<'a>> {
    let parts = text.text()?.split(separator(*between)?).map(trim).filter(|part| !part.is_empty());
    Ok(nested::list(parts.map(Value::Text), arena))
}

fn join<'a>([list, between, _]: &Arguments<'a>, arena: &'a Bump) -> RowResult<Value<'a>> {
    let items = nested::items(*list, arena)?;
    let between = between.text()?;
    require_short(items.len() * between.len())?;
    let texts: Vec<_> = items.into_iter().filter(|item| !item.is_null()).map(Value::spelled).collect();
    made(&texts.join(between), arena)
}

fn get<'a>([whole, key, _]: &Arguments<'a>, arena: &'a Bump) -> RowResult<Value<'a>> {
    let found = if let Value::Text(key) = key {
        nested::members(*whole, arena)?.into_iter().find(|(name, _)| name == key).map(|(_, value)| value)
    } else {
        let items = nested::items(*whole, arena)?;
        index(*key, items.len())?.and_then(|index| items.get(index).copied())
    };
    Ok(found.unwrap_or_default())
}

fn round<'a>(
    [value, places, _]: &Arguments<'a>,
    arena: &'a Bump,
    ties: RoundingStrategy,
) -> RowResult<Value<'a>> {
    let count = u32::try_from(small(*places)?).map_err(|_| places.is_not("a number of places"))?;
    let mut rounded = decimal(*value)?.round_dp_with_strategy(count, ties);
    rounded.rescale(count.min(Decimal::MAX_SCALE));
    if rounded.scale() == count {
        Ok(number::value(rounded, arena))
    } else {
        Err(number::too_long("the result"))
    }
}

fn add_days<'a>([from, days, _]: &Arguments<'a>, arena: &'a Bump) -> RowResult<Value<'a>> {
    let from = date::of(*from)?;
    let days = TimeDelta::try_days(small(*days)?);
    date::value(days.and_then(|days| from.checked_add_signed(days)), arena)
}

fn days_between<'a>([from, to, _]: &Arguments<'a>, arena: &'a Bump) -> RowResult<Value<'a>> {
    Ok(Value::whole((date::of(*to)? - date::of(*from)?).num_days(), arena))
}
