//! One field of one row. It borrows from the input or from an arena, so a row costs no allocation.

pub mod date;
pub mod nested;
pub mod number;
pub mod short;
pub mod spelling;

use std::{cmp::Ordering, fmt};

use bumpalo::Bump;
use handoff_schemas::text::{quote, shorten};
use number::Digits;

use crate::error::{RowError, RowResult};

/// It is made of whole words, with no `bool` inside. Otherwise it is moved in overlapping pieces, each of
/// which stalls the processor until the one before it is stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(usize)]
pub enum Datum<T> {
    #[default]
    Null,
    False,
    True,
    /// A date is text too, as `2027-01-31`.
    Text(T),
    /// The digits of a JSON number, as they were read.
    Number(T),
    /// A list or an object, as compact JSON.
    Nested(T),
}

pub type Value<'a> = Datum<&'a str>;

/// A field that a row may lack.
pub type Cell<'a> = Option<Value<'a>>;

/// To a skill, a field that the row lacks is null.
#[inline(always)]
pub fn at<'a>(row: &[Cell<'a>], register: usize) -> Value<'a> {
    row[register].unwrap_or_default()
}

impl<T> Datum<T> {
    pub fn boolean(holds: bool) -> Self {
        if holds { Self::True } else { Self::False }
    }

    pub fn map<'s, U>(&'s self, convert: impl FnOnce(&'s T) -> U) -> Datum<U> {
        match self {
            Self::Null => Datum::Null,
            Self::False => Datum::False,
            Self::True => Datum::True,
            Self::Text(text) => Datum::Text(convert(text)),
            Self::Number(digits) => Datum::Number(convert(digits)),
            Self::Nested(json) => Datum::Nested(convert(json)),
        }
    }
}

impl Datum<String> {
    pub fn borrowed(&self) -> Value<'_> {
        self.map(String::as_str)
    }
}

impl<'a> Value<'a> {
    pub fn owned(self) -> Datum<String> {
        self.map(|text| (*text).to_owned())
    }

    pub fn whole(number: impl fmt::Display, arena: &'a Bump) -> Self {
        Self::Number(arena.alloc_str(&number.to_string()))
    }

    #[inline]
    pub fn is_null(self) -> bool {
        matches!(self, Self::Null)
    }

    /// The value as a cell of a spreadsheet shows it.
    #[inline]
    pub fn spelled(self) -> &'a str {
        match self {
            Self::Null => "",
            Self::True => "true",
            Self::False => "false",
            Self::Text(text) | Self::Number(text) | Self::Nested(text) => text,
        }
    }

    #[inline]
    pub fn text(&self) -> RowResult<&'a str> {
        if let Self::Text(text) = *self { Ok(text) } else { Err(self.is_not("text")) }
    }

    #[inline]
    pub fn digits(&self) -> RowResult<&'a str> {
        if let Self::Number(digits) = *self { Ok(digits) } else { Err(self.is_not("a number")) }
    }

    /// Null counts as false.
    #[inline]
    pub fn is_true(self) -> RowResult<bool> {
        match self {
            Self::True => Ok(true),
            Self::False | Self::Null => Ok(false),
            _ => Err(self.is_not("true or false")),
        }
    }

    #[cold]
    pub fn is_not(&self, wanted: &str) -> RowError {
        RowError::new(
            format!("expected {wanted}, and found {self}"),
            "fix the row, or the field's type in the contract",
        )
    }

    /// Orders two values of one type: text by code point, and numbers by value.
    pub fn compare(self, other: Value<'_>) -> RowResult<Ordering> {
        match (self, other) {
            (Self::Text(one), Value::Text(other)) => Ok(one.cmp(other)),
            (Self::Number(one), Value::Number(other)) => Ok(number::compare(one, other)),
            (Self::False | Self::True, Value::False | Value::True) => {
                Ok(self.is_true()?.cmp(&other.is_true()?))
            }
            (Self::Nested(one), Value::Nested(other)) => {
                Ok(nested::canonical(one).cmp(&nested::canonical(other)))
            }
            _ => Err(RowError::new(
                format!("{self} cannot be compared with {other}"),
                "give the field one type in the contract, or convert it with `number` or `text`",
            )),
        }
    }

    /// Null equals only null.
    pub fn equals(self, other: Value<'_>) -> RowResult<bool> {
        if self.is_null() || other.is_null() {
            return Ok(self.is_null() && other.is_null());
        }
        self.compare(other).map(Ordering::is_eq)
    }

    /// Appends bytes that are equal for equal values, sort as the values do, and are a prefix of no others.
    #[inline]
    pub fn push_key(self, key: &mut Vec<u8>) {
        fn push_text(tag: u8, text: &str, key: &mut Vec<u8>) {
            key.push(tag);
            // UTF-8 has no byte 0xff, so adding one frees 0 to end the text.
            key.extend(text.bytes().map(|byte| byte + 1));
            key.push(0);
        }
        match self {
            Self::False => key.push(0),
            Self::True => key.push(1),
            Self::Number(digits) => {
                key.push(2);
                Digits::of(digits).push_key(key);
            }
            Self::Text(text) => push_text(3, text, key),
            Self::Nested(json) => push_text(4, &nested::canonical(json), key),
            Self::Null => key.push(0xff),
        }
    }
}

/// For messages.
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Text(text) => write!(f, "the text {}", quote(text)),
            Self::Number(digits) => write!(f, "the number {}", shorten(digits, 80)),
            Self::False | Self::True | Self::Nested(_) => f.write_str(&shorten(self.spelled(), 80)),
        }
    }
}
