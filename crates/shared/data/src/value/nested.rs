//! Lists and objects. They are read as strictly as the rest, and kept as compact JSON with their digits.

use bumpalo::Bump;
use handoff_schemas::{json::DEPTH_MAX, text::quote};
use jiter::{Jiter, JiterError, Peek};

use super::{Value, number::Digits};
use crate::{
    error::{RowError, RowResult},
    write::{push_json, push_json_text},
};

/// A field's name and value.
pub type Member<'a> = (&'a str, Value<'a>);

impl From<JiterError> for RowError {
    fn from(error: JiterError) -> Self {
        Self::new(format!("not valid JSON: {}", error.error_type), "fix the JSON")
    }
}

/// Reads JSON, and refuses duplicate keys.
pub struct JsonReader<'a> {
    text: &'a str,
    jiter: Jiter<'a>,
    arena: &'a Bump,
}

impl<'a> JsonReader<'a> {
    pub fn new(text: &'a str, arena: &'a Bump) -> Self {
        Self { text, jiter: Jiter::new(text.as_bytes()), arena }
    }

    /// How many bytes have been read.
    pub fn at(&self) -> usize {
        self.jiter.current_index()
    }

    pub fn value(&mut self) -> RowResult<Value<'a>> {
        let peek = self.jiter.peek()?;
        let start = self.at();
        Ok(match peek {
            Peek::Null => self.jiter.known_null().map(|()| Value::Null)?,
            Peek::True | Peek::False => Value::boolean(self.jiter.known_bool(peek)?),
            Peek::String => Value::Text(self.arena.alloc_str(self.jiter.known_str()?)),
            Peek::Array | Peek::Object => {
                let mut compact = Vec::new();
                self.copy(1, &mut compact)?;
                Value::Nested(self.arena.alloc_str(&String::from_utf8_lossy(&compact)))
            }
            _ => {
                self.jiter.known_number_bytes(peek)?;
                Value::Number(&self.text[start..self.at()])
            }
        })
    }

    /// The one value that the text holds.
    pub fn only_value(&mut self) -> RowResult<Value<'a>> {
        let value = self.value()?;
        self.finish().map(|()| value)
    }

    /// Fails if anything but space is left.
    pub fn finish(&mut self) -> RowResult<()> {
        Ok(self.jiter.finish()?)
    }

    /// Reads an object. `each` is given every key, with the reader at the start of its value.
    pub fn object(&mut self, mut each: impl FnMut(&mut Self, &'a str) -> RowResult<()>) -> RowResult<()> {
        let arena = self.arena;
        let mut keys = Vec::new();
        let mut next = self.jiter.next_object()?.map(|key| &*arena.alloc_str(key));
        while let Some(key) = next {
            keys.push(key);
            self.jiter.peek()?;
            each(self, key)?;
            next = self.jiter.next_key()?.map(|key| &*arena.alloc_str(key));
        }
        keys.sort_unstable();
        match keys.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => Err(RowError::new(
                format!("duplicate key {}", quote(pair[0])),
                "keep one: two programs could each read a different value",
            )),
            None => Ok(()),
        }
    }

    pub fn array(&mut self, mut each: impl FnMut(&mut Self) -> RowResult<()>) -> RowResult<()> {
        let mut next = self.jiter.next_array()?;
        while next.is_some() {
            each(self)?;
            next = self.jiter.array_step()?;
        }
        Ok(())
    }

    fn copy(&mut self, depth: usize, out: &mut Vec<u8>) -> RowResult<()> {
        let separate = |out: &mut Vec<u8>| {
            if !matches!(out.last(), Some(b'[' | b'{')) {
                out.push(b',');
            }
        };
        match self.jiter.peek()? {
            Peek::Array | Peek::Object if depth > DEPTH_MAX => {
                return Err(RowError::limit(
                    format!("nested deeper than the limit of {DEPTH_MAX}"),
                    "flatten it",
                ));
            }
            Peek::Array => {
                out.push(b'[');
                self.array(|reader| {
                    separate(out);
                    reader.copy(depth + 1, out)
                })?;
                out.push(b']');
            }
            Peek::Object => {
                out.push(b'{');
                self.object(|reader, key| {
                    separate(out);
                    push_json_text(key, out);
                    out.push(b':');
                    reader.copy(depth + 1, out)
                })?;
                out.push(b'}');
            }
            _ => push_json(self.value()?, out),
        }
        Ok(())
    }
}

pub fn items<'a>(list: Value<'a>, arena: &'a Bump) -> RowResult<Vec<Value<'a>>> {
    let mut items = Vec::new();
    match list {
        Value::Nested(json) if json.starts_with('[') => {
            JsonReader::new(json, arena).array(|reader| reader.value().map(|item| items.push(item)))?;
        }
        _ => return Err(list.is_not("a list")),
    }
    Ok(items)
}

pub fn members<'a>(object: Value<'a>, arena: &'a Bump) -> RowResult<Vec<Member<'a>>> {
    let mut members = Vec::new();
    match object {
        Value::Nested(json) if json.starts_with('{') => {
            JsonReader::new(json, arena)
                .object(|reader, key| reader.value().map(|value| members.push((key, value))))?;
        }
        _ => return Err(object.is_not("an object")),
    }
    Ok(members)
}

pub fn list<'a, 'v>(items: impl IntoIterator<Item = Value<'v>>, arena: &'a Bump) -> Value<'a> {
    let mut json = vec![b'['];
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            json.push(b',');
        }
        push_json(item, &mut json);
    }
    json.push(b']');
    Value::Nested(arena.alloc_str(&String::from_utf8_lossy(&json)))
}

/// A text that is the same for equal values, whatever the order of their keys or the spelling of their numbers.
pub fn canonical(json: &str) -> String {
    fn spell(value: Value<'_>, arena: &Bump) -> String {
        match value {
            Value::Nested(json) if json.starts_with('[') => {
                let items = items(value, arena).unwrap_or_default().into_iter();
                format!("[{}]", items.map(|item| spell(item, arena)).collect::<Vec<_>>().join(","))
            }
            Value::Nested(_) => {
                let members = members(value, arena).unwrap_or_default().into_iter();
                let mut members: Vec<_> =
                    members.map(|(key, value)| format!("{key:?}:{}", spell(value, arena))).collect();
                members.sort();
                format!("{{{}}}", members.join(","))
            }
            Value::Number(digits) => Digits::of(digits).canonical(),
            Value::Text(text) => format!("{text:?}"),
            Value::Null | Value::False | Value::True => value.to_string(),
        }
    }
    spell(Value::Nested(json), &Bump::new())
}
