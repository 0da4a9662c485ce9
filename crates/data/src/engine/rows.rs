//! Runs one row through one stage.

use std::ops::Range;

use bumpalo::Bump;
use bumpalo_herd::Member;
use handoff_schemas::Code;

use super::{groups::Groups, held::HeldRow, index::Index};
use crate::{
    fault::{Fault, Outcome},
    language::stage::{Arrange, Column, End, Operation, Stage},
    read::Origin,
    shape::Shape,
    value::{
        Cell, Value,
        nested::{self, Member as Field},
    },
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

/// What one thread has made. All but `groups` is handed in after each piece.
pub struct Made<'p, 'h> {
    pub rows: u32,
    /// The rows' bytes, for each encoder.
    pub written: Vec<Vec<u8>>,
    /// Each with its reason, and its place in `records`.
    pub issues: Vec<(Origin, &'p str, Range<usize>)>,
    pub records: Vec<u8>,
    pub held: Vec<HeldRow<'h>>,
    pub held_bytes: usize,
    pub groups: Groups<'h>,
    store: Member<'h>,
    key: Vec<u8>,
}

impl<'h> Made<'_, 'h> {
    pub fn new(encoders: usize, store: Member<'h>) -> Self {
        Self {
            rows: 0,
            written: vec![Vec::new(); encoders],
            issues: Vec::new(),
            records: Vec::new(),
            held: Vec::new(),
            held_bytes: 0,
            groups: Groups::default(),
            store,
            key: Vec::new(),
        }
    }
}

/// One thread at work on one piece. Values live as long as the piece, for `'a`.
pub struct Runner<'a, 'p, 'h> {
    task: &'a Task<'p>,
    made: &'a mut Made<'p, 'h>,
    arena: &'a Bump,
    piece: u32,
    row: Vec<Value<'a>>,
    cells: Vec<Cell<'a>>,
    /// The row in the order of the output's shape, and its fields that the shape does not name. `None`
    /// when the columns are in that order already.
    reordered: Option<(Vec<Cell<'a>>, Vec<Field<'a>>)>,
}

impl<'a, 'p: 'a, 'h: 'a> Runner<'a, 'p, 'h> {
    pub fn new(task: &'a Task<'p>, made: &'a mut Made<'p, 'h>, arena: &'a Bump, piece: u32) -> Self {
        // One more than it needs, for a held row's mark.
        let row = vec![Value::Null; task.stage.registers + 1];
        let is_in_order = task.output.fields().map(|field| &field.name).eq(task.columns);
        let reordered = (!is_in_order).then(|| (vec![None; task.output.fields().len()], Vec::new()));
        Self { task, made, arena, piece, row, cells: Vec::new(), reordered }
    }

    #[inline]
    pub fn run(&mut self, values: impl Iterator<Item = Value<'a>>, origin: Origin) -> Outcome<()> {
        self.row.iter_mut().zip(values).for_each(|(register, value)| *register = value);
        self.operate(&self.task.stage.operations, origin)
    }

    fn operate(&mut self, operations: &'p [Operation], origin: Origin) -> Outcome<()> {
        let arena = self.arena;
        require_room(arena.allocated_bytes() + self.made.records.len() + self.made.held_bytes)?;
        for (index, operation) in operations.iter().enumerate() {
            match operation {
                Operation::Set { to, formula } => self.row[*to] = formula.value(&self.row, arena)?,
                Operation::Filter(formula) if formula.is_true(&self.row, arena)? => {}
                Operation::Filter(_) => return Ok(()),
                Operation::Issue { when, reason, keep, record, fields }
                    if when.is_true(&self.row, arena)? =>
                {
                    let cells: Vec<_> = fields.iter().map(|&register| Some(self.row[register])).collect();
                    let start = self.made.records.len();
                    record.push_object(&cells, &mut self.made.records);
                    self.made.issues.push((origin, reason, start..self.made.records.len()));
                    if !keep {
                        return Ok(());
                    }
                }
                Operation::Issue { .. } => {}
                Operation::Each { of, to } => {
                    let list = Some(of.value(&self.row, arena)?).filter(|list| !list.is_null());
                    let items =
                        list.map(|list| nested::items(list, arena).map_err(|fault| fault.about(&of.label)));
                    return items.transpose()?.into_iter().flatten().try_for_each(|item| {
                        self.row[*to] = item;
                        self.operate(&operations[index + 1..], origin)
                    });
                }
                Operation::Lookup { table, key, to } => {
                    self.made.key.clear();
                    for formula in key {
                        formula.value(&self.row, arena)?.push_key(&mut self.made.key);
                    }
                    self.task.tables[*table].fill(&self.made.key, &mut self.row[to.clone()]);
                }
            }
        }
        self.made.rows += 1;
        self.end(origin)
    }

