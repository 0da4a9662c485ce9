//! A lookup's other input, by key.
//!
//! A lookup's time goes in waiting for memory, and a hash map has three places to visit: its tags, its
//! entry and the key. Here the few rows of a bucket lie packed together, behind a list that is small enough to
//! stay in the cache.

use std::{hash::BuildHasher, hint, ops::Range};

use foldhash::fast::RandomState;
use handoff_schemas::{Problem, data::Keep};

use super::held::HeldRow;
use crate::{
    error::RowError,
    read::RowCounter,
    scan,
    value::{Cell, Value},
};

const ROWS_PER_BUCKET: usize = 3;

pub struct LookupIndex {
    hasher: RandomState,
    /// Places in `packed`. They fit in 32 bits, since no more than 4 GiB is held.
    buckets: Vec<Range<u32>>,
    /// Each row as its length, its key, and then each field as a tag, a length and a text.
    packed: Vec<u8>,
}

impl LookupIndex {
    pub fn new(rows: &[HeldRow<'_>], keep: Option<Keep>, counter: &RowCounter) -> Result<Self, Problem> {
        let buckets: Vec<Range<u32>> = vec![Range::default(); rows.len() / ROWS_PER_BUCKET + 1];
        let mut index = Self { hasher: RandomState::default(), buckets, packed: Vec::new() };
        let mut entry = Vec::new();
        // Each bucket is measured, and then given its place.
        for row in rows {
            let bucket = index.bucket(row.key);
            index.buckets[bucket].end += pack(row, &mut entry).len() as u32;
        }
        let mut length = 0;
        for bucket in &mut index.buckets {
            let size = bucket.end;
            *bucket = length..length;
            length += size;
        }
        index.packed.resize(length as usize, 0);

        for number in 0..rows.len() {
            let row = &rows[if keep == Some(Keep::Last) { rows.len() - 1 - number } else { number }];
            match find(index.entries(row.key), row.key) {
                None => index.insert(row.key, pack(row, &mut entry)),
                Some(fields) if keep.is_none() && !unpack(fields).eq(row.values.iter().copied()) => {
                    let first = rows.iter().find(|first| first.key == row.key).unwrap_or(row);
                    let cause = format!(
                        "it has the same key as row {}, so the lookup has two answers",
                        counter.row(first.origin)
                    );
                    let hint = r#"remove one, or give the skill's lookup "keep": "first" or "last""#;
                    return Err(counter.locate(row.origin, RowError::new(cause, hint)));
                }
                Some(_) => {}
            }
        }
        Ok(index)
    }

    #[inline]
    fn bucket(&self, key: &[u8]) -> usize {
        ((u128::from(self.hasher.hash_one(key)) * self.buckets.len() as u128) >> 64) as usize
    }

    fn insert(&mut self, key: &[u8], entry: &[u8]) {
        let bucket = self.bucket(key);
        let end = &mut self.buckets[bucket].end;
        self.packed[*end as usize..][..entry.len()].copy_from_slice(entry);
        *end += entry.len() as u32;
    }

    fn entries(&self, key: &[u8]) -> &[u8] {
        let Range { start, end } = self.buckets[self.bucket(key)];
        &self.packed[start as usize..end as usize]
    }

    /// One answer for each key.
    pub fn find_all<'k>(
        &self,
        keys: impl Iterator<Item = &'k [u8]>,
    ) -> impl Iterator<Item = LookupMatch<'_>> {
        let buckets: Vec<_> = keys.map(|key| (self.entries(key), key)).collect();
        // In so short a loop, the processor fetches many buckets at once.
        for (entries, _) in &buckets {
            hint::black_box(entries.first().copied().zip(entries.last().copied()));
        }
        buckets.into_iter().map(|(entries, key)| LookupMatch(find(entries, key).unwrap_or_default()))
    }
}

/// The packed fields of a row, or nothing.
pub struct LookupMatch<'a>(&'a [u8]);

impl<'a> LookupMatch<'a> {
    /// With no row, each is null.
    #[inline]
    pub fn fill(self, fields: &mut [Cell<'a>]) {
        let mut values = unpack(self.0);
        fields.fill_with(|| values.next());
    }
}

/// The packed fields of a key. No key is the start of another.
#[inline]
fn find<'a>(mut entries: &'a [u8], key: &[u8]) -> Option<&'a [u8]> {
    loop {
        let entry = take_counted(&mut entries)?;
        if scan::starts_with(entry, key) {
            return Some(&entry[key.len()..]);
        }
    }
}

fn pack<'e>(row: &HeldRow<'_>, entry: &'e mut Vec<u8>) -> &'e [u8] {
    entry.clear();
    entry.extend([0; 4]);
    entry.extend_from_slice(row.key);
    for value in row.values {
        entry.push(match value {
            Value::Null => 0,
            Value::False => 1,
            Value::True => 2,
            Value::Text(_) => 3,
            Value::Number(_) => 4,
            Value::Nested(_) => 5,
        });
        entry.extend((value.spelled().len() as u32).to_le_bytes());
        entry.extend_from_slice(value.spelled().as_bytes());
    }
    let length = entry.len() as u32 - 4;
    entry[..4].copy_from_slice(&length.to_le_bytes());
    entry
}

#[inline]
fn unpack(mut packed: &[u8]) -> impl Iterator<Item = Value<'_>> {
    std::iter::from_fn(move || {
        let tag = *packed.split_off_first()?;
        let text = str::from_utf8(take_counted(&mut packed)?).ok()?;
        Some(match tag {
            0 => Value::Null,
            1 => Value::False,
            2 => Value::True,
            3 => Value::Text(text),
            4 => Value::Number(text),
            _ => Value::Nested(text),
        })
    })
}

/// Takes a length, and then that many bytes.
#[inline(always)]
fn take_counted<'a>(packed: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (length, rest) = packed.split_first_chunk::<4>()?;
    let (taken, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    *packed = rest;
    Some(taken)
}
