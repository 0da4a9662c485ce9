//! `select`, `where`, `unless` and `fields`: the list inside a piece of JSON, and what of it is kept.

use handoff_schemas::{job::Input, json, text::line_at};
use indexmap::{IndexMap, IndexSet};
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
    for step in pointer.split('/').skip(1).map(unescaped) {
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

/// An object with what a piece of JSON has at these pointers, each at the same pointer. `None` if it has nothing there.
fn only(json: &str, pointers: &[&str]) -> Option<String> {
    if pointers.contains(&"") {
        return Some(json.to_owned());
    }
    let mut by_key = IndexMap::<_, Vec<_>>::new();
    for pointer in pointers {
        let (first, rest) = pointer.split_at(pointer[1..].find('/').map_or(pointer.len(), |at| at + 1));
        by_key.entry(first).or_default().push(rest);
    }
    let members = by_key.iter().filter_map(|(first, rest)| {
        // The item was read as JSON when its list was split.
        let value = only(at_pointer(json, first).ok()??, rest)?;
        Some(format!("{}:{value}", Value::from(unescaped(&first[1..]))))
    });
    members.reduce(|all, next| format!("{all},{next}")).map(|members| format!("{{{members}}}"))
}

fn unescaped(step: &str) -> String {
    step.replace("~1", "/").replace("~0", "~")
}

pub(super) struct Filter<'a> {
    input: &'a Input,
    has_met_an_item: bool,
    /// The pointers of `where` and `fields` that no item has had so far.
    unmatched: IndexSet<&'a String>,
}

impl<'a> Filter<'a> {
    pub fn of(input: &'a Input) -> Self {
        Self {
            input,
            has_met_an_item: false,
            unmatched: input.keep_where.keys().chain(&input.fields).collect(),
        }
    }

    pub fn apply(&mut self, list: &mut ItemList) {
        if self.input.has_filter() || !self.unmatched.is_empty() {
            self.filter(list);
        }
        let fields: Vec<_> = self.input.fields.iter().map(String::as_str).collect();
        for item in list.items.iter_mut().filter(|_| !fields.is_empty()) {
            item.show_as(only(item.text(), &fields).unwrap_or_else(|| "{}".into()));
        }
    }

    fn filter(&mut self, list: &mut ItemList) {
        let Input { keep_where, unless, unless_has, .. } = self.input;
        list.items.retain(|item| {
            // Each item was read as JSON when the list was split.
            let item = json::parse(item.text().as_bytes()).unwrap_or_default();
            self.has_met_an_item = true;
            self.unmatched.retain(|pointer| item.pointer(pointer).is_none());
            let has_one = |(pointer, values): (&String, &Vec<Value>)| {
                item.pointer(pointer).is_some_and(|found| is_among(found, values))
            };
            let has_any = |pointer: &String| item.pointer(pointer).is_some_and(|found| !found.is_null());
            keep_where.iter().all(has_one) && !unless.iter().any(has_one) && !unless_has.iter().any(has_any)
        });
    }

    /// A misspelt pointer would make every day a quiet one, or have a reply written without the question.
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
