//! The passages of JSON: each item of a list. An item that is too long for one is cut into its parts.

use std::ops::Range;

use jiter::{Jiter, JiterError, Peek};

use super::{Form, PASSAGE_BYTES_MAX, Span, sentences, trimmed};

/// Each level costs another pass over what is inside it.
const LEVELS_MAX: usize = 8;
/// Objects inside objects, on the way to a list.
const WRAPPERS_MAX: usize = 3;
const TITLE_KEYS: [&str; 7] = ["title", "subject", "headline", "summary", "message", "text", "body"];
const LINK_KEYS: [&str; 4] = ["link", "html_url", "web_url", "url"];

/// `None` unless that part of the text is one JSON array or object.
pub(super) fn cut(text: &str, range: Range<usize>) -> Option<Vec<Span>> {
    let range = trimmed(text, range);
    let parts = parts_of(text, range.clone())?;
    let mut spans = Vec::new();
    if text[range.clone()].starts_with('[') {
        parts.into_iter().for_each(|item| add(text, item, 1, &mut spans));
    } else if wraps_a_list(text, &parts, 0) {
        add_members(text, parts, 0, &mut spans);
    } else {
        add(text, Part { start: range.start, value: range }, 0, &mut spans);
    }
    Some(spans)
}

/// The bytes of each element. `None` unless the text is one JSON array.
pub(crate) fn elements(text: &str) -> Option<Vec<Range<usize>>> {
    let range = Some(trimmed(text, 0..text.len())).filter(|range| text[range.clone()].starts_with('['))?;
    Some(parts_of(text, range)?.into_iter().map(|part| part.value).collect())
}

/// Whether these are the members of an API's reply, with its items under keys such as `data` and `items`.
fn wraps_a_list(text: &str, members: &[Part], level: usize) -> bool {
    let has_a_title = members.iter().any(|member| TITLE_KEYS.iter().any(|key| member.has_key(text, key)));
    !has_a_title
        && members.iter().any(|member| member.is_a_list(text) || as_wrapper(text, member, level).is_some())
}

fn as_wrapper(text: &str, member: &Part, level: usize) -> Option<Vec<Part>> {
    let is_an_object = level < WRAPPERS_MAX && text[member.value.clone()].starts_with('{');
    is_an_object
        .then(|| parts_of(text, member.value.clone()))?
        .filter(|inner| wraps_a_list(text, inner, level + 1))
}

fn add_members(text: &str, members: Vec<Part>, level: usize, spans: &mut Vec<Span>) {
    for member in members {
        if let Some(inner) = as_wrapper(text, &member, level) {
            add_members(text, inner, level + 1, spans);
        } else {
            let items = member.is_a_list(text).then(|| parts_of(text, member.value.clone())).flatten();
            items
                .unwrap_or_else(|| vec![member])
                .into_iter()
                .for_each(|item| add(text, item, level + 2, spans));
        }
    }
}

/// `None` unless the line is one JSON object, as in JSON Lines.
pub(super) fn cut_line(text: &str, line: Range<usize>) -> Option<Vec<Span>> {
    text[line.clone()].starts_with('{').then(|| parts_of(text, line.clone()))??;
    let mut spans = Vec::new();
    add(text, Part { start: line.start, value: line }, 0, &mut spans);
    Some(spans)
}

/// An element, or a member, whose key comes before its value.
struct Part {
    start: usize,
    value: Range<usize>,
}

impl Part {
    fn is_a_list(&self, text: &str) -> bool {
        text[self.value.clone()].starts_with('[')
    }

    fn has_key(&self, text: &str, key: &str) -> bool {
        text[self.start..self.value.start].split('"').nth(1) == Some(key)
    }
}

fn add(text: &str, Part { start, value }: Part, level: usize, spans: &mut Vec<Span>) {
    if value.end - start <= PASSAGE_BYTES_MAX {
        let form = if start == value.start { Form::JsonValue } else { Form::JsonMember };
        spans.push(Span { range: start..value.end, form });
    } else if text[value.clone()].starts_with('"') {
        sentences::cut(text, value.start + 1..value.end - 1, Form::JsonStringPart, spans);
    } else if let Some(parts) = (level < LEVELS_MAX).then(|| parts_of(text, value.clone())).flatten() {
        parts.into_iter().for_each(|part| add(text, part, level + 1, spans));
    } else {
        sentences::cut(text, value, Form::Text, spans);
    }
}

