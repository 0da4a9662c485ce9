//! Tells whether a newer slot has acted, without listing years of older ones.
//!
//! `.newest` names the newest slot that has tried to act. It is a cache: when it is absent or unreadable, the
//! folder is listed. It is made anew rather than rewritten, and the sync of the folder that follows makes
//! that durable, so a crash can leave it unreadable but never behind a slot that has gone on to act.

use std::{io, path::PathBuf};

use handoff_protocol::SlotState;
use handoff_schemas::{Problem, Slot};

use crate::{Ledger, unavailable};

impl Ledger<'_> {
    /// A newer slot of this job that has had an effect, or may have.
    pub fn newer_slot_that_acted(&self, slot: Slot) -> Result<Option<Slot>, Problem> {
        let noted = self.noted();
        if noted.is_some_and(|newest| newest <= slot) {
            return Ok(None);
        }
        // Damage stops its own slot alone, so a slot that cannot be read makes no other stale.
        let has_acted =
            |slot: &Slot| self.read(*slot).is_ok_and(|lines| SlotState::of(lines.records()).has_acted());
        if let Some(newest) = noted.filter(has_acted) {
            return Ok(Some(newest));
        }
        let slots = self.slots().map_err(|error| unavailable(&self.folder, &error))?;
        Ok(slots.into_iter().rev().take_while(|newer| *newer > slot).find(has_acted))
    }

    /// Whether the note had to change, so that the folder needs a sync.
    ///
    /// Called before every write to a slot's file, not just the first: a power cut can keep a new file
    /// and lose the note that was made with it.
    pub(crate) fn note_slot(&self, slot: Slot, may_act: bool) -> io::Result<bool> {
        let newest = match self.noted() {
            Some(newest) if newest >= slot || !may_act => return Ok(false),
            Some(_) => slot,
            None => {
                // With no note, the ledger's own folders may be new too.
                self.disk.sync_ancestors(&self.folder)?;
                self.slots()?.pop().map_or(slot, |newest| newest.max(slot))
            }
        };
        self.disk.remove(&self.note_path())?;
        self.disk.create(&self.note_path(), format!("{newest}\n").as_bytes())?;
        Ok(true)
    }

    fn noted(&self) -> Option<Slot> {
        String::from_utf8(self.disk.read(&self.note_path(), 64).ok()?).ok()?.strip_suffix('\n')?.parse().ok()
    }

    fn note_path(&self) -> PathBuf {
        self.folder.join(".newest")
    }

    fn slots(&self) -> io::Result<Vec<Slot>> {
        let files = match self.disk.list(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            listed => listed?,
        };
        let mut slots: Vec<_> =
            files.iter().filter_map(|(name, _)| name.strip_suffix(".jsonl")?.parse().ok()).collect();
        slots.sort();
        Ok(slots)
    }
}
