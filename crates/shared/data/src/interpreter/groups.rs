//! Each thread adds up its own rows in groups, and the threads' groups are merged at the end.

use bumpalo::Bump;
use bumpalo_herd::Member;
use foldhash::HashMap;

use super::{
    held::HeldRow,
    totals::{Accumulator, Rank},
};
use crate::{
    error::RowError,
    language::stage::{Formula, Total},
    read::Origin,
};

#[derive(Default)]
pub struct Groups<'h> {
    by_key: HashMap<&'h [u8], usize>,
    /// Each group's first row, with only the values of its key.
    firsts: Vec<(Rank, HeldRow<'h>)>,
    /// The first group's totals, then the second's.
    accumulators: Vec<Accumulator>,
}

impl<'h> Groups<'h> {
    #[inline]
    pub fn find(&self, key: &[u8]) -> Option<usize> {
        self.by_key.get(key).copied()
    }

    /// Returns the new group, and how many bytes it takes.
    pub fn start(&mut self, (rank, row): (Rank, HeldRow<'h>), totals: &[(Total, Formula)]) -> (usize, usize) {
        let group = self.firsts.len();
        self.by_key.insert(row.key, group);
        self.firsts.push((rank, row));
        self.accumulators.extend(totals.iter().map(|(total, _)| Accumulator::new(*total)));
        (group, 2 * row.bytes() + totals.len() * size_of::<Accumulator>())
    }

    /// A group's totals, of which each has `count`.
    #[inline]
    pub fn accumulators(&mut self, group: usize, count: usize) -> &mut [Accumulator] {
        &mut self.accumulators[group * count..][..count]
    }

    pub fn merge(&mut self, other: Self, totals: &[(Total, Formula)]) -> Result<(), (Origin, RowError)> {
        let mut theirs = other.accumulators.into_iter();
        for first in other.firsts {
            let group = self.find(first.1.key).unwrap_or_else(|| self.start(first, totals).0);
            if first.0 < self.firsts[group].0 {
                self.firsts[group] = first;
            }
            let ours = totals.iter().zip(self.accumulators(group, totals.len()));
            for (((total, formula), accumulator), more) in ours.zip(&mut theirs) {
                accumulator
                    .merge(*total, more)
                    .map_err(|error| (first.1.origin, error.about(&formula.label)))?;
            }
        }
        Ok(())
    }

    /// One row for each group, in the order in which the groups first appeared.
    pub fn into_rows(mut self, totals: usize, store: &Member<'h>) -> Vec<HeldRow<'h>> {
        let mut arena = Bump::new();
        let mut rows = Vec::with_capacity(self.firsts.len());
        for (group, (rank, first)) in self.firsts.into_iter().enumerate() {
            let mut values = first.values.to_vec();
            values.extend(
                self.accumulators[group * totals..][..totals].iter_mut().map(|total| total.value(&arena)),
            );
            rows.push((rank, HeldRow::keep(&[], values.into_iter(), first.origin, store)));
            arena.reset();
        }
        rows.sort_by_key(|(rank, _)| *rank);
        rows.into_iter().map(|(_, row)| row).collect()
    }
}
