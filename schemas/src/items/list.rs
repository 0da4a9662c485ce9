//! An input as the items that a parameter's `from` takes its values from.

use std::{collections::HashMap, ops::Range};

use serde_json::Value;

use crate::{
    json,
    placeholder::param_text,
    sources::{json_elements, readable, title_of},
};

pub struct InputItems<'a> {
    text: &'a str,
    /// In the input's bytes.
    ranges: Vec<Range<usize>>,
    is_array: bool,
    /// The places of the items that have each value.
    by_value: HashMap<String, Vec<usize>>,
}

impl<'a> InputItems<'a> {
    /// With a `field`, the input is JSON or JSON Lines. Without one, each line is an item and its own value.
    pub fn of(text: &'a str, field: Option<&str>) -> Self {
        let elements = field.and_then(|_| json_elements(text));
        let is_array = elements.is_some();
        let is_one_value = || field.is_some() && json::parse(text.as_bytes()).is_ok();
        let range_of = |part: &str| {
            let start = part.as_ptr().addr() - text.as_ptr().addr();
            start..start + part.len()
        };
        let ranges = elements.unwrap_or_else(|| {
            let parts = if is_one_value() { vec![text] } else { text.lines().collect() };
            parts.into_iter().map(str::trim).filter(|part| !part.is_empty()).map(range_of).collect()
        });
        let mut items = Self { text, ranges, is_array, by_value: HashMap::new() };
        for place in 0..items.count() {
            if let Some(value) = items.value_at(place, field) {
                items.by_value.entry(param_text(&value)).or_default().push(place);
            }
        }
        items
    }

    pub fn count(&self) -> usize {
        self.ranges.len()
    }

    /// The places, from 0, of the items that have this value.
    pub fn with_value(&self, value: &Value) -> &[usize] {
        self.by_value.get(&param_text(value)).map_or(&[], Vec::as_slice)
    }

    /// An item as its input has it.
    pub fn text_at(&self, place: usize) -> Option<&'a str> {
        Some(&self.text[self.ranges.get(place)?.clone()])
    }

    /// An item's title, and then all that it says, each on one line.
    pub fn in_words(&self, place: usize) -> Option<(String, String)> {
        self.text_at(place).map(|text| (title_of(text), readable(text)))
    }

    pub fn value_at(&self, place: usize, field: Option<&str>) -> Option<Value> {
        let text = self.text_at(place)?;
        let Some(field) = field else { return Some(text.into()) };
        // An item that is not JSON has no field, and so no value.
        json::parse(text.as_bytes()).ok()?.pointer(field).cloned()
    }

    /// The input as it would be with only these items, and where they are in the whole.
    pub(super) fn only(&self, places: &[usize]) -> (String, Vec<Range<usize>>) {
        let texts: Vec<_> = places.iter().filter_map(|place| self.text_at(*place)).collect();
        let text =
            if self.is_array { format!("[\n{}\n]\n", texts.join(",\n")) } else { texts.join("\n") + "\n" };
        (text, places.iter().map(|place| self.ranges[*place].clone()).collect())
    }
}
