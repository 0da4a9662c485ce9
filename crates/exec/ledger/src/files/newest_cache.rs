//! Tells whether a newer slot has acted, without listing years of older ones.
//!
//! `.newest` names the newest slot that has tried to act. When it is absent or unreadable, the folder is listed.
//! It is removed and created, never rewritten, and the folder is synced before the slot goes on to act. So a
//! crash can leave it unreadable, but cannot leave it naming an older slot than one that has acted.

use std::io;

use handoff_home::JobLedgerFolder;
use handoff_schemas::Slot;
use handoff_sys::disk::Disk;

use super::slot_files;

const BYTES_MAX: usize = 64;

/// `None` on any error, since the caller then lists the folder.
pub(super) fn load(disk: &dyn Disk, folder: &JobLedgerFolder) -> Option<Slot> {
    let bytes = disk.read(&folder.newest_slot_file(), BYTES_MAX).ok()?;
    let text = String::from_utf8(bytes).ok()?;
    text.strip_suffix('\n')?.parse().ok()
}

/// Returns whether the file was newly created, so that the folder needs a sync.
///
/// Call it before every write to a slot's file, not just the first: a power cut can keep a new slot's file
/// and lose the update that came with it.
pub(super) fn update(
    disk: &dyn Disk,
    folder: &JobLedgerFolder,
    slot: Slot,
    may_act: bool,
) -> io::Result<bool> {
    let newest = match load(disk, folder) {
        Some(newest) if newest >= slot || !may_act => return Ok(false),
        Some(_) => slot,
        None => {
            // This may be the job's first record, so the ledger's own folders may be new too.
            disk.sync_ancestors(folder)?;
            let slots = slot_files::list(disk, folder)?;
            slots.last().map_or(slot, |newest| slot.max(*newest))
        }
    };
    let path = folder.newest_slot_file();
    disk.remove(&path)?;
    disk.create(&path, format!("{newest}\n").as_bytes())?;
    Ok(true)
}
