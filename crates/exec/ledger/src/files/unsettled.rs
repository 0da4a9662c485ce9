//! Finds the slots that hold a doubt, without reading years of others.
//!
//! `.unsettled` is one line that names every slot that may. It is a cache, and is made durable as
//! `.newest` is: a crash can leave it unreadable, but never without a slot that has gone on to act.

use std::{io, path::PathBuf};

use handoff_protocol::SlotState;
use handoff_schemas::Slot;

use super::Files;
use crate::SLOT_BYTES_MAX;

impl Files<'_> {
    pub(super) fn unsettled_slots(&self) -> io::Result<Vec<Slot>> {
        self.noted_unsettled().map_or_else(|| self.slots(), Ok)
    }

    /// Whether the note had to change, so that the folder needs a sync.
    pub(super) fn note_unsettled(&self, slot: Slot) -> io::Result<bool> {
        let mut slots = match self.noted_unsettled() {
            Some(noted) if noted.contains(&slot) => return Ok(false),
            // Sifted only now and then, so that a thousand doubts are not all read for each new slot.
            Some(noted) if !noted.len().is_power_of_two() => noted,
            Some(noted) => self.keep_doubts(noted),
            None => self.keep_doubts(self.slots()?),
        };
        slots.retain(|other| *other != slot);
        slots.push(slot);
        let names: Vec<_> = slots.iter().map(Slot::to_string).collect();
        self.disk.remove(&self.unsettled_path())?;
        self.disk.create(&self.unsettled_path(), format!("{}\n", names.join(" ")).as_bytes())?;
        Ok(true)
    }

    fn keep_doubts(&self, mut slots: Vec<Slot>) -> Vec<Slot> {
        // A slot that cannot be read is kept, since it may hold one.
        slots.retain(|slot| {
            self.good_lines(*slot)
                .map_or(true, |lines| SlotState::of(lines.records()).first_doubt().is_some())
        });
        slots
    }

    /// `None` for whatever reason: the slots' own files are then read instead.
    fn noted_unsettled(&self) -> Option<Vec<Slot>> {
        let text = String::from_utf8(self.disk.read(&self.unsettled_path(), SLOT_BYTES_MAX).ok()?).ok()?;
        text.strip_suffix('\n')?.split(' ').map(|name| name.parse().ok()).collect()
    }

    fn unsettled_path(&self) -> PathBuf {
        self.folder.join(".unsettled")
    }
}
