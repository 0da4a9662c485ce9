//! A checked expression, and its value for one row. It has no loop and calls nothing but the built-ins.

use std::cmp::Ordering;

use bumpalo::Bump;
use rust_decimal::Decimal;

use super::{
    functions::{ARGUMENTS_MAX, Implementation, require_short},
    operators::Operator,
    text_form::TextForm,
};
use crate::{
    error::RowResult,
    value::{self, Cell, Datum, Value, number, short::Short},
};

/// With a tag of its own, which is quicker to read than one folded into a field.
#[derive(Debug)]
#[repr(u8)]
pub enum Expression {
    Literal(Datum<String>),
    /// A field, by its place in the row.
    Register(usize),
    /// A function that gives null when any argument is null.
    Call(Implementation, Vec<Expression>),
    /// As `Call`, for two numbers.
    Arithmetic(Operator, Vec<Expression>),
    /// As `Call`, for a function of one text, with settings that were compiled.
    OfText(TextForm, Box<Expression>),
    /// False when either side is null.
    Order(fn(Ordering) -> bool, Vec<Expression>),
    SpecialForm(SpecialForm, Vec<Expression>),
}

/// The functions that take nulls, or that leave some arguments unevaluated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpecialForm {
    And,
    Or,
    Not,
    In,
    If,
    Switch,
    Coalesce,
    NullIf,
    Concat,
    IsBlank,
    Try,
}

impl Expression {
    #[inline(always)]
    pub fn value<'a>(&'a self, row: &[Cell<'a>], arena: &'a Bump) -> RowResult<Value<'a>> {
        match self {
            Self::Register(index) => Ok(value::at(row, *index)),
            Self::Literal(literal) => Ok(literal.borrowed()),
            // The commonest call needs no frame of its own.
            Self::Call(run, arguments) if let [Self::Register(index)] = arguments[..] => match row[index] {
                None | Some(Value::Null) => Ok(Value::Null),
                Some(value) => run(&[value, Value::Null, Value::Null], arena),
            },
            _ => self.compute(row, arena),
        }
    }

    /// The value as a number, or `None` for null. Results on the way are never written out as digits.
    pub fn decimal(&self, row: &[Cell<'_>], arena: &Bump) -> RowResult<Option<Decimal>> {
        let Self::Arithmetic(operator, sides) = self else {
            let value = self.value(row, arena)?;
            return if value.is_null() { Ok(None) } else { number::decimal(value).map(Some) };
        };
        let Some(left) = sides[0].decimal(row, arena)? else { return Ok(None) };
        sides[1].decimal(row, arena)?.map(|right| operator.apply(left, right)).transpose()
    }

    /// The same number, if only fields, literals and results that are all short go into it.
    #[inline(always)]
    pub fn short(&self, row: &[Cell<'_>]) -> Option<Short> {
        match self {
            Self::Register(index) if let Some(Value::Number(digits)) = row[*index] => Short::read(digits),
            Self::Literal(Datum::Number(digits)) => Short::read(digits),
            Self::Arithmetic(operator, sides) => operate_short(*operator, sides, row),
            _ => None,
        }
    }

    fn compute<'a>(&'a self, row: &[Cell<'a>], arena: &'a Bump) -> RowResult<Value<'a>> {
        match self {
            Self::Literal(literal) => Ok(literal.borrowed()),
            Self::Register(index) => Ok(value::at(row, *index)),
            Self::Call(run, arguments) => {
                let mut values = [Value::Null; ARGUMENTS_MAX];
                for (value, argument) in values.iter_mut().zip(arguments) {
                    *value = argument.value(row, arena)?;
                    if value.is_null() {
                        return Ok(Value::Null);
                    }
                }
                run(&values, arena)
            }
            Self::Arithmetic(..) => {
                let result = match self.short(row) {
                    Some(short) => Some(short.into()),
                    None => self.decimal(row, arena)?,
                };
                Ok(result.map_or(Value::Null, |result| number::value(result, arena)))
            }
            Self::OfText(form, argument) => match argument.value(row, arena)? {
                Value::Null => Ok(Value::Null),
                value => form.apply(value, arena),
            },
            Self::Order(holds, sides) => {
                let left = sides[0].value(row, arena)?;
                let right = sides[1].value(row, arena)?;
                Ok(Value::boolean(!left.is_null() && !right.is_null() && holds(left.compare(right)?)))
            }
            Self::SpecialForm(form, arguments) => form.apply(arguments, row, arena),
        }
    }
}

fn operate_short(operator: Operator, sides: &[Expression], row: &[Cell<'_>]) -> Option<Short> {
    operator.apply_short(sides[0].short(row)?, sides[1].short(row)?)
}

impl SpecialForm {
    fn apply<'a>(
        self,
        arguments: &'a [Expression],
        row: &[Cell<'a>],
        arena: &'a Bump,
    ) -> RowResult<Value<'a>> {
        let value = |index: usize| arguments[index].value(row, arena);
        let is_among_the_rest = |first: Value<'_>| -> RowResult<bool> {
            for index in 1..arguments.len() {
                if first.equals(value(index)?)? {
                    return Ok(true);
                }
            }
            Ok(false)
        };
        let otherwise =
            |pairs_end: usize| if pairs_end < arguments.len() { value(pairs_end) } else { Ok(Value::Null) };
        Ok(match self {
            Self::And => Value::boolean(value(0)?.is_true()? && value(1)?.is_true()?),
            Self::Or => Value::boolean(value(0)?.is_true()? || value(1)?.is_true()?),
            Self::Not => Value::boolean(!value(0)?.is_true()?),
            Self::In => Value::boolean(is_among_the_rest(value(0)?)?),
            Self::NullIf => {
                let first = value(0)?;
                if is_among_the_rest(first)? { Value::Null } else { first }
            }
            Self::If | Self::Switch => {
                let subject = if self == Self::Switch { Some(value(0)?) } else { None };
                let mut index = usize::from(subject.is_some());
                while index + 1 < arguments.len() {
                    let case = value(index)?;
                    if subject.map_or_else(|| case.is_true(), |subject| subject.equals(case))? {
                        return value(index + 1);
                    }
                    index += 2;
                }
                otherwise(index)?
            }
            Self::Coalesce => {
                let mut values = (0..arguments.len()).map(value);
                values.find(|found| !matches!(found, Ok(Value::Null))).transpose()?.unwrap_or_default()
            }
            Self::Concat => {
                let mut text = String::new();
                for index in 0..arguments.len() {
                    text += value(index)?.spelled();
                    require_short(text.len())?;
                }
                Value::Text(arena.alloc_str(&text))
            }
            Self::IsBlank => Value::boolean(value(0)?.spelled().trim().is_empty()),
            Self::Try => {
                value(0).or_else(|error| if error.is_limit() { Err(error) } else { Ok(Value::Null) })?
            }
        })
    }
}
