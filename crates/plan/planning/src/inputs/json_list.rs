//! `select`, `where` and `unless`: the list inside a piece of JSON, and which of its items are kept.

use handoff_schemas::{job::Input, json, text::line_at};
use indexmap::IndexSet;
use jiter::{Jiter, JiterError, Peek};
use serde_json::Value;

use super::{InputError, items::ItemList};

/// The items of one text, which is a JSON array or JSON Lines unless the input has `select`.
pub(super) fn items(text: &str, input: &Input) -> Result<ItemList, InputError> {
    let id = input.id.as_deref();
    let Some(pointer) = &input.select else { return ItemList::split_json(text, text, id) };
    let not_json = |error: JiterError| InputError::ListNotJson {
        line: line_at(text, error.index),
        cause: error.error_type.to_string(),
    };
    match at_pointer(text, pointer).map_err(not_json)? {
        // As some languages write an empty list.
        Some("null") => Ok(ItemList { items: Vec::new(), is_array: true }),
        Some(list) if list.starts_with('[') => ItemList::split_json(text, list, id),
        _ => Err(InputError::NothingSelected { pointer: pointer.clone() }),
    }
}

/// As it is written, so that numbers keep their digits.
fn at_pointer<'t>(text: &'t str, pointer: &str) -> Result<Option<&'t str>, JiterError> {
    let mut parser = Jiter::new(text.as_bytes());
    // A reply that was cut short must not pass for a shorter list.
    parser.next_skip()?;
    parser.finish()?;
    let mut parser = Jiter::new(text.as_bytes());
    for step in pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~")) {
        let is_there = match parser.peek()? {
            Peek::Object => {
                let mut is_it = parser.known_object()?.map(|key| key == step);
                while is_it == Some(false) {
                    parser.next_skip()?;
                    is_it = parser.next_key()?.map(|key| key == step);
                }
                is_it.is_some()
            }
            Peek::Array if let Ok(index) = step.parse::<usize>() => {
                let mut element = parser.known_array()?;
                for _ in 0..index {
                    let Some(earlier) = element else { break };
                    parser.known_skip(earlier)?;
                    element = parser.array_step()?;
                }
                element.is_some()
            }
            _ => false,
        };
        if !is_there {
            return Ok(None);
        }
    }
    let value = parser.peek()?;
    let start = parser.current_index();
    parser.known_skip(value)?;
    Ok(Some(&text[start..parser.current_index()]))
}

pub(super) struct Filter<'a> {
    input: &'a Input,
    has_met_an_item: bool,
    /// The pointers of `where` that no item has had so far.
    unmatched: IndexSet<&'a String>,
}

impl<'a> Filter<'a> {
    pub fn of(input: &'a Input) -> Self {
        Self { input, has_met_an_item: false, unmatched: input.keep_where.keys().collect() }
    }

    pub fn apply(&mut self, list: &mut ItemList) {
        let Input { keep_where, unless, .. } = self.input;
        if keep_where.is_empty() && unless.is_empty() {
            return;
        }
        list.items.retain(|item| {
            // Each item was read as JSON when the list was split.
            let item = json::parse(item.text().as_bytes()).unwrap_or_default();
            self.has_met_an_item = true;
            self.unmatched.retain(|pointer| item.pointer(pointer).is_none());
            let has_one = |(pointer, values): (&String, &Vec<Value>)| {
                item.pointer(pointer).is_some_and(|found| is_among(found, values))
            };
            keep_where.iter().all(has_one) && !unless.iter().any(has_one)
        });
    }

    /// A misspelt pointer would make every day a quiet one.
    pub fn finish(self) -> Result<(), InputError> {
        match self.unmatched.first().filter(|_| self.has_met_an_item) {
            Some(pointer) => Err(InputError::NothingToFilterBy { pointer: (*pointer).clone() }),
            None => Ok(()),
        }
    }
}

/// A list, such as an issue's labels, matches by any of its elements, or by the `name` of one.
fn is_among(found: &Value, values: &[Value]) -> bool {
    let is_same = |a: &Value, b: &Value| a == b || ((a.is_f64() || b.is_f64()) && a.as_f64() == b.as_f64());
    let elements = found.as_array().into_iter().flatten();
    let names = elements.clone().filter_map(|element| element.get("name"));
    elements.chain(names).chain([found]).any(|found| values.iter().any(|value| is_same(found, value)))
}
