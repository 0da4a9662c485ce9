//! The JSON types that a field may have.

use serde_json::Value as Json;

use crate::value::{Cell, Value, number};

/// References are followed this far in search of a type.
const DEPTH_MAX: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Types(u8);

impl Types {
    pub const NULL: Self = Self(1);
    pub const BOOLEAN: Self = Self(2);
    pub const TEXT: Self = Self(4);
    pub const INTEGER: Self = Self(8);
    pub const NUMBER: Self = Self(8 | 16);
    const LIST: Self = Self(32);
    const OBJECT: Self = Self(64);
    pub const NESTED: Self = Self(32 | 64);
    pub const ALL: Self = Self(127);
    const ABSENT: Self = Self(128);
    const NONE: Self = Self(0);

    const NAMED: [(&str, &str, Self); 7] = [
        ("string", "text", Self::TEXT),
        ("number", "a number", Self::NUMBER),
        ("integer", "a whole number", Self::INTEGER),
        ("boolean", "true or false", Self::BOOLEAN),
        ("array", "a list", Self::LIST),
        ("object", "an object", Self::OBJECT),
        ("null", "null", Self::NULL),
    ];

    /// Every type that a value could have and pass `schema`, which is part of `root`.
    pub fn allowed_by(schema: &Json, root: &Json) -> Self {
        Self::within(schema, root, DEPTH_MAX)
    }

    fn within(schema: &Json, root: &Json, depth: usize) -> Self {
        let union = |list: &Json, types: &dyn Fn(&Json) -> Self| {
            Some(Self(list.as_array()?.iter().fold(0, |all, item| all | types(item).0)))
        };
        let named = |name: &Json| {
            Self::NAMED.iter().find(|named| *name == named.0).map_or(Self::NONE, |named| named.2)
        };
        let inner =
            |schema: &Json| depth.checked_sub(1).map_or(Self::ALL, |depth| Self::within(schema, root, depth));
        let referred = schema["$ref"].as_str().and_then(|target| root.pointer(target.strip_prefix('#')?));
        let limits = [
            (*schema == false).then_some(Self::NONE),
            schema.get("type").map(|names| union(names, &named).unwrap_or_else(|| named(names))),
            schema.get("const").map(Self::of),
            union(&schema["enum"], &Self::of),
            union(&schema["anyOf"], &inner),
            union(&schema["oneOf"], &inner),
            referred.map(inner),
        ];
        Self(limits.into_iter().flatten().fold(Self::ALL.0, |all, limit| all & limit.0))
    }

    fn of(value: &Json) -> Self {
        match value {
            Json::Null => Self::NULL,
            Json::Bool(_) => Self::BOOLEAN,
            Json::Number(_) => Self::NUMBER,
            Json::String(_) => Self::TEXT,
            Json::Array(_) => Self::LIST,
            Json::Object(_) => Self::OBJECT,
        }
    }

    #[inline]
    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether every value but null is of the other's types.
    pub fn is_only(self, other: Self) -> bool {
        Self(other.0 | Self::NULL.0).includes(self)
    }

    /// Types that admit all these cells, whatever they hold. None does if one is absent.
    #[inline(never)]
    pub(super) fn among<'c>(cells: impl Iterator<Item = &'c Cell<'c>>) -> Self {
        Self(cells.fold(0, |all, cell| all | cell.map_or(Self::ABSENT, Self::like).0))
    }

    #[inline(always)]
    fn like(value: Value<'_>) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::False | Value::True => Self::BOOLEAN,
            Value::Text(_) => Self::TEXT,
            Value::Number(_) => Self::NUMBER,
            Value::Nested(_) => Self::NESTED,
        }
    }

    #[inline(always)]
    pub(super) fn includes(self, other: Self) -> bool {
        other.0 & !self.0 == 0
    }

    #[inline(always)]
    pub fn admits(self, value: Value<'_>) -> bool {
        self.includes(Self::like(value))
            || match value {
                Value::Number(digits) => self.meets(Self::INTEGER) && number::is_whole(digits),
                Value::Nested(json) => {
                    self.meets(if json.starts_with('[') { Self::LIST } else { Self::OBJECT })
                }
                Value::Null | Value::False | Value::True | Value::Text(_) => false,
            }
    }

    pub fn describe(self) -> String {
        let mut left = self.0;
        let mut words = Vec::new();
        for (_, word, types) in Self::NAMED {
            if left & types.0 == types.0 {
                left &= !types.0;
                words.push(word);
            }
        }
        if words.is_empty() { "no value".into() } else { words.join(" or ") }
    }
}
