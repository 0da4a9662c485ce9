//! Fills in a request's templates. Each is built as a value and then encoded, so no text can change its shape.

use indexmap::IndexMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use url::form_urlencoded;

use crate::{
    Name,
    placeholder::{self, Placeholder, find_in_request, param_text},
    text::quote,
};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A placeholder with no value stays as it is written.
pub type Values<'a> = &'a dyn Fn(&Placeholder) -> Option<Value>;

/// The error names a value that would lead to another path.
pub fn url(template: &str, values: Values<'_>) -> Result<String, String> {
    let (path, query) = template.split_at(template.find('?').unwrap_or(template.len()));
    for segment in path.split('/').filter(|segment| find_in_request(segment).next().is_some()) {
        let filled = text(segment, values);
        // Some servers decode `%2F` before they resolve a path.
        if filled.is_empty() || filled.split(['/', '\\']).any(|part| matches!(part, "." | "..")) {
            return Err(format!(
                "{segment} cannot be {} in an address, where it would name another path",
                quote(&filled)
            ));
        }
    }
    let encoded = |part: &str| fill(part, values, |value| utf8_percent_encode(&value, RESERVED).to_string());
    Ok(encoded(path) + &encoded(query))
}

pub fn header(template: &str, values: Values<'_>) -> Result<String, String> {
    let filled = text(template, values);
    if filled.contains(char::is_control) {
        return Err(format!("{template} cannot be {} in a header, which is one line", quote(&filled)));
    }
    Ok(filled)
}

pub fn json(template: &Value, values: Values<'_>) -> Value {
    match template {
        Value::String(template) => {
            let whole = find_in_request(template).next().filter(|(range, _)| range.len() == template.len());
            whole.and_then(|(_, found)| values(&found)).unwrap_or_else(|| text(template, values).into())
        }
        Value::Array(items) => items.iter().map(|item| json(item, values)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(name, field)| (name.clone(), json(field, values))).collect()
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => template.clone(),
    }
}

/// A list repeats its field, and a null leaves it out.
pub fn form(template: &IndexMap<String, Value>, values: Values<'_>) -> String {
    let mut form = form_urlencoded::Serializer::new(String::new());
    for (name, field) in template {
        let value = json(field, values);
        let items = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
        for item in items.iter().filter(|item| !item.is_null()) {
            form.append_pair(name, &param_text(item));
        }
    }
    form.finish()
}

pub fn text(template: &str, values: Values<'_>) -> String {
    fill(template, values, |value| value)
}

/// Inside a longer text, a list is its items with commas between them.
fn fill(template: &str, values: Values<'_>, encode: impl Fn(String) -> String) -> String {
    let as_text = |value: Value| match value {
        Value::Array(items) => items.iter().map(param_text).collect::<Vec<_>>().join(","),
        other => param_text(&other),
    };
    placeholder::replace(template, find_in_request(template), |_, found| {
        values(found).map(as_text).map(&encode)
    })
}

pub(in crate::job::destination) fn names(template: &str) -> impl Iterator<Item = Name> {
    find_in_request(template).filter_map(|(_, found)| match found {
        Placeholder::Param(name) => Some(name),
        Placeholder::StepUrl(_) => None,
    })
}

pub(super) fn collect_strings<'v>(value: &'v Value, strings: &mut Vec<&'v str>) {
    match value {
        Value::String(text) => strings.push(text),
        Value::Array(items) => items.iter().for_each(|item| collect_strings(item, strings)),
        Value::Object(fields) => fields.values().for_each(|field| collect_strings(field, strings)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
