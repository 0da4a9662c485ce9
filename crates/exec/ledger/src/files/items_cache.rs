//! Finds the slots whose intents name an `unseen` item, without reading every slot.
//!
//! `.items` has a line for each such intent: the slot, then the ids. The line is durable before the intent
//! is written. When the file is absent or torn, the slots' own files are read.

use std::{collections::HashSet, io};

use handoff_home::JobLedgerFolder;
use handoff_schemas::{Slot, plan::Items};
use handoff_sys::disk::{Disk, scratch_name};

use super::slot_files;

/// About forty million items.
const BYTES_MAX: usize = 1 << 30;

/// The slots that name any of these items, oldest first.
pub(super) fn find(disk: &dyn Disk, folder: &JobLedgerFolder, items: &Items) -> io::Result<Vec<Slot>> {
    let wanted: HashSet<_> = items.values().flatten().map(|id| sanitize(id)).collect();
    let text = match load(disk, folder)? {
        Some(text) => text,
        None => rebuild(disk, folder)?,
    };
    let mut slots: Vec<_> = text
        .lines()
        .filter_map(|line| line.split_once(' '))
        .filter(|(_, ids)| ids.split(' ').any(|id| wanted.contains(id)))
        .filter_map(|(slot, _)| slot.parse().ok())
        .collect();
    slots.sort();
    slots.dedup();
    Ok(slots)
}

/// Adds a line, and returns the file's length once that is durable. `length` is what the last call under this lock returned.
pub(super) fn add(
    disk: &dyn Disk,
    folder: &JobLedgerFolder,
    slot: Slot,
    items: &Items,
    mut length: Option<usize>,
) -> io::Result<usize> {
    let path = folder.items_file();
    let line = encode_line(slot, items);
    // The file may be deleted at any time.
    if length.is_none() || !disk.exists(&path)? {
        length = load(disk, folder)?.map(|cached| cached.len());
    }
    if let Some(length) = length {
        disk.append_at(&path, length, line.as_bytes())?;
        return disk.sync(&path).map(|()| length + line.len());
    }
    let text = rebuild(disk, folder)? + &line;
    let scratch = folder.join(scratch_name("items"));
    disk.remove(&scratch)?;
    disk.create(&scratch, text.as_bytes())?;
    disk.sync(&scratch)?;
    disk.rename(&scratch, &path)?;
    disk.sync(folder).map(|()| text.len())
}

/// `None` if the file is absent or torn.
fn load(disk: &dyn Disk, folder: &JobLedgerFolder) -> io::Result<Option<String>> {
    let bytes = disk.read_if_present(&folder.items_file(), BYTES_MAX)?;
    let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
    Ok(text.filter(|text| text.ends_with('\n') && !text.contains('\0')))
}

/// The text that the file should have. It writes nothing.
fn rebuild(disk: &dyn Disk, folder: &JobLedgerFolder) -> io::Result<String> {
    let mut text = String::new();
    for slot in slot_files::list(disk, folder)? {
        let log = slot_files::read_until_damage(disk, folder, slot)?;
        text.extend(log.named_items().map(|items| encode_line(slot, items)));
    }
    Ok(text)
}

fn encode_line(slot: Slot, items: &Items) -> String {
    let ids: Vec<_> = items.values().flatten().map(|id| sanitize(id)).collect();
    format!("{slot} {}\n", ids.join(" "))
}

/// The planner's ids are hex digits. A plan that was sealed by other means may have an id with a line break.
fn sanitize(id: &str) -> String {
    id.chars().filter(char::is_ascii_alphanumeric).collect()
}
