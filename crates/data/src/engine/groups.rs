//! Totals. Each thread adds up its own rows, and the threads' groups are merged at the end.
//!
//! Whatever depends on order goes by a row's rank in the stage, so the result is that of a single thread.

use bumpalo::Bump;
use bumpalo_herd::Member;
use foldhash::HashMap;
use rust_decimal::Decimal;

use super::held::HeldRow;
use crate::{
    fault::{Fault, Outcome},
    language::stage::{Formula, Total},
    read::Origin,
    value::{Datum, Value, nested, number},
};

/// A row's place among those that reach the end of a stage: its piece, then its place in that.
pub type Rank = (u32, u32);

enum Running {
    Count(u64),
    Sum(Decimal),
    /// For `min`, `max`, `first` and `last`.
    Chosen(Option<(Rank, Datum<String>)>),
    List(Vec<(Rank, Datum<String>)>),
}

impl Running {
    fn new(total: Total) -> Self {
        match total {
            Total::Count => Self::Count(0),
            Total::Sum => Self::Sum(Decimal::ZERO),
            Total::Min | Total::Max | Total::First | Total::Last => Self::Chosen(None),
            Total::List => Self::List(Vec::new()),
        }
    }

    /// Returns how many more bytes it holds.
    #[inline(always)]
    fn add(
        &mut self,
        (total, formula): &(Total, Formula),
        (row, rank): (&[Value<'_>], Rank),
        arena: &Bump,
    ) -> Outcome<usize> {
        let named = |fault: Fault| fault.about(&formula.label);
        match self {
            Self::Count(count) => *count += u64::from(!formula.value(row, arena)?.is_null()),
            Self::Sum(sum) => {
                if let Some(more) = formula.decimal(row, arena)? {
                    *sum = number::add(*sum, more).map_err(named)?;
                }
            }
            Self::Chosen(chosen) => {
                choose(chosen, *total, formula.value(row, arena)?, rank).map_err(named)?
            }
            Self::List(items) => {
                let value = formula.value(row, arena)?;
                items.extend((!value.is_null()).then(|| (rank, value.owned())));
                return Ok(size_of::<(Rank, Datum<String>)>() + value.spelled().len());
            }
        }
        Ok(0)
    }

    fn merge(&mut self, total: Total, other: Self) -> Outcome<()> {
        match (self, other) {
            (Self::Count(count), Self::Count(more)) => *count += more,
            (Self::Sum(sum), Self::Sum(more)) => *sum = number::add(*sum, more)?,
            (Self::List(items), Self::List(more)) => items.extend(more),
            (Self::Chosen(chosen), Self::Chosen(Some((rank, value)))) => {
                choose(chosen, total, value.borrowed(), rank)?
            }
            _ => {}
        }
        Ok(())
    }

    fn value<'a>(&'a mut self, arena: &'a Bump) -> Value<'a> {
        match self {
            Self::Count(count) => Value::whole(count, arena),
            Self::Sum(sum) => number::value(*sum, arena),
            Self::Chosen(chosen) => chosen.as_ref().map_or(Value::Null, |(_, value)| value.borrowed()),
            Self::List(items) => {
                items.sort_by_key(|(rank, _)| *rank);
                nested::list(items.iter().map(|(_, value)| value.borrowed()), arena)
            }
        }
    }
}

fn choose(
    chosen: &mut Option<(Rank, Datum<String>)>,
    total: Total,
    value: Value<'_>,
    rank: Rank,
) -> Outcome<()> {
    let is_better = match (&*chosen, total) {
        _ if value.is_null() => false,
        (None, _) => true,
        (Some((best, _)), Total::First) => rank < *best,
        (Some((best, _)), Total::Last) => rank > *best,
        (Some((best, held)), _) => {
            let order = value.compare(held.borrowed())?;
            (if total == Total::Max { order.reverse() } else { order }).then(rank.cmp(best)).is_lt()
        }
    };
    if is_better {
        *chosen = Some((rank, value.owned()));
    }
    Ok(())
}

#[derive(Default)]
pub struct Groups<'h> {
    places: HashMap<&'h [u8], usize>,
    /// Each group's first row, with only the values of its key.
    firsts: Vec<(Rank, HeldRow<'h>)>,
    /// The first group's totals, then the second's.
    running: Vec<Running>,
}

impl<'h> Groups<'h> {
    /// The group of a key, and how many bytes it took if it is new. `first` is called only then.
    #[inline]
    pub fn place(
        &mut self,
        key: &[u8],
        totals: &[(Total, Formula)],
        first: impl FnOnce() -> (Rank, HeldRow<'h>),
    ) -> (usize, usize) {
        if let Some(place) = self.places.get(key) {
            return (*place, 0);
        }
        let (place, (rank, row)) = (self.firsts.len(), first());
        self.places.insert(row.key, place);
        self.firsts.push((rank, row));
        self.running.extend(totals.iter().map(|(total, _)| Running::new(*total)));
        (place, 2 * row.bytes() + totals.len() * size_of::<Running>())
    }

    /// Adds a row to its group's totals. Returns how many more bytes they hold.
    #[inline]
    pub fn add(
        &mut self,
        place: usize,
        totals: &[(Total, Formula)],
        (row, rank): (&[Value<'_>], Rank),
        arena: &Bump,
    ) -> Outcome<usize> {
        let mut bytes = 0;
        for (total, running) in totals.iter().zip(&mut self.running[place * totals.len()..]) {
            bytes += running.add(total, (row, rank), arena)?;
        }
        Ok(bytes)
    }

    pub fn merge(&mut self, other: Self, totals: &[(Total, Formula)]) -> Result<(), (Origin, Fault)> {
        let mut theirs = other.running.into_iter();
        for first in other.firsts {
            let (place, _) = self.place(first.1.key, totals, || first);
            if first.0 < self.firsts[place].0 {
                self.firsts[place] = first;
            }
            let ours = totals.iter().zip(&mut self.running[place * totals.len()..]);
            for (((total, formula), running), more) in ours.zip(&mut theirs) {
                running.merge(*total, more).map_err(|fault| (first.1.origin, fault.about(&formula.label)))?;
            }
        }
        Ok(())
    }

    /// One row for each group, in the order in which the groups first appeared.
    pub fn into_rows(mut self, totals: usize, store: &Member<'h>) -> Vec<HeldRow<'h>> {
        let (mut arena, mut rows) = (Bump::new(), Vec::with_capacity(self.firsts.len()));
        for (place, (rank, first)) in self.firsts.into_iter().enumerate() {
            let mut values = first.values.to_vec();
            values
                .extend(self.running[place * totals..][..totals].iter_mut().map(|total| total.value(&arena)));
            rows.push((rank, HeldRow::keep(&[], values.into_iter(), first.origin, store)));
            arena.reset();
        }
        rows.sort_by_key(|(rank, _)| *rank);
        rows.into_iter().map(|(_, row)| row).collect()
    }
}
