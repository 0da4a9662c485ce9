//! One field of a row's schema, compiled to the few comparisons that it needs.

use std::cmp::Ordering;

use bumpalo::Bump;
use foldhash::HashSet;
use handoff_schemas::text::{quote, shorten};
use regex::Regex;
use serde_json::Value as Json;

use super::{FIX_HINT, Types, is_annotation};
use crate::{
    error::{RowError, RowResult},
    value::{
        Cell, Value, date, nested, number,
        spelling::{self, Marks},
    },
};

#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub is_required: bool,
    pub types: Types,
    pub is_date: bool,
    /// The field's own JSON Schema.
    pub schema: Json,
    /// Some keyword of it is left to the general validator.
    pub(super) needs_validator: bool,
    rules: Vec<FieldRule>,
    /// What an empty CSV cell stands for.
    empty_cell: Cell<'static>,
}

#[derive(Clone, Debug)]
enum FieldRule {
    LengthMin(usize),
    LengthMax(usize),
    Pattern(Regex),
    TextIn(HashSet<String>),
    Date,
    /// How a number must compare with a limit, and those words for it.
    Bound(String, fn(Ordering) -> bool, &'static str),
}

impl Field {
    pub fn new(name: &str, schema: &Json, is_required: bool, root: &Json) -> Self {
        let keywords = schema.as_object().into_iter().flatten();
        let rules: Vec<_> = (keywords.filter(|(key, _)| *key != "type" && !is_annotation(key)))
            .map(|(key, value)| FieldRule::new(key, value))
            .collect();
        let mut field = Self {
            name: name.into(),
            is_required,
            types: Types::allowed_by(schema, root),
            is_date: schema["format"] == "date",
            schema: schema.clone(),
            needs_validator: rules.iter().any(Option::is_none),
            rules: rules.into_iter().flatten().collect(),
            empty_cell: None,
        };
        let takes_empty_text = field.check(Some(Value::Text(""))).is_ok() && schema.get("format").is_none();
        field.empty_cell = if field.types != Types::ALL && field.types.meets(Types::NULL) {
            Some(Value::Null)
        } else {
            takes_empty_text.then_some(Value::Text(""))
        };
        field
    }

    /// Whether every value of these types passes.
    pub(super) fn takes_any(&self, types: Types) -> bool {
        self.rules.is_empty() && self.types.includes(types)
    }

    #[inline(always)]
    pub(super) fn check(&self, cell: Cell<'_>) -> RowResult<()> {
        match cell {
            Some(value) if self.types.admits(value) => {
                self.rules.iter().try_for_each(|rule| rule.check(value))
            }
            Some(value) => Err(value.is_not(&self.types.describe())),
            None if self.is_required => {
                Err(RowError::new("it is required, and the row has no value for it", FIX_HINT))
            }
            None => Ok(()),
        }
    }

    /// Whether [`Field::give_type`] changes no cell.
    pub(crate) fn keeps_cells(&self) -> bool {
        self.keeps_text() && self.empty_cell == Some(Value::Text(""))
    }

    fn keeps_text(&self) -> bool {
        self.types.meets(Types::TEXT) && !self.is_date
    }

    /// Gives a CSV cell the field's type. Text wins wherever it is allowed, so `007` stays `007`.
    #[inline(always)]
    pub(crate) fn give_type<'a>(&self, cell: &mut Cell<'a>, marks: Marks, arena: &'a Bump) -> RowResult<()> {
        match *cell {
            Some(Value::Text("")) => *cell = self.empty_cell,
            Some(Value::Text(text)) if !self.keeps_text() => *cell = self.convert(text, marks, arena)?,
            _ => {}
        }
        Ok(())
    }

    fn convert<'a>(&self, text: &'a str, marks: Marks, arena: &'a Bump) -> RowResult<Cell<'a>> {
        if self.is_date {
            Ok(Some(date::respelled(text, arena)))
        } else if text.starts_with(' ') && text.trim().is_empty() {
            Ok(self.empty_cell)
        } else if self.types.meets(Types::NUMBER) {
            spelling::read(text, marks, arena).map(|digits| Some(Value::Number(digits)))
        } else if self.types.meets(Types::NESTED) {
            nested::JsonReader::new(text, arena).only_value().map(Some)
        } else {
            let is_one_of =
                |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(text.trim()));
            let is_true = is_one_of(["true", "yes", "t", "y", "1"]);
            let is_false = is_one_of(["false", "no", "f", "n", "0"]);
            Ok(Some(if is_true || is_false { Value::boolean(is_true) } else { Value::Text(text) }))
        }
    }
}

impl FieldRule {
    /// `None` for a keyword that has no quick form.
    fn new(keyword: &str, value: &Json) -> Option<Self> {
        let bound = |holds, words| Some(Self::Bound(value.as_number()?.to_string(), holds, words));
        let texts = |list: &[Json]| {
            list.iter().map(|item| item.as_str().map(str::to_owned)).collect::<Option<_>>().map(Self::TextIn)
        };
        match keyword {
            "minLength" => Some(Self::LengthMin(value.as_u64()?.try_into().ok()?)),
            "maxLength" => Some(Self::LengthMax(value.as_u64()?.try_into().ok()?)),
            "pattern" => {
                let pattern = jsonschema_regex::to_rust_regex(value.as_str()?).ok()?;
                Regex::new(&pattern).ok().map(Self::Pattern)
            }
            "enum" => texts(value.as_array()?),
            "const" => texts(std::slice::from_ref(value)),
            "format" => (value == "date").then_some(Self::Date),
            "minimum" => bound(Ordering::is_ge, "at least"),
            "maximum" => bound(Ordering::is_le, "at most"),
            "exclusiveMinimum" => bound(Ordering::is_gt, "above"),
            "exclusiveMaximum" => bound(Ordering::is_lt, "below"),
            _ => None,
        }
    }

    #[inline(never)]
    fn check(&self, value: Value<'_>) -> RowResult<()> {
        let wanted = match (self, value) {
            (Self::LengthMin(least), Value::Text(text)) if text.chars().take(*least).count() < *least => {
                format!("a length of at least {least}")
            }
            (Self::LengthMax(most), Value::Text(text))
                if text.len() > *most && text.chars().count() > *most =>
            {
                format!("a length of at most {most}")
            }
            (Self::Pattern(pattern), Value::Text(text)) if !pattern.is_match(text) => {
                format!("a match for {}", quote(pattern.as_str()))
            }
            (Self::TextIn(allowed), Value::Text(text)) if !allowed.contains(text) => {
                let mut allowed: Vec<_> = allowed.iter().map(|text| quote(text)).collect();
                allowed.sort();
                format!("one of {}", shorten(&allowed.join(", "), 300))
            }
            (Self::Date, Value::Text(_)) => return date::of(value).map(drop),
            (Self::Bound(limit, holds, words), Value::Number(digits))
                if !holds(number::compare(digits, limit)) =>
            {
                format!("a number {words} {limit}")
            }
            _ => return Ok(()),
        };
        Err(RowError::new(format!("expected {wanted}, and found {value}"), FIX_HINT))
    }
}