    #[inline]
    fn end(&mut self, origin: Origin) -> Outcome<()> {
        let (row, arena, made) = (&self.row, self.arena, &mut *self.made);
        made.key.clear();
        match &self.task.stage.end {
            End::Write(columns) => return self.write(columns),
            End::Hold { key, fields, then } => {
                for (formula, descends) in key {
                    let (value, start) = (formula.value(row, arena)?, made.key.len());
                    // A lookup's row with a null in its key matches nothing.
                    if value.is_null() && matches!(then, Arrange::AsRead) {
                        return Ok(());
                    }
                    value.push_key(&mut made.key);
                    if *descends && !value.is_null() {
                        made.key[start..].iter_mut().for_each(|byte| *byte = !*byte);
                    }
                }
                let held = HeldRow::keep(
                    &made.key,
                    fields.iter().map(|&register| row[register]),
                    origin,
                    &made.store,
                );
                made.held_bytes += held.bytes();
                made.held.push(held);
            }
            End::Group { key, totals } => {
                self.cells.clear();
                for formula in key {
                    let value = formula.value(row, arena)?;
                    value.push_key(&mut made.key);
                    self.cells.push(Some(value));
                }
                let (rank, values) =
                    ((self.piece, made.rows), self.cells.iter().map(|cell| cell.unwrap_or_default()));
                let first = || (rank, HeldRow::keep(&made.key, values, origin, &made.store));
                let (place, new_bytes) = made.groups.place(&made.key, totals, first);
                made.held_bytes += new_bytes + made.groups.add(place, totals, (row, rank), arena)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn write(&mut self, columns: &[Column]) -> Outcome<()> {
        self.cells.resize(columns.len(), None);
        for (cell, column) in self.cells.iter_mut().zip(columns) {
            let value = self.row[column.register];
            *cell = (!(column.omits_null && value.is_null())).then_some(value);
        }
        let (named, others) = match &mut self.reordered {
            None => (&self.cells, &[][..]),
            Some((named, others)) => {
                others.clear();
                for ((column, name), cell) in columns.iter().zip(self.task.columns).zip(&self.cells) {
                    match column.slot {
                        Some(slot) => named[slot] = *cell,
                        None => others.push((name, cell.unwrap_or_default())),
                    }
                }
                (&*named, &others[..])
            }
        };
        let broke =
            |fault: Fault| fault.about("the output breaks the contract").with_code(Code::BrokeContract);
        self.task.output.check(named, others).map_err(broke)?;
        let mut bytes = 0;
        for (encoder, out) in self.task.encoders.iter().zip(&mut self.made.written) {
            encoder.push(&self.cells, out);
            bytes += out.len();
        }
        require_room(bytes)
    }
}

#[inline]
fn require_room(bytes: usize) -> Outcome<()> {
    if bytes <= PIECE_BYTES_MAX {
        return Ok(());
    }
    let cause =
        format!("the skill makes more than the limit of {} MiB from a few rows", PIECE_BYTES_MAX >> 20);
    Err(Fault::limit(cause, "look for an `each` or a function that multiplies them"))
}
