//! One total of one group. Whatever depends on order goes by a row's rank, so the result is that of a single thread.

use bumpalo::Bump;
use rust_decimal::Decimal;

use crate::{
    error::{RowError, RowResult},
    language::stage::{Formula, Total},
    value::{Cell, Datum, Value, nested, number, short::Short},
};

/// A row's place among those that reach the end of a stage: its piece, then its place in that.
pub type Rank = (u32, u32);

#[repr(u8)]
pub enum Accumulator {
    Count(u64),
    /// Until it meets a number that is not short.
    ShortSum(Short),
    Sum(Decimal),
    /// For `min`, `max`, `first` and `last`.
    Chosen(Option<(Rank, Datum<String>)>),
    List(Vec<(Rank, Datum<String>)>),
}

impl Accumulator {
    pub fn new(total: Total) -> Self {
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
    ) -> RowResult<usize> {
        let named = |error: RowError| error.about(&formula.label);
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
                if !value.is_null() {
                    items.push((rank, value.owned()));
                }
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

    pub fn merge(&mut self, total: Total, other: Self) -> RowResult<()> {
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

    pub fn value<'a>(&'a mut self, arena: &'a Bump) -> Value<'a> {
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
) -> RowResult<()> {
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
