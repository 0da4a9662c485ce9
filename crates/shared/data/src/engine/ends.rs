//! What becomes of the rows that reach the end of a stage: they are written, held or added up.

use bumpalo_herd::Member;
use handoff_schemas::Code;

use super::{
    groups::Groups,
    held::HeldRow,
    rows::{Runner, require_room},
};
use crate::{
    batch::{Batch, Verdict},
    language::stage::{Arrange, Column, End, Formula, Total},
    value,
};

/// What one thread keeps from piece to piece.
pub struct Kept<'h> {
    pub groups: Groups<'h>,
    store: Member<'h>,
    /// Room for the key of the row at hand.
    pub key: Vec<u8>,
}

impl<'h> Kept<'h> {
    pub fn new(store: Member<'h>) -> Self {
        Self { groups: Groups::default(), store, key: Vec::new() }
    }
}

impl<'a, 'p: 'a, 'h: 'a> Runner<'a, 'p, 'h> {
    pub(super) fn end(&mut self, rows: &mut Batch<'a>) -> Verdict {
        let ended = match &self.task.stage.end {
            End::Write(columns) => self.write(columns, rows),
            End::Hold { key, fields, then } => self.hold(key, fields, *then, rows),
            End::Group { key, totals } => self.group(key, totals, rows),
        };
        self.made.rows += rows.count() as u32;
        ended
    }

    fn write(&mut self, columns: &[Column], rows: &mut Batch<'a>) -> Verdict {
        let (task, named) = (self.task, |slot| columns.iter().find(|column| column.slot == Some(slot)));
        let unnamed = columns.iter().zip(task.columns).filter(|(column, _)| column.slot.is_none());
        task.output.check(
            rows,
            |slot| named(slot).map(|&column| (column.register, move |cell| column.written(cell))),
            |row| {
                unnamed
                    .clone()
                    .map(|(column, name)| (name.as_str(), value::at(row, column.register)))
                    .collect()
            },
        );
        rows.verdict().map_err(|(place, fault)| {
            (place, fault.about("the output breaks the contract").with_code(Code::BrokeContract))
        })?;
        self.made.written.resize_with(task.encoders.len(), Vec::new);
        for (encoder, out) in task.encoders.iter().zip(&mut self.made.written) {
            rows.each(|row, _| {
                encoder.push(columns.iter().map(|column| column.written(row[column.register])), out);
                require_room(out.len())
            });
        }
        rows.verdict()
    }

    fn hold(
        &mut self,
        key: &[(Formula, bool)],
        fields: &[usize],
        then: Arrange,
        rows: &mut Batch<'a>,
    ) -> Verdict {
        let (Kept { store, key: bytes, .. }, made) = (&mut *self.kept, &mut *self.made);
        rows.each(|row, place| {
            require_room(self.arena.allocated_bytes() + made.held_bytes)?;
            bytes.clear();
            for (formula, descends) in key {
                let (value, start) = (formula.value(row, self.arena)?, bytes.len());
                // A lookup's row with a null in its key matches nothing.
                if value.is_null() && matches!(then, Arrange::AsRead) {
                    return Ok(());
                }
                value.push_key(bytes);
                if *descends && !value.is_null() {
                    bytes[start..].iter_mut().for_each(|byte| *byte = !*byte);
                }
            }
            let values = fields.iter().map(|&register| value::at(row, register));
            let held = HeldRow::keep(bytes, values, (self.origin_of)(place), store);
            made.held_bytes += held.bytes();
            made.held.push(held);
            Ok(())
        });
        rows.verdict()
    }

    fn group(&mut self, key: &[usize], totals: &[(Total, Formula)], rows: &mut Batch<'a>) -> Verdict {
        let (Kept { groups, store, key: bytes }, made) = (&mut *self.kept, &mut *self.made);
        let mut members = Vec::with_capacity(rows.count());
        rows.each(|row, place| {
            let values = key.iter().map(|&register| value::at(row, register));
            bytes.clear();
            values.clone().for_each(|value| value.push_key(bytes));
            let rank = (self.piece, made.rows + members.len() as u32);
            let group = groups.find(bytes).unwrap_or_else(|| {
                let first = HeldRow::keep(bytes, values, (self.origin_of)(place), store);
                let (group, new_bytes) = groups.start((rank, first), totals);
                made.held_bytes += new_bytes;
                group
            });
            members.push((group, rank));
            require_room(made.held_bytes)
        });
        for (index, total) in totals.iter().enumerate() {
            let mut done = 0;
            rows.each(|row, _| {
                let (group, rank) = members[done];
                done += 1;
                made.held_bytes +=
                    groups.running(group, totals.len())[index].add(total, row, rank, self.arena)?;
                require_room(self.arena.allocated_bytes() + made.held_bytes)
            });
        }
        rows.verdict()
    }
}
