//! Each thread adds up its own rows in groups, and the threads' groups are merged at the end.

use bumpalo::Bump;
use bumpalo_herd::Member;
use foldhash::HashMap;

use super::{
    held::HeldRow,
    totals::{Rank, Running},
};
use crate::{
    fault::Fault,
    language::stage::{Formula, Total},
    read::Origin,
};

#[derive(Default)]
pub struct Groups<'h> {
    by_key: HashMap<&'h [u8], usize>,
    /// Each group's first row, with only the values of its key.
    firsts: Vec<(Rank, HeldRow<'h>)>,
    /// The first group's totals, then the second's.
    running: Vec<Running>,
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
        self.running.extend(totals.iter().map(|(total, _)| Running::new(*total)));
        (group, 2 * row.bytes() + totals.len() * size_of::<Running>())
    }

    /// A group's totals, of which each has `count`.
    #[inline]
    pub fn running(&mut self, group: usize, count: usize) -> &mut [Running] {
        &mut self.running[group * count..][..count]
    }

    pub fn merge(&mut self, other: Self, totals: &[(Total, Formula)]) -> Result<(), (Origin, Fault)> {
        let mut theirs = other.running.into_iter();
        for first in other.firsts {
            let group = self.find(first.1.key).unwrap_or_else(|| self.start(first, totals).0);
            if first.0 < self.firsts[group].0 {
                self.firsts[group] = first;
            }
            let ours = totals.iter().zip(self.running(group, totals.len()));
            for (((total, formula), running), more) in ours.zip(&mut theirs) {
                running.merge(*total, more).map_err(|fault| (first.1.origin, fault.about(&formula.label)))?;
            }
        }
        Ok(())
    }

    /// One row for each group, in the order in which the groups first appeared.
    pub fn into_rows(mut self, totals: usize, store: &Member<'h>) -> Vec<HeldRow<'h>> {
        let (mut arena, mut rows) = (Bump::new(), Vec::with_capacity(self.firsts.len()));
        for (group, (rank, first)) in self.firsts.into_iter().enumerate() {
            let mut values = first.values.to_vec();
            values
                .extend(self.running[group * totals..][..totals].iter_mut().map(|total| total.value(&arena)));
            rows.push((rank, HeldRow::keep(&[], values.into_iter(), first.origin, store)));
            arena.reset();
        }
        rows.sort_by_key(|(rank, _)| *rank);
        rows.into_iter().map(|(_, row)| row).collect()
    }
}
