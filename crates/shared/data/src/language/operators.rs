//! The five signs of arithmetic.

use rust_decimal::{Decimal, RoundingStrategy};

use crate::{
    error::{RowError, RowResult},
    value::{number, short::Short},
};

#[derive(Clone, Copy, Debug)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Operator {
    pub fn of_sign(sign: &str) -> Option<Self> {
        Some(match sign {
            "+" => Self::Add,
            "-" => Self::Subtract,
            "*" => Self::Multiply,
            "/" => Self::Divide,
            "%" => Self::Remainder,
            _ => return None,
        })
    }

    pub fn apply(self, one: Decimal, other: Decimal) -> RowResult<Decimal> {
        match self {
            Self::Add => number::add(one, other),
            Self::Subtract => number::add(one, -other),
            Self::Multiply => number::multiply(one, other),
            Self::Divide => quotient(one, other),
            Self::Remainder => {
                one.checked_rem(divisor(other)?).ok_or_else(|| number::too_long("the remainder"))
            }
        }
    }

    /// `None` leaves it to [`Operator::apply`].
    #[inline(always)]
    pub fn apply_short(self, one: Short, other: Short) -> Option<Short> {
        match self {
            Self::Add => one.plus(other),
            Self::Subtract => one.plus(other.negated()?),
            Self::Multiply => one.times(other),
            Self::Divide | Self::Remainder => None,
        }
    }
}

/// Rounded at 12 places, so that a quotient still leaves room to be added to or multiplied.
fn quotient(one: Decimal, other: Decimal) -> RowResult<Decimal> {
    let exact = one.checked_div(divisor(other)?).ok_or_else(|| number::too_long("the quotient"))?;
    Ok(exact.round_dp_with_strategy(12, RoundingStrategy::MidpointAwayFromZero).normalize())
}

fn divisor(number: Decimal) -> RowResult<Decimal> {
    if number.is_zero() {
        Err(RowError::new("it divides by zero", "guard the division with `if` or `try`"))
    } else {
        Ok(number)
    }
}
