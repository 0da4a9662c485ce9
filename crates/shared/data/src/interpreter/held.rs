//! Rows that are kept in memory: to be sorted, to have their repeats found, or to be looked up.

use bumpalo_herd::Member;
use foldhash::{HashSet, HashSetExt};
use handoff_schemas::data::Keep;

use crate::{language::stage::Arrange, read::Origin, value::Value};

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