fn parts_of(text: &str, range: Range<usize>) -> Option<Vec<Part>> {
    let json = &text[range.clone()];
    let mut reader = Jiter::new(json.as_bytes());
    let mut parts = Vec::new();
    let mut read = |is_object: bool| -> Result<(), JiterError> {
        let mut last_end = 1;
        let mut has_more =
            if is_object { reader.next_object()?.is_some() } else { reader.next_array()?.is_some() };
        while has_more {
            let peek = reader.peek()?;
            let value_start = reader.current_index();
            reader.known_skip(peek)?;
            let key_start = json[last_end..value_start].find('"').map_or(value_start, |at| last_end + at);
            last_end = reader.current_index();
            parts.push(Part {
                start: range.start + key_start,
                value: range.start + value_start..range.start + last_end,
            });
            has_more = if is_object { reader.next_key()?.is_some() } else { reader.array_step()?.is_some() };
        }
        reader.finish()
    };
    // What is not JSON is cut as text.
    read(json.starts_with('{')).ok()?;
    Some(parts)
}

/// One string, number or boolean, as it was written.
pub(super) struct Field {
    key: String,
    depth: usize,
    value: String,
    is_a_number: bool,
}

pub(super) fn fields(text: &str, form: Form) -> Vec<Field> {
    let json = match form {
        Form::JsonMember => format!("{{{text}}}"),
        Form::JsonStringPart => format!("\"{text}\""),
        Form::JsonValue | Form::Text => text.to_owned(),
    };
    let mut reader = Jiter::new(json.as_bytes());
    let mut fields = Vec::new();
    let read = reader.peek().and_then(|peek| collect(&mut reader, peek, "", 0, &mut fields));
    match read.and_then(|()| reader.finish()) {
        Ok(()) => fields,
        // Half of a surrogate pair, for example. It can still be read as it is written.
        Err(_) => vec![Field { key: String::new(), depth: 0, value: text.to_owned(), is_a_number: false }],
    }
}

/// The cut has refused JSON that is too deep for this recursion.
fn collect(
    reader: &mut Jiter<'_>,
    peek: Peek,
    key: &str,
    depth: usize,
    fields: &mut Vec<Field>,
) -> Result<(), JiterError> {
    let value = match peek {
        Peek::Array => {
            let mut next = reader.known_array()?;
            // Only the first element has the key, which could otherwise be repeated without bound.
            let mut key = key;
            while let Some(element) = next {
                collect(reader, element, std::mem::take(&mut key), depth + 1, fields)?;
                next = reader.array_step()?;
            }
            return Ok(());
        }
        Peek::Object => {
            let mut next = reader.known_object()?.map(str::to_owned);
            while let Some(key) = next {
                let member = reader.peek()?;
                collect(reader, member, &key, depth + 1, fields)?;
                next = reader.next_key()?.map(str::to_owned);
            }
            return Ok(());
        }
        Peek::Null => return reader.known_null(),
        Peek::True | Peek::False => reader.known_bool(peek)?.to_string(),
        Peek::String => reader.known_str()?.to_owned(),
        _ => String::from_utf8_lossy(reader.known_number_bytes(peek)?).into_owned(),
    };
    if !value.trim().is_empty() {
        fields.push(Field { key: key.to_owned(), depth, value, is_a_number: peek.is_num() });
    }
    Ok(())
}

pub(super) fn content(fields: &[Field]) -> String {
    let written = |Field { key, value, .. }: &Field| {
        if key.is_empty() { value.clone() } else { format!("{key}: {value}") }
    };
    fields.iter().map(written).collect::<Vec<_>>().join("; ")
}

/// A point in JSON is always a decimal one. No language reads `01.125` as thousands.
pub(super) fn with_clear_fractions(mut fields: Vec<Field>) -> Vec<Field> {
    for field in fields.iter_mut().filter(|field| field.is_a_number && field.value.contains('.')) {
        field.value.insert(usize::from(field.value.starts_with('-')), '0');
    }
    fields
}

pub(super) fn wording(fields: &[Field]) -> String {
    first_of(&TITLE_KEYS, fields).unwrap_or_else(|| content(fields))
}

pub(super) fn link(fields: Vec<Field>) -> Option<String> {
    first_of(&LINK_KEYS, &fields)
}

fn first_of(keys: &[&str], fields: &[Field]) -> Option<String> {
    let own = |key: &&str| fields.iter().find(|field| field.depth == 1 && field.key == *key);
    keys.iter().find_map(own).map(|field| field.value.clone())
}
