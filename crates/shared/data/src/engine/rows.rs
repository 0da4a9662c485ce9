//! Runs the rows of one piece through a stage's operations.

use std::ops::Range;

use bumpalo::Bump;

use super::{
    ends::Kept,
    held::HeldRow,
    index::Index,
    results::{Made, Reported},
};
use crate::{
    batch::{Batch, Place, Verdict},
    fault::{Fault, Outcome},
    language::stage::{Formula, Operation, Stage},
    read::Origin,
    shape::Shape,
    value::{self, Value, nested},
    write::Encoder,
};

/// What the rows of one piece may grow to. Only a skill that multiplies rows or text comes near it.
const PIECE_BYTES_MAX: usize = 512 << 20;

/// What all the threads of a stage read.
pub struct Task<'p> {
    pub stage: &'p Stage,
    pub tables: &'p [Index],
    pub output: &'p Shape,
    pub columns: &'p [String],
    pub encoders: Vec<Encoder>,
}

/// One thread at work on one piece. Values live as long as the piece, for `'a`.
pub struct Runner<'a, 'p, 'h> {
    pub task: &'a Task<'p>,
    pub piece: u32,
    pub origin_of: &'a dyn Fn(Place) -> Origin,
    pub arena: &'a Bump,
    pub kept: &'a mut Kept<'h>,
    pub made: &'a mut Made<'p, 'h>,
}

impl<'a, 'p: 'a, 'h: 'a> Runner<'a, 'p, 'h> {
    /// Takes rows that have a cell for each of the stage's registers, and leaves `rows` empty.
    pub fn run(&mut self, rows: &mut Batch<'a>) -> Verdict {
        self.operate(&self.task.stage.operations, rows)
    }

    pub fn run_held(&mut self, held: &[HeldRow<'h>]) -> Verdict {
        let mut rows = Batch::new(self.task.stage.registers);
        for (row, place) in held.iter().zip(0..) {
            let values = row.values.iter().copied().chain([Value::boolean(row.is_repeat)]);
            rows.add(place).iter_mut().zip(values).for_each(|(register, value)| *register = Some(value));
            if rows.is_full() {
                self.run(&mut rows)?;
            }
        }
        self.run(&mut rows)
    }

    fn operate(&mut self, operations: &'p [Operation], rows: &mut Batch<'a>) -> Verdict {
        let (arena, mut rest) = (self.arena, operations.iter());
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
                Some(Operation::Issue { when, reason, keep, record, fields }) => rows.retain(|row, place| {
                    require_room(arena.allocated_bytes() + self.made.records.len())?;
                    let is_reported = when.is_true(row, arena)?;
                    if is_reported {
                        let (origin, records) = ((self.origin_of)(place), &mut self.made.records);
                        let start = records.len();
                        record.push_object(
                            fields.iter().map(|&register| Some(value::at(row, register))),
                            records,
                        );
                        self.made.issues.push(Reported {
                            place,
                            origin,
                            reason,
                            record: start..records.len(),
                        });
                    }
                    Ok(*keep || !is_reported)
                }),
                Some(Operation::Lookup { table, key, to }) => {
                    self.look_up(&self.task.tables[*table], key, to, rows)
                }
                Some(Operation::Each { of, to }) => {
                    break (rows.verdict(), self.multiply(of, *to, rest.as_slice(), rows));
                }
                None => break (rows.verdict(), self.end(rows)),
            }
        };
        rows.clear();
        // Only the rows before a step's fault go on, so what they then meet comes first.
        earlier.and(later)
    }

    fn look_up(&mut self, index: &'a Index, key: &'p [Formula], to: &Range<usize>, rows: &mut Batch<'a>) {
        let (arena, bytes, mut keys) = (self.arena, &mut self.kept.key, Vec::with_capacity(rows.count()));
        bytes.clear();
        rows.each(|row, _| {
            let start = bytes.len();
            for formula in key {
                formula.value(row, arena)?.push_key(bytes);
            }
            keys.push(start..bytes.len());
            require_room(arena.allocated_bytes() + bytes.len())
        });
        let mut answers = index.find_all(keys.into_iter().map(|key| &bytes[key]));
        rows.each(|row, _| {
            answers.next().into_iter().for_each(|answer| answer.fill(&mut row[to.clone()]));
            Ok(())
        });
    }

    /// Items go on one at a time. They share their row's place, so nothing else would keep their issues in order.
    fn multiply(
        &mut self,
        of: &'p Formula,
        to: usize,
        rest: &'p [Operation],
        rows: &mut Batch<'a>,
    ) -> Verdict {
        let (arena, mut one) = (self.arena, Batch::with_room(1, self.task.stage.registers));
        rows.each(|row, place| {
            let list = of.value(row, arena)?;
            if list.is_null() {
                return Ok(());
            }
            for item in nested::items(list, arena).map_err(|fault| fault.about(&of.label))? {
                row[to] = Some(item);
                one.add(place).copy_from_slice(row);
                self.operate(rest, &mut one).map_err(|(_, fault)| fault)?;
            }
            require_room(arena.allocated_bytes())
        });
        rows.verdict()
    }
}

#[inline(always)]
pub fn require_room(bytes: usize) -> Outcome<()> {
    if bytes <= PIECE_BYTES_MAX { Ok(()) } else { Err(overgrown()) }
}

#[cold]
fn overgrown() -> Fault {
    let cause =
        format!("the skill makes more than the limit of {} MiB from a few rows", PIECE_BYTES_MAX >> 20);
    Fault::limit(cause, "look for an `each` or a function that multiplies them")
}
