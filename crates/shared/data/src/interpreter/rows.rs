//! Runs the rows of one piece through a stage's operations.

use std::ops::Range;

use bumpalo::Bump;

use super::{
    held::HeldRow,
    lookup::LookupIndex,
    results::{PendingIssue, PieceOutput},
    sinks::WorkerState,
};
use crate::{
    batch::{Batch, BatchResult, RowIndex},
    error::{RowError, RowResult},
    language::stage::{Formula, Operation, Stage},
    read::Origin,
    shape::Shape,
    value::{self, Value, nested},
    write::Encoder,
};

/// What the rows of one piece may grow to. Only a skill that multiplies rows or text comes near it.
const PIECE_BYTES_MAX: usize = 512 << 20;

/// What all the threads of a stage read.
pub struct StageContext<'p> {
    pub stage: &'p Stage,
    pub tables: &'p [LookupIndex],
    pub output: &'p Shape,
    pub columns: &'p [String],
    pub encoders: Vec<Encoder>,
}

/// One thread at work on one piece. Values live as long as the piece, for `'a`.
pub struct PieceRunner<'a, 'p, 'h> {
    pub context: &'a StageContext<'p>,
    pub piece: u32,
    pub origin_of: &'a dyn Fn(RowIndex) -> Origin,
    pub arena: &'a Bump,
    pub state: &'a mut WorkerState<'h>,
    pub output: &'a mut PieceOutput<'p, 'h>,
}

impl<'a, 'p: 'a, 'h: 'a> PieceRunner<'a, 'p, 'h> {
    /// Takes rows that have a cell for each of the stage's registers, and leaves `rows` empty.
    pub fn run(&mut self, rows: &mut Batch<'a>) -> BatchResult {
        self.operate(&self.context.stage.operations, rows)
    }

    pub fn run_held(&mut self, held: &[HeldRow<'h>]) -> BatchResult {
        let mut rows = Batch::new(self.context.stage.registers);
        for (row, row_index) in held.iter().zip(0..) {
            let values = row.values.iter().copied().chain([Value::boolean(row.is_repeat)]);
            for (register, value) in rows.add(row_index).iter_mut().zip(values) {
                *register = Some(value);
            }
            if rows.is_full() {
                self.run(&mut rows)?;
            }
        }
        self.run(&mut rows)
    }

    fn operate(&mut self, operations: &'p [Operation], rows: &mut Batch<'a>) -> BatchResult {
        let arena = self.arena;
        let mut rest = operations.iter();
        let (later, earlier) = loop {
            match rest.next() {
                Some(Operation::Set { to, formula }) => rows.each(|row, _| {
                    row[*to] = Some(formula.value(row, arena)?);
                    require_room(arena.allocated_bytes())
                }),
                Some(Operation::Filter(formula)) => rows.retain(|row, _| {
                    require_room(arena.allocated_bytes())?;
                    formula.is_true(row, arena)
                }),
                Some(Operation::Issue { when, reason, keep, record, fields }) => {
                    rows.retain(|row, row_index| {
                        require_room(arena.allocated_bytes() + self.output.records.len())?;
                        let is_reported = when.is_true(row, arena)?;
                        if is_reported {
                            let origin = (self.origin_of)(row_index);
                            let records = &mut self.output.records;
                            let start = records.len();
                            record.push_object(
                                fields.iter().map(|&register| Some(value::at(row, register))),
                                records,
                            );
                            self.output.issues.push(PendingIssue {
                                row_index,
                                origin,
                                reason,
                                record: start..records.len(),
                            });
                        }
                        Ok(*keep || !is_reported)
                    })
                }
                Some(Operation::Lookup { table, key, to }) => {
                    self.look_up(&self.context.tables[*table], key, to, rows)
                }
                Some(Operation::Each { of, to }) => {
                    let later = rows.take_error();
                    let earlier = self.multiply(of, *to, rest.as_slice(), rows);
                    break (later, earlier);
                }
                None => {
                    let later = rows.take_error();
                    let earlier = self.end(rows);
                    break (later, earlier);
                }
            }
        };
        rows.clear();
        // Only the rows before a step's error go on, so what they then meet comes first.
        earlier.and(later)
    }

    fn look_up(
        &mut self,
        index: &'a LookupIndex,
        key: &'p [Formula],
        to: &Range<usize>,
        rows: &mut Batch<'a>,
    ) {
        let arena = self.arena;
        let bytes = &mut self.state.key;
        let mut keys = Vec::with_capacity(rows.count());
        bytes.clear();
        rows.each(|row, _| {
            let start = bytes.len();
            for formula in key {
                formula.value(row, arena)?.push_key(bytes);
            }
            keys.push(start..bytes.len());
            require_room(arena.allocated_bytes() + bytes.len())
        });
        let mut matches = index.find_all(keys.into_iter().map(|key| &bytes[key]));
        rows.each(|row, _| {
            if let Some(found) = matches.next() {
                found.fill(&mut row[to.clone()]);
            }
            Ok(())
        });
    }

    /// Items go on one at a time. They share their row's index, so nothing else would keep their issues in order.
    fn multiply(
        &mut self,
        of: &'p Formula,
        to: usize,
        rest: &'p [Operation],
        rows: &mut Batch<'a>,
    ) -> BatchResult {
        let arena = self.arena;
        let mut one = Batch::with_room(1, self.context.stage.registers);
        rows.each(|row, row_index| {
            let list = of.value(row, arena)?;
            if list.is_null() {
                return Ok(());
            }
            for item in nested::items(list, arena).map_err(|error| error.about(&of.label))? {
                row[to] = Some(item);
                one.add(row_index).copy_from_slice(row);
                self.operate(rest, &mut one).map_err(|(_, error)| error)?;
            }
            require_room(arena.allocated_bytes())
        });
        rows.take_error()
    }
}

#[inline(always)]
pub fn require_room(bytes: usize) -> RowResult<()> {
    if bytes <= PIECE_BYTES_MAX { Ok(()) } else { Err(overgrown()) }
}

#[cold]
fn overgrown() -> RowError {
    let cause =
        format!("the skill makes more than the limit of {} MiB from a few rows", PIECE_BYTES_MAX >> 20);
    RowError::limit(cause, "look for an `each` or a function that multiplies them")
}
