//! Tells whether a newer slot has acted, without listing years of older ones.
//!
//! `.newest` names the newest slot that has tried to act. It is a cache: when it is absent or unreadable, the
//! folder is listed. It is made anew rather than rewritten, and the sync of the folder that follows makes
//! that durable, so a crash can leave it unreadable but never behind a slot that has gone on to act.

use std::{
    io,
    ops::{Bound, RangeBounds},
    path::PathBuf,
};

use handoff_schemas::{Problem, Slot};

use super::{Files, unavailable};
use crate::store::{Slots, Wanted};

impl Files<'_> {
    pub(super) fn search_back(&self, range: Slots, is_wanted: Wanted<'_>) -> Result<Option<Slot>, Problem> {
        match self.noted() {
            Some(newest) if !(range.0, Bound::Unbounded).contains(&newest) => return Ok(None),
            Some(newest) if range.contains(&newest) && is_wanted(newest)? => return Ok(Some(newest)),
            _ => {}
        }
        let slots = self.slots().map_err(|error| unavailable(&self.folder, &error))?;
        for newer in slots.into_iter().rev().filter(|slot| range.contains(slot)) {
            if is_wanted(newer)? {
                return Ok(Some(newer));
            }
        }
        Ok(None)
    }

    /// Whether the note had to change, so that the folder needs a sync.
    ///
    /// Called before every write to a slot's file, not just the first: a power cut can keep a new file
    /// and lose the note that was made with it.
    pub(super) fn note_slot(&self, slot: Slot, may_act: bool) -> io::Result<bool> {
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
}
