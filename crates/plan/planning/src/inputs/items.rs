//! An input as a list, so that items which were seen can be left out and a cut never halves one.

use std::collections::HashSet;

use handoff_schemas::{
    Digest, Problem,
    job::Input,
    json,
    plan::PlannedInput,
    text::{line_at, quote},
};
use jiter::{Jiter, JiterError};
use serde_json::Value;

use crate::inputs::failed;

const ITEMS_MAX: usize = 100_000;
/// 96 bits of a hash: two of a job's items will never share one.
const ID_CHARS: usize = 24;

pub struct Item {
    id: String,
    /// As its source wrote it, so that numbers keep their digits.
    text: String,
}

impl Item {
    pub fn new(identity: &str, text: impl Into<String>) -> Self {
        Self { id: Digest::of(identity).to_string()[..ID_CHARS].to_owned(), text: text.into() }
    }

    /// An item of JSON is known by the value at `pointer`, or else by all of its content.
    fn of_json(text: &str, pointer: Option<&str>, line: impl Fn() -> usize) -> Result<Self, Problem> {
        let refuse = |cause: String, hint| failed(format!("the item on line {} {cause}", line()), hint);
        let value = json::parse(text.as_bytes()).map_err(|error| {
            refuse(format!("is not JSON: {error}"), "with `id`, an input is a JSON array or JSON Lines")
        })?;
        let Some(pointer) = pointer else { return Ok(Self::new(&Digest::of_json(value).to_string(), text)) };
        match value.pointer(pointer) {
            Some(Value::String(id)) if !id.is_empty() => Ok(Self::new(id, text)),
            Some(Value::Number(id)) => Ok(Self::new(id.to_string().trim_end_matches(".0"), text)),
            _ => Err(refuse(
                format!("has no text or number at {}", quote(pointer)),
                "mend the input's `id`. If the list is inside an object, take it out with a command such as jq",
            )),
        }
    }
}

pub struct List {
    pub items: Vec<Item>,
    /// Whether it is shown as a JSON array, rather than as lines.
    pub is_array: bool,
}

impl List {
    /// Reads a JSON array, or else one item a line.
    pub fn split(text: &str, pointer: Option<&str>) -> Result<Self, Problem> {
        let (pieces, is_array) = match elements(text) {
            Ok(elements) => (elements, true),
            // A line of plain text may start with a bracket too.
            Err(error) if text.trim_start().starts_with('[') && pointer.is_some() => {
                let message =
                    format!("line {} is not JSON: {}", line_at(text, error.index), error.error_type);
                return Err(failed(message, "check that its source gave the whole list"));
            }
            Err(_) if pointer.is_some() && json::parse(text.as_bytes()).is_ok() => (vec![text.trim()], false),
            Err(_) => (text.lines().filter(|line| !line.trim().is_empty()).collect(), false),
        };
        require_few(pieces.len())?;
        let item = |piece: &str| {
            let line = || line_at(text, piece.as_ptr().addr() - text.as_ptr().addr());
            if is_array || pointer.is_some() {
                Item::of_json(piece, pointer, line)
            } else {
                Ok(Item::new(piece.trim(), piece))
            }
        };
        Ok(Self { items: pieces.into_iter().map(item).collect::<Result<_, _>>()?, is_array })
    }

    /// The text of the first items that are new and within the input's limits.
    pub fn show(
        mut self,
        input: &Input,
        taken: &HashSet<String>,
        record: &mut PlannedInput,
    ) -> Result<String, Problem> {
        if input.unseen {
            let mut met = HashSet::new();
            self.items.retain(|item| !taken.contains(&item.id) && met.insert(item.id.clone()));
        }
        let (open, between, close) = if self.is_array { ("[\n", ",\n", "\n]\n") } else { ("", "\n", "\n") };
        let bytes_max = input.max_bytes.map_or(Input::BYTES_MAX, |bytes| bytes as usize);
        let mut bytes = open.len() + close.len() - between.len();
        let fits = |item: &&Item| {
            bytes += item.text.len() + between.len();
            bytes <= bytes_max
        };
        let items_max = input.max_items.map_or(usize::MAX, |count| count as usize);
        let shown: Vec<_> = self.items.iter().take(items_max).take_while(fits).collect();

        record.items_left_out = Some(self.items.len() - shown.len()).filter(|count| *count > 0);
        record.item_ids = shown.iter().filter(|_| input.unseen).map(|item| item.id.clone()).collect();
        match (self.items.first(), shown.is_empty()) {
            // Shown as empty, it would make every day a quiet one.
            (Some(first), true) => Err(failed(
                format!("its first item, of {} bytes, does not fit in {bytes_max}", first.text.len()),
                "raise `max_bytes`, or make the items smaller",
            )),
            (None, _) => Ok(if self.is_array { "[]\n".into() } else { String::new() }),
            (Some(_), false) => {
                let texts: Vec<_> = shown.iter().map(|item| item.text.as_str()).collect();
                Ok([open, &texts.join(between), close].concat())
            }
        }
    }
}

pub fn require_few(items: usize) -> Result<(), Problem> {
    if items <= ITEMS_MAX {
        return Ok(());
    }
    Err(failed(format!("it has {items} items, and the limit is {ITEMS_MAX}"), "ask its source for fewer"))
}

/// The text of each element of a JSON array.
fn elements(text: &str) -> Result<Vec<&str>, JiterError> {
    let (mut parser, mut elements) = (Jiter::new(text.as_bytes()), Vec::new());
    let mut next = parser.next_array()?;
    while let Some(element) = next {
        let start = parser.current_index();
        parser.known_skip(element)?;
        elements.push(&text[start..parser.current_index()]);
        next = parser.array_step()?;
    }
    parser.finish().map(|()| elements)
}
