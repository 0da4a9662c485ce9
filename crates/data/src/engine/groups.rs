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
    value::{Cell, Datum, Value, nested, number, short::Short},
};

/// A row's place among those that reach the end of a stage: its piece, then its place in that.
pub type Rank = (u32, u32);

#[repr(u8)]
pub enum Running {
    Count(u64),
    /// Until it meets a number that is not short.
    ShortSum(Short),
    Sum(Decimal),
    /// For `min`, `max`, `first` and `last`.
    Chosen(Option<(Rank, Datum<String>)>),
    List(Vec<(Rank, Datum<String>)>),
}

impl Running {
    fn new(total: Total) -> Self {
        match total {
            Total::Count => Self::Count(0),
            Total::Sum => Self::ShortSum(Short::default()),
            Total::Min | Total::Max | Total::First | Total::Last => Self::Chosen(None),
            Total::List => Self::List(Vec::new()),
        }
    }

    /// Returns how many more bytes it holds.
    #[inline(always)]
    pub fn add(
        &mut self,
        (total, formula): &(Total, Formula),
        row: &[Cell<'_>],
        rank: Rank,
        arena: &Bump,
    ) -> Outcome<usize> {
        let named = |fault: Fault| fault.about(&formula.label);
        match self {
            Self::Count(count) => *count += u64::from(!formula.value(row, arena)?.is_null()),
            Self::ShortSum(sum)
                if let Some(new) = formula.expression.short(row).and_then(|more| sum.plus(more)) =>
            {
                *sum = new
            }
            Self::ShortSum(_) | Self::Sum(_) => {
                if let Some(more) = formula.decimal(row, arena)? {
                    *self = Self::Sum(number::add(self.sum(), more).map_err(named)?);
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

    fn sum(&self) -> Decimal {
        match *self {
            Self::ShortSum(sum) => sum.into(),
            Self::Sum(sum) => sum,
            Self::Count(_) | Self::Chosen(_) | Self::List(_) => Decimal::ZERO,
        }
    }

    fn merge(&mut self, total: Total, other: Self) -> Outcome<()> {
        match (self, other) {
            (Self::Count(count), Self::Count(more)) => *count += more,
            (sum, more @ (Self::ShortSum(_) | Self::Sum(_))) => {
                *sum = Self::Sum(number::add(sum.sum(), more.sum())?)
            }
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
            Self::ShortSum(_) | Self::Sum(_) => number::value(self.sum(), arena),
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
    #[inline]
    pub fn find(&self, key: &[u8]) -> Option<usize> {
        self.places.get(key).copied()
    }

    /// Returns the new group, and how many bytes it takes.
    pub fn start(&mut self, (rank, row): (Rank, HeldRow<'h>), totals: &[(Total, Formula)]) -> (usize, usize) {
        let place = self.firsts.len();
        self.places.insert(row.key, place);
        self.firsts.push((rank, row));
        self.running.extend(totals.iter().map(|(total, _)| Running::new(*total)));
        (place, 2 * row.bytes() + totals.len() * size_of::<Running>())
    }

    /// A group's totals, of which each has `count`.
    #[inline]
    pub fn running(&mut self, place: usize, count: usize) -> &mut [Running] {
        &mut self.running[place * count..][..count]
    }

    pub fn merge(&mut self, other: Self, totals: &[(Total, Formula)]) -> Result<(), (Origin, Fault)> {
        let mut theirs = other.running.into_iter();
        for first in other.firsts {
            let place = self.find(first.1.key).unwrap_or_else(|| self.start(first, totals).0);
            if first.0 < self.firsts[place].0 {
                self.firsts[place] = first;
            }
            let ours = totals.iter().zip(self.running(place, totals.len()));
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
