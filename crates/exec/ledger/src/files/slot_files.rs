//! Reads the slots' own files, from which each cache can be rebuilt.

use std::io;

use handoff_home::JobLedgerFolder;
use handoff_schemas::Slot;
use handoff_sys::disk::Disk;

use crate::{SLOT_BYTES_MAX, SlotLog};

/// Every slot that has a file, oldest first.
pub(super) fn list(disk: &dyn Disk, folder: &JobLedgerFolder) -> io::Result<Vec<Slot>> {
    let files = match disk.list(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        listed => listed?,
    };
    let mut slots: Vec<_> =
        files.iter().filter_map(|(name, _)| JobLedgerFolder::slot_of_file(name)).collect();
    slots.sort();
    Ok(slots)
}

pub(super) fn read_until_damage(
    disk: &dyn Disk,
    folder: &JobLedgerFolder,
    slot: Slot,
) -> io::Result<SlotLog> {
    let bytes = disk.read_if_present(&folder.slot_file(slot), SLOT_BYTES_MAX)?;
    let (log, _) = SlotLog::parse(bytes.unwrap_or_default());
    Ok(log)
}
