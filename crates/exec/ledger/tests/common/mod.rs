//! A ledger in a temporary folder.

use std::path::PathBuf;

use chrono::DateTime;
use handoff_home::LedgerFolder;
use handoff_ledger::Ledger;
use handoff_schemas::{
    Slot,
    journal::{Event, Witness},
};
use handoff_sys::disk::RealDisk;
use tempfile::TempDir;

pub struct Home {
    pub ledger: Ledger<'static>,
    _folder: TempDir,
}

/// The slot on a day of January 2027.
pub fn day(day: u8) -> Slot {
    format!("2027-01-{day:02}T070000Z").parse().expect("a slot")
}

impl Home {
    pub fn new() -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        let ledger =
            Ledger::new(&RealDisk, &LedgerFolder::new(folder.path()), &"news".parse().expect("a name"));
        Self { ledger, _folder: folder }
    }

    pub fn file(&self, slot: Slot) -> PathBuf {
        self.ledger.folder().join(format!("{slot}.jsonl"))
    }

    /// Appends one line, which says whether the slot has had an effect.
    pub fn record(&self, slot: Slot, done: bool) {
        let event = Event::Settled { step: "post".into(), by: Witness::Operator, done, url: None };
        let mut locked = self.ledger.lock(slot).expect("a free lock and a sound file");
        locked.append(event, DateTime::UNIX_EPOCH).expect("room on the disk");
    }
}
