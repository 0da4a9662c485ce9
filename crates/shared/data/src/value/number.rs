//! Numbers as their digits. Any can be compared; arithmetic is exact up to 28 digits, and refuses beyond.

use std::cmp::Ordering;

use bumpalo::Bump;
use handoff_schemas::text::shorten;
use rust_decimal::Decimal;

use super::{Value, short::Short};
use crate::error::{RowError, RowResult};

/// Where the JSON number that starts at `at` ends, if one does start there.
#[inline(always)]
pub fn end(bytes: &[u8], mut at: usize) -> Option<usize> {
    let digits_end = |from: usize| {
        let count = bytes.get(from..)?.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then_some(from + count)
    };
    at += usize::from(bytes.get(at) == Some(&b'-'));
    at = if bytes.get(at) == Some(&b'0') { at + 1 } else { digits_end(at)? };
    if bytes.get(at) == Some(&b'.') {
        at = digits_end(at + 1)?;
    }
    if let Some(b'e' | b'E') = bytes.get(at) {
        at = digits_end(at + 1 + usize::from(matches!(bytes.get(at + 1), Some(b'+' | b'-'))))?;
    }
    Some(at)
}

/// A JSON number of any size, as 0.DIGITS times a power of ten, with no zero at either end of DIGITS.
pub struct Digits<'a> {
    sign: Ordering,
    exponent: i64,
    runs: [&'a str; 2],
}

impl<'a> Digits<'a> {
    pub fn of(number: &'a str) -> Self {
        let unsigned = number.trim_start_matches('-');
        let (mantissa, power) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let beyond = if power.starts_with('-') { i64::MIN } else { i64::MAX };
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let whole = whole.trim_start_matches('0');
        let fraction = fraction.trim_end_matches('0');
        let (point, runs) = match (whole, fraction.trim_start_matches('0')) {
            ("", "") => return Self { sign: Ordering::Equal, exponent: 0, runs: [""; 2] },
            ("", digits) => (digits.len() as i64 - fraction.len() as i64, ["", digits]),
            (_, "") => (whole.len() as i64, [whole.trim_end_matches('0'), ""]),
            _ => (whole.len() as i64, [whole, fraction]),
        };
        let sign = if number.starts_with('-') { Ordering::Less } else { Ordering::Greater };
        Self { sign, exponent: power.parse().unwrap_or(beyond).saturating_add(point), runs }
    }

    fn digits(&self) -> impl Iterator<Item = u8> {
        self.runs[0].bytes().chain(self.runs[1].bytes())
    }

    pub fn is_whole(&self) -> bool {
        self.exponent >= (self.runs[0].len() + self.runs[1].len()) as i64
    }

    pub fn push_key(&self, key: &mut Vec<u8>) {
        key.push((self.sign as i8 + 1) as u8);
        let flip = if self.sign.is_lt() { 0xff } else { 0 };
        let exponent = (self.exponent ^ i64::MIN).to_be_bytes();
        key.extend(exponent.into_iter().chain(self.digits()).chain([0]).map(|byte| byte ^ flip));
    }

    /// One spelling for each value.
    pub fn canonical(&self) -> String {
        let sign = if self.sign.is_lt() { "-" } else { "" };
        format!("{sign}0.{}{}0e{}", self.runs[0], self.runs[1], self.exponent)
    }
}

pub fn compare(one: &str, other: &str) -> Ordering {
    if let (Some(one), Some(other)) = (Short::read(one), Short::read(other))
        && let Some(order) = one.compare(other)
    {
        return order;
    }
    let one = Digits::of(one);
    let other = Digits::of(other);
    let size = one.exponent.cmp(&other.exponent).then_with(|| one.digits().cmp(other.digits()));
    one.sign.cmp(&other.sign).then(if one.sign.is_lt() { size.reverse() } else { size })
}

#[inline]
pub fn is_whole(number: &str) -> bool {
    number.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') || Digits::of(number).is_whole()
}

pub fn decimal(value: Value<'_>) -> RowResult<Decimal> {
    let digits = value.digits()?;
    if let Some(short) = Short::read(digits) {
        return Ok(short.into());
    }
    let read = if digits.contains(['e', 'E']) { Decimal::from_scientific } else { Decimal::from_str_exact };
    // `from_scientific` may round.
    let exact = read(digits).ok().filter(|read| compare(&read.to_string(), digits).is_eq());
    exact.ok_or_else(|| too_long(&shorten(digits, 80)))
}

/// A count, a position or a number of places.
pub fn small(value: Value<'_>) -> RowResult<i64> {
    let whole = Short::read(value.digits()?).and_then(Short::whole);
    whole.ok_or_else(|| value.is_not("a whole number of at most 18 digits"))
}

pub fn value(number: Decimal, arena: &Bump) -> Value<'_> {
    let Ok(mut units) = u64::try_from(number.mantissa().unsigned_abs()) else {
        return Value::Number(arena.alloc_str(number.array_string().as_ref()));
    };
    // `Decimal` writes with 96-bit divisions, and would give zero a sign.
    let is_negative = units > 0 && number.is_sign_negative();
    let places = number.scale() as usize;
    let digits = (units.checked_ilog10().unwrap_or(0) as usize).max(places) + 1;
    let text = arena.alloc_slice_fill_copy(usize::from(is_negative) + digits + usize::from(places > 0), b'-');
    for (place, byte) in text[usize::from(is_negative)..].iter_mut().rev().enumerate() {
        if place == places && place > 0 {
            *byte = b'.';
        } else {
            *byte = b'0' + (units % 10) as u8;
            units /= 10;
        }
    }
    Value::Number(str::from_utf8(text).expect("digits are text"))
}

/// When a result does not fit, `Decimal` rounds it in silence. Only its lost places show that.
fn with_all_places(result: Option<Decimal>, places: u32, is_exact: bool) -> RowResult<Decimal> {
    match result {
        Some(result) if result.scale() == places => Ok(result),
        Some(mut result) if is_exact => {
            result.rescale(places);
            Ok(result)
        }
        _ => Err(too_long("the result")),
    }
}

pub fn add(one: Decimal, other: Decimal) -> RowResult<Decimal> {
    with_all_places(one.checked_add(other), one.scale().max(other.scale()), one.is_zero() || other.is_zero())
}

pub fn multiply(one: Decimal, other: Decimal) -> RowResult<Decimal> {
    with_all_places(one.checked_mul(other), one.scale() + other.scale(), one.is_zero() || other.is_zero())
}

#[cold]
pub fn too_long(what: &str) -> RowError {
    RowError::new(
        format!("{what} needs more than the 28 digits that arithmetic has"),
        "round the factors first, or keep so long a number as text",
    )
}
