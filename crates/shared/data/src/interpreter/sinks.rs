//! What becomes of the rows that reach the end of a stage: they are written, held or added up.

use bumpalo_herd::Member;

use super::{
    groups::Groups,
    held::HeldRow,
    rows::{PieceRunner, require_room},
};
use crate::{
    batch::{Batch, BatchResult},
    language::stage::{Arrange, Column, End, Formula, Total},
    value,
};

/// What one thread keeps from piece to piece.
pub struct WorkerState<'h> {
    pub groups: Groups<'h>,
    store: Member<'h>,
    /// Room for the key of the row at hand.
    pub key: Vec<u8>,
}

impl<'h> WorkerState<'h> {
    pub fn new(store: Member<'h>) -> Self {
        Self { groups: Groups::default(), store, key: Vec::new() }
    }
}

impl<'a, 'p: 'a, 'h: 'a> PieceRunner<'a, 'p, 'h> {
    pub(super) fn end(&mut self, rows: &mut Batch<'a>) -> BatchResult {
        let ended = match &self.context.stage.end {
            End::Write(columns) => self.write(columns, rows),
            End::Hold { key, fields, then } => self.hold(key, fields, *then, rows),
            End::Group { key, totals } => self.group(key, totals, rows),
        };
        self.output.rows += rows.count() as u32;
        ended
    }

    fn write(&mut self, columns: &[Column], rows: &mut Batch<'a>) -> BatchResult {
        let context = self.context;
        let named = |slot| columns.iter().find(|column| column.slot == Some(slot));
        let unnamed = columns.iter().zip(context.columns).filter(|(column, _)| column.slot.is_none());
        context.output.check(
            rows,
            |slot| named(slot).map(|&column| (column.register, move |cell| column.written(cell))),
            |row| {
                unnamed
                    .clone()
                    .map(|(column, name)| (name.as_str(), value::at(row, column.register)))
                    .collect()
            },
        );
        rows.take_error().map_err(|(row_index, error)| (row_index, error.in_output()))?;
        self.output.written.resize_with(context.encoders.len(), Vec::new);
        for (encoder, out) in context.encoders.iter().zip(&mut self.output.written) {
            rows.each(|row, _| {
                encoder.push(columns.iter().map(|column| column.written(row[column.register])), out);
                require_room(out.len())
            });
        }
        rows.take_error()
    }

    fn hold(
        &mut self,
        key: &[(Formula, bool)],
        fields: &[usize],
        then: Arrange,
        rows: &mut Batch<'a>,
    ) -> BatchResult {
        let WorkerState { store, key: bytes, .. } = &mut *self.state;
        let output = &mut *self.output;
        rows.each(|row, row_index| {
            require_room(self.arena.allocated_bytes() + output.held_bytes)?;
            bytes.clear();
            for (formula, descends) in key {
                let value = formula.value(row, self.arena)?;
                let start = bytes.len();
                // A lookup's row with a null in its key matches nothing.
                if value.is_null() && matches!(then, Arrange::AsRead) {
                    return Ok(());
                }
                value.push_key(bytes);
                if *descends && !value.is_null() {
                    for byte in &mut bytes[start..] {
                        *byte = !*byte;
                    }
                }
            }
            let values = fields.iter().map(|&register| value::at(row, register));
            let held = HeldRow::keep(bytes, values, (self.origin_of)(row_index), store);
            output.held_bytes += held.bytes();
            output.held.push(held);
            Ok(())
        });
        rows.take_error()
    }

    fn group(&mut self, key: &[usize], totals: &[(Total, Formula)], rows: &mut Batch<'a>) -> BatchResult {
        let WorkerState { groups, store, key: bytes } = &mut *self.state;
        let output = &mut *self.output;
        let mut members = Vec::with_capacity(rows.count());
        rows.each(|row, row_index| {
            let values = key.iter().map(|&register| value::at(row, register));
            bytes.clear();
            for value in values.clone() {
                value.push_key(bytes);
            }
            let rank = (self.piece, output.rows + members.len() as u32);
            let group = groups.find(bytes).unwrap_or_else(|| {
                let first = HeldRow::keep(bytes, values, (self.origin_of)(row_index), store);
                let (group, new_bytes) = groups.start((rank, first), totals);
                output.held_bytes += new_bytes;
                group
            });
            members.push((group, rank));
            require_room(output.held_bytes)
        });
        for (index, total) in totals.iter().enumerate() {
            let mut done = 0;
            rows.each(|row, _| {
                let (group, rank) = members[done];
                done += 1;
                output.held_bytes +=
                    groups.accumulators(group, totals.len())[index].add(total, row, rank, self.arena)?;
                require_room(self.arena.allocated_bytes() + output.held_bytes)
            });
        }
        rows.take_error()
    }
}
