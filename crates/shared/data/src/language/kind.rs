//! What an expression is known to give before any row is read. Each kind may also be null.

use std::fmt;

use crate::{
    shape::{Field, Types},
    value::{Value, date},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    /// The contract does not say, so each value is checked when it is used.
    Any,
    Null,
    Boolean,
    Text,
    /// Text in the form 2027-01-31.
    Date,
    Number,
    Nested,
}

impl ValueKind {
    pub fn of_field(field: &Field) -> Self {
        let kinds = [Self::Text, Self::Boolean, Self::Number, Self::Nested];
        match kinds.into_iter().find(|kind| field.types.is_only(kind.types())) {
            Some(Self::Text) if field.is_date => Self::Date,
            kind => kind.unwrap_or(Self::Any),
        }
    }

    pub(super) fn of_value(value: Value<'_>) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::False | Value::True => Self::Boolean,
            Value::Text(text) if date::iso(text).is_some() => Self::Date,
            Value::Text(_) => Self::Text,
            Value::Number(_) => Self::Number,
            Value::Nested(_) => Self::Nested,
        }
    }

    pub(super) fn types(self) -> Types {
        match self {
            Self::Any | Self::Null => Types::ALL,
            Self::Boolean => Types::BOOLEAN,
            Self::Text | Self::Date => Types::TEXT,
            Self::Number => Types::NUMBER,
            Self::Nested => Types::NESTED,
        }
    }

    pub fn fits(self, wanted: Self) -> bool {
        self == Self::Any || wanted == Self::Any || self.common(wanted) == Ok(wanted)
    }

    /// The kind of a value that may be either.
    pub(super) fn common(self, other: Self) -> Result<Self, String> {
        match (self, other) {
            (Self::Null, kind) | (kind, Self::Null) => Ok(kind),
            (Self::Any, _) | (_, Self::Any) => Ok(Self::Any),
            (Self::Date, Self::Text) | (Self::Text, Self::Date) => Ok(Self::Text),
            _ if self == other => Ok(self),
            _ => Err(format!("it mixes {self} with {other}; convert one with `number`, `text` or `date`")),
        }
    }
}

impl fmt::Display for ValueKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Any => "any value",
            Self::Null => "null",
            Self::Boolean => "true or false",
            Self::Text => "text",
            Self::Date => "a date",
            Self::Number => "a number",
            Self::Nested => "a list or an object",
        })
    }
}
