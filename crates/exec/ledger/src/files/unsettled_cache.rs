//! Finds the slots that have an effect in doubt, without reading years of others.
//!
//! `.unsettled` is one line that names every slot that may have one. It is made durable as `.newest` is: a
//! crash can leave it unreadable, but cannot leave it without a slot that has gone on to act.

use std::io;

use handoff_home::JobLedgerFolder;
use handoff_protocol::SlotState;
use handoff_schemas::Slot;
use handoff_sys::disk::Disk;

use super::slot_files;
use crate::SLOT_BYTES_MAX;

/// Every slot that has an effect in doubt, and perhaps others.
pub(super) fn candidates(disk: &dyn Disk, folder: &JobLedgerFolder) -> io::Result<Vec<Slot>> {
    match load(disk, folder) {
        Some(slots) => Ok(slots),
        None => slot_files::list(disk, folder),
    }
}

/// Returns whether the file was newly created, so that the folder needs a sync.
pub(super) fn add(disk: &dyn Disk, folder: &JobLedgerFolder, slot: Slot) -> io::Result<bool> {
    let mut slots = match load(disk, folder) {
        Some(cached) if cached.contains(&slot) => return Ok(false),
        // Settled slots are dropped only now and then. Otherwise each new slot could read a thousand doubts.
        Some(cached) if !cached.len().is_power_of_two() => cached,
        Some(cached) => without_settled(disk, folder, cached),
        None => without_settled(disk, folder, slot_files::list(disk, folder)?),
    };
    slots.retain(|other| *other != slot);
    slots.push(slot);
    let names: Vec<_> = slots.iter().map(Slot::to_string).collect();
    let path = folder.unsettled_slots_file();
    disk.remove(&path)?;
    disk.create(&path, format!("{}\n", names.join(" ")).as_bytes())?;
    Ok(true)
}

fn without_settled(disk: &dyn Disk, folder: &JobLedgerFolder, mut slots: Vec<Slot>) -> Vec<Slot> {
    slots.retain(|slot| match slot_files::read_until_damage(disk, folder, *slot) {
        Ok(log) => SlotState::of(log.records()).first_doubt().is_some(),
        // A slot that cannot be read may have a doubt.
        Err(_) => true,
    });
    slots
}

/// `None` on any error, since the caller then reads the slots' own files.
fn load(disk: &dyn Disk, folder: &JobLedgerFolder) -> Option<Vec<Slot>> {
    let bytes = disk.read(&folder.unsettled_slots_file(), SLOT_BYTES_MAX).ok()?;
    let text = String::from_utf8(bytes).ok()?;
    text.strip_suffix('\n')?.split(' ').map(|name| name.parse().ok()).collect()
}
