//! The product's one JSON reader.
//!
//! Two programs can read different things from a duplicate key or an oversized number, so a reviewer
//! could approve one plan and the executor run another. Both are refused here.

use jiter::{Jiter, JiterError, LinePosition, Peek};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Number, Value};

use crate::text::{quote, shorten};

pub const BYTES_MAX: usize = 64 << 20;
pub const DEPTH_MAX: usize = 128;

/// Where the JSON is wrong, and why.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct JsonError(String);

/// Reads one JSON value. A leading byte order mark is allowed.
pub fn parse(bytes: &[u8]) -> Result<Value, JsonError> {
    if bytes.len() > BYTES_MAX {
        return Err(JsonError(format!("the JSON is larger than the limit of {} MiB", BYTES_MAX >> 20)));
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let mut reader = Jiter::new(bytes);
    let mut read_all = || {
        let first = reader.peek()?;
        let value = read_value(&mut reader, first, 0)?;
        reader.finish()?;
        Ok(value)
    };
    read_all().map_err(|SyntaxError { offset, cause }| {
        let LinePosition { line, column } = LinePosition::find(bytes, offset);
        JsonError(format!("line {line}, column {column}: {cause}"))
    })
}

/// Reads one JSON value as a `T`.
pub fn read<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, JsonError> {
    from_value(parse(bytes)?)
}

/// Turns a parsed value into a `T`. An error names the key.
pub fn from_value<T: DeserializeOwned>(value: Value) -> Result<T, JsonError> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let cause = shorten(&error.inner().to_string(), 300);
        match error.path().iter().next() {
            Some(_) => JsonError(format!("at `{}`: {cause}", shorten(&error.path().to_string(), 200))),
            None => JsonError(cause),
        }
    })
}

/// One of the contract's own types as a value. They have only string keys, so this cannot fail.
pub fn to_value(value: &impl Serialize) -> Value {
    serde_json::to_value(value).expect("contract types are JSON")
}

/// A JSON file for people to read.
pub fn pretty(value: &impl Serialize) -> String {
    format!("{:#}\n", to_value(value))
}

/// One line of a JSON Lines file.
pub fn line(value: &impl Serialize) -> String {
    format!("{}\n", to_value(value))
}

struct SyntaxError {
    offset: usize,
    cause: String,
}

impl From<JiterError> for SyntaxError {
    fn from(error: JiterError) -> Self {
        Self { offset: error.index, cause: error.error_type.to_string() }
    }
}

fn read_value(reader: &mut Jiter<'_>, peek: Peek, depth: usize) -> Result<Value, SyntaxError> {
    let offset = reader.current_index();
    Ok(match peek {
        Peek::Array | Peek::Object if depth == DEPTH_MAX => {
            return Err(SyntaxError {
                offset,
                cause: format!("nested deeper than the limit of {DEPTH_MAX}"),
            });
        }
        Peek::Array => read_array(reader, depth + 1)?,
        Peek::Object => read_object(reader, depth + 1)?,
        Peek::Null => reader.known_null().map(|()| Value::Null)?,
        Peek::True | Peek::False => reader.known_bool(peek)?.into(),
        Peek::String => reader.known_str()?.into(),
        _ => {
            let digits = String::from_utf8_lossy(reader.known_number_bytes(peek)?);
            let cause =
                || format!("the number {} does not fit in 64 bits; write it as a string", quote(&digits));
            read_number(&digits).ok_or_else(|| SyntaxError { offset, cause: cause() })?.into()
        }
    })
}

fn read_number(digits: &str) -> Option<Number> {
    if digits.contains(['.', 'e', 'E']) {
        Number::from_f64(digits.parse().ok()?)
    } else {
        Number::from_i128(digits.parse().ok()?)
    }
}

fn read_array(reader: &mut Jiter<'_>, depth: usize) -> Result<Value, SyntaxError> {
    let mut items = Vec::new();
    let mut next = reader.known_array()?;
    while let Some(peek) = next {
        items.push(read_value(reader, peek, depth)?);
        next = reader.array_step()?;
    }
    Ok(items.into())
}

fn read_object(reader: &mut Jiter<'_>, depth: usize) -> Result<Value, SyntaxError> {
    let mut fields = Map::new();
    let mut next = reader.known_object()?.map(str::to_owned);
    while let Some(key) = next {
        if fields.contains_key(&key) {
            return Err(SyntaxError {
                offset: reader.current_index(),
                cause: format!("duplicate key {}", quote(&key)),
            });
        }
        let peek = reader.peek()?;
        fields.insert(key, read_value(reader, peek, depth)?);
        next = reader.next_key()?.map(str::to_owned);
    }
    Ok(fields.into())
}
