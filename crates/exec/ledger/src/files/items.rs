//! Finds the slots whose intents name an `unseen` item, without reading every slot.
//!
//! `.items` has a line for each such intent: the slot, then the ids. The line is durable before the intent
//! is written. The file is a cache: when it is absent or torn, the slots' own files are read.

use std::{collections::HashSet, io, path::PathBuf};

use handoff_schemas::{Slot, plan::Items};
use handoff_sys::disk::scratch_name;

use super::Files;

const FILE: &str = ".items";
/// About forty million items.
const BYTES_MAX: usize = 1 << 30;

impl Files<'_> {
    pub(super) fn slots_naming(&self, items: &Items) -> io::Result<Vec<Slot>> {
        let wanted: HashSet<_> = items.values().flatten().map(|id| word(id)).collect();
        let text = self.noted_items()?.map_or_else(|| self.gather_items(), Ok)?;
        let naming = text.lines().filter_map(|line| {
            let (slot, ids) = line.split_once(' ')?;
            ids.split(' ').any(|id| wanted.contains(id)).then(|| slot.parse().ok())?
        });
        let mut slots: Vec<_> = naming.collect();
        slots.sort();
        slots.dedup();
        Ok(slots)
    }

    pub(super) fn note_items(&self, slot: Slot, items: &Items) -> io::Result<()> {
        let (disk, path) = (self.disk, self.items_path());
        if let Some(noted) = self.noted_items()? {
            disk.append_at(&path, noted.len(), line(slot, items).as_bytes())?;
            return disk.sync(&path);
        }
        let text = self.gather_items()? + &line(slot, items);
        let scratch = self.folder.join(scratch_name("items"));
        disk.remove(&scratch)?;
        disk.create(&scratch, text.as_bytes())?;
        disk.sync(&scratch)?;
        disk.rename(&scratch, &path)?;
        disk.sync(&self.folder)
    }

    fn noted_items(&self) -> io::Result<Option<String>> {
        let bytes = self.disk.read_if_present(&self.items_path(), BYTES_MAX)?;
        let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
        Ok(text.filter(|text| text.ends_with('\n') && !text.contains('\0')))
    }

    fn gather_items(&self) -> io::Result<String> {
        let mut text = String::new();
        for slot in self.slots()? {
            text.extend(self.good_lines(slot)?.named_items().map(|items| line(slot, items)));
        }
        Ok(text)
    }

    fn items_path(&self) -> PathBuf {
        self.folder.join(FILE)
    }
}

fn line(slot: Slot, items: &Items) -> String {
    let ids: Vec<_> = items.values().flatten().map(|id| word(id)).collect();
    format!("{slot} {}\n", ids.join(" "))
}

/// The planner's ids are hex digits. One from a plan that was sealed by other means must not break a line.
fn word(id: &str) -> String {
    id.chars().filter(char::is_ascii_alphanumeric).collect()
}
