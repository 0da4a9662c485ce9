//! A compiled program. A row is a slice of registers; a stage runs each row on its own through some
//! operations, up to a step that needs all the rows.

use bumpalo::Bump;
use handoff_schemas::{Name, data::Keep};
use rust_decimal::Decimal;

use super::expression::Expression;
use crate::{
    error::RowResult,
    value::{Cell, Value},
    write::Encoder,
};

#[derive(Debug)]
pub struct Compiled {
    pub from: Name,
    /// Read before the main input.
    pub tables: Vec<LookupTable>,
    /// The first reads the main input, and each other what the one before it held. The last writes.
    pub stages: Vec<Stage>,
    pub columns: Vec<String>,
}

#[derive(Debug)]
pub struct LookupTable {
    pub input: Name,
    /// It ends by holding each row's key and the fields that are taken.
    pub stage: Stage,
    pub keep: Option<Keep>,
}

#[derive(Debug)]
pub struct Stage {
    pub registers: usize,
    pub operations: Vec<Operation>,
    pub end: End,
}

/// An expression, with the words that name it in a message.
#[derive(Debug)]
pub struct Formula {
    pub expression: Expression,
    pub label: String,
}

impl Formula {
    #[inline(always)]
    pub fn value<'a>(&'a self, row: &[Cell<'a>], arena: &'a Bump) -> RowResult<Value<'a>> {
        self.expression.value(row, arena).map_err(|error| error.about(&self.label))
    }

    pub fn decimal(&self, row: &[Cell<'_>], arena: &Bump) -> RowResult<Option<Decimal>> {
        self.expression.decimal(row, arena).map_err(|error| error.about(&self.label))
    }

    #[inline]
    pub fn is_true(&self, row: &[Cell<'_>], arena: &Bump) -> RowResult<bool> {
        self.expression.value(row, arena).and_then(Value::is_true).map_err(|error| error.about(&self.label))
    }
}

#[derive(Debug)]
pub enum Operation {
    Set {
        to: usize,
        formula: Formula,
    },
    Filter(Formula),
    /// `record` writes the registers of `fields` as an object.
    Issue {
        when: Formula,
        reason: String,
        keep: bool,
        record: Encoder,
        fields: Vec<usize>,
    },
    Each {
        of: Formula,
        to: usize,
    },
    Lookup {
        table: usize,
        key: Vec<Formula>,
        to: std::ops::Range<usize>,
    },
}

#[derive(Debug)]
pub enum End {
    Write(Vec<Column>),
    /// Keeps these registers of every row, under a key. A formula that is paired with `true` sorts downwards.
    Hold {
        key: Vec<(Formula, bool)>,
        fields: Vec<usize>,
        then: Arrange,
    },
    /// Groups by these registers. The next stage has them in its first registers, and then the totals.
    Group {
        key: Vec<usize>,
        totals: Vec<(Total, Formula)>,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Arrange {
    AsRead,
    Sort,
    /// The next stage has, after the fields, whether the row is one of those that are not kept.
    MarkRepeats(Keep),
}

#[derive(Clone, Copy, Debug)]
pub struct Column {
    pub register: usize,
    /// The field's place in the output's shape, if that names it.
    pub slot: Option<usize>,
    /// The field is optional and may not be null, so a null leaves it out.
    pub omits_null: bool,
}

impl Column {
    #[inline(always)]
    pub fn written<'a>(&self, cell: Cell<'a>) -> Cell<'a> {
        match cell {
            None | Some(Value::Null) => (!self.omits_null).then_some(Value::Null),
            _ => cell,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Total {
    Count,
    Sum,
    Min,
    Max,
    First,
    Last,
    List,
}
