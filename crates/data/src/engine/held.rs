//! Rows that are kept in memory: to be sorted, to have their repeats found, or to be looked up.

use std::collections::hash_map::Entry;

use bumpalo_herd::Member;
use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};
use handoff_schemas::{Problem, data::Keep};

use crate::{
    fault::Fault,
    language::stage::Arrange,
    read::{Origin, Tally},
    value::Value,
};

#[derive(Clone, Copy)]
pub struct HeldRow<'h> {
    pub key: &'h [u8],
    pub values: &'h [Value<'h>],
    pub origin: Origin,
    pub is_repeat: bool,
}

impl<'h> HeldRow<'h> {
    /// Copies a row out of the chunk that it borrows from.
    pub fn keep<'v>(
        key: &[u8],
        values: impl ExactSizeIterator<Item = Value<'v>>,
        origin: Origin,
        store: &Member<'h>,
    ) -> Self {
        let key = store.alloc_slice_copy(key);
        let values =
            store.alloc_slice_fill_iter(values.map(|value| value.map(|text| &*store.alloc_str(text))));
        Self { key, values, origin, is_repeat: false }
    }

    pub fn bytes(&self) -> usize {
        let texts: usize = self.values.iter().map(|value| value.spelled().len()).sum();
        size_of::<Self>() + self.key.len() + size_of_val(self.values) + texts
    }
}

pub fn arrange<'h>(rows: &mut [HeldRow<'h>], how: Arrange) {
    match how {
        Arrange::AsRead => {}
        Arrange::Sort => rows.sort_by_key(|row| row.key),
        Arrange::MarkRepeats(keep) => {
            let mut seen = HashSet::with_capacity(rows.len());
            let mark = |row: &mut HeldRow<'h>| row.is_repeat = !seen.insert(row.key);
            match keep {
                Keep::First => rows.iter_mut().for_each(mark),
                Keep::Last => rows.iter_mut().rev().for_each(mark),
            }
        }
    }
}

/// The fields that a lookup takes, by key.
pub type Index<'h> = HashMap<&'h [u8], &'h [Value<'h>]>;

pub fn index<'h>(rows: &[HeldRow<'h>], keep: Option<Keep>, tally: &Tally) -> Result<Index<'h>, Problem> {
    let mut index = Index::with_capacity(rows.len());
    for row in rows {
        match (index.entry(row.key), keep) {
            (Entry::Vacant(entry), _) => drop(entry.insert(row.values)),
            (Entry::Occupied(mut entry), Some(Keep::Last)) => drop(entry.insert(row.values)),
            (Entry::Occupied(entry), None) if *entry.get() != row.values => {
                let first = rows.iter().find(|first| first.key == row.key).unwrap_or(row);
                let cause = format!(
                    "it has the same key as row {}, so the lookup has two answers",
                    tally.row(first.origin)
                );
                let hint = r#"remove one, or give the skill's lookup "keep": "first" or "last""#;
                return Err(tally.place(row.origin, Fault::new(cause, hint)));
            }
            (Entry::Occupied(_), _) => {}
        }
    }
    Ok(index)
}
