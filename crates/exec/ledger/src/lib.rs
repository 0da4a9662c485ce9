//! The ledger: the one authority on what was done.
//!
//! It is found from a job and a slot, never from a run's folder, so a copy or a repair reads the same
//! records. It is kept in files or in PostgreSQL, and its only write is an append after
//! the lines that were read. Only the holder of a job's claim appends, and an append returns once it is durable.
//!
//! [`Ledger`] reads. [`Ledger::lock`] gives a [`LockedSlot`], which appends, and which gives the [`DurableIntent`]
//! that a destination needs in order to send. A claim is the job's lock, as a [`store::Store`] hands it out.

pub mod error;
mod files;
mod lease;
mod locked_slot;
mod postgres;
mod slot_log;
pub mod store;

use std::ops::RangeBounds;

pub use error::LedgerError;
use files::FileStore;
use handoff_home::{JobLedgerFolder, LedgerFolder};
use handoff_protocol::SlotState;
use handoff_schemas::{Name, RunId, Slot, items::repeated, plan::Items, result::Scope};
use handoff_sys::disk::Disk;
pub use lease::{Lease, LeaseClock};
pub use locked_slot::{DurableIntent, LockedSlot, OpenIntent};
pub use postgres::{Database, TransferCounts, TransferError};
pub use slot_log::{Damage, SlotLog};
pub use store::LeasePolicy;
use store::Store;

/// About 100,000 attempts on one slot.
const SLOT_BYTES_MAX: usize = 64 << 20;

/// One job's ledger, to read.
pub struct Ledger<'a> {
    store: Box<dyn Store + 'a>,
    folder: JobLedgerFolder,
}

impl<'a> Ledger<'a> {
    /// The ledger in `root/JOB/`.
    pub fn new(disk: &'a dyn Disk, root: &LedgerFolder, job: &Name) -> Self {
        let files = FileStore::new(disk, root, job);
        Self { folder: files.folder.clone(), store: Box::new(files) }
    }

    /// The same ledger behind another store, such as a simulation's stand-in for a database.
    pub fn with_store<S: Store + 'a>(
        self,
        wrap: impl FnOnce(Box<dyn Store + 'a>) -> S,
        folder: JobLedgerFolder,
    ) -> Self {
        Self { store: Box::new(wrap(self.store)), folder }
    }

    /// Where this host keeps its own state for the job, wherever the records are.
    pub fn folder(&self) -> &JobLedgerFolder {
        &self.folder
    }

    /// Where the records are, for a message.
    pub fn location(&self) -> String {
        self.store.location()
    }

    pub fn read(&self, slot: Slot) -> Result<SlotLog, LedgerError> {
        self.store.read(slot)
    }

    /// Every slot that has a record, oldest first.
    pub fn slots(&self) -> Result<Vec<Slot>, LedgerError> {
        self.store.all_slots()
    }

    /// Every slot that has a record of one of these effects, and perhaps others. Oldest first.
    pub fn slots_with(&self, effects: &[&str]) -> Result<Vec<Slot>, LedgerError> {
        self.store.effect_candidates(effects)
    }

    /// The newest slot in a range that has had an effect, or may have.
    pub fn newest_that_acted(&self, range: impl RangeBounds<Slot>) -> Result<Option<Slot>, LedgerError> {
        self.find_newest(range, SlotState::has_acted)
    }

    /// The newest slot in a range that has tried to send.
    pub fn newest_that_tried(&self, range: impl RangeBounds<Slot>) -> Result<Option<Slot>, LedgerError> {
        self.find_newest(range, |state| state.steps().next().is_some())
    }

    /// For each slot that holds a doubt, the run that made the attempt. Oldest first.
    pub fn runs_in_doubt(&self) -> Result<Vec<RunId>, LedgerError> {
        let mut runs = Vec::new();
        for slot in self.store.doubt_candidates()? {
            let state = self.state_or_empty(slot)?;
            let intent = state.first_doubt().and_then(|step| state.step(step).intent.as_ref());
            runs.extend(intent.map(|intent| intent.by.run));
        }
        runs.sort();
        Ok(runs)
    }

    /// Each slot, other than `own`, that has acted on some of these items, with those items.
    pub fn acted_on(&self, items: &Items, own: Option<Slot>) -> Result<Vec<(Slot, Items)>, LedgerError> {
        let mut found = Vec::new();
        for slot in self.store.item_candidates(items)?.into_iter().filter(|slot| Some(*slot) != own) {
            // A damaged slot is an error here: it began to send one of the items, and may have finished.
            let shared = repeated(items, &self.read(slot)?.acted_items());
            if !shared.is_empty() {
                found.push((slot, shared));
            }
        }
        Ok(found)
    }

    fn find_newest(
        &self,
        range: impl RangeBounds<Slot>,
        is_wanted: fn(&SlotState) -> bool,
    ) -> Result<Option<Slot>, LedgerError> {
        let range = (range.start_bound().cloned(), range.end_bound().cloned());
        self.store.find_newest(range, &|slot| Ok(is_wanted(&self.state_or_empty(slot)?)))
    }

    /// A slot that is damaged, or otherwise unusable, counts as empty here. Otherwise one bad file would stop
    /// every other slot of the job.
    fn state_or_empty(&self, slot: Slot) -> Result<SlotState, LedgerError> {
        match self.read(slot) {
            Ok(log) => Ok(SlotState::of(log.records())),
            Err(error) if error.is_inaccessible() => Err(error),
            Err(_) => Ok(SlotState::default()),
        }
    }

    /// Claims the job and reads a slot, to append to it.
    pub fn lock(&self, slot: Slot) -> Result<LockedSlot<'_>, LedgerError> {
        self.lock_with(slot, LeasePolicy::Wait)
    }

    pub fn lock_with(&self, slot: Slot, lease_policy: LeasePolicy) -> Result<LockedSlot<'_>, LedgerError> {
        let claim = self.store.claim(lease_policy)?;
        LockedSlot::open(claim, slot)
    }

    /// Reads a slot, only to append a refusal. In a shared ledger that works while the job is locked.
    pub fn open_to_refuse(&self, slot: Slot) -> Result<LockedSlot<'_>, LedgerError> {
        let claim = self.store.claim_to_refuse()?;
        LockedSlot::open(claim, slot)
    }

    /// Whether executors on other hosts use it, whose run folders may be copies.
    pub fn is_shared(&self) -> bool {
        self.store.is_shared()
    }

    /// Keeps every other executor off the job, until it is dropped.
    pub fn lock_job(&self) -> Result<impl Sized + use<'a, '_>, LedgerError> {
        self.store.claim(LeasePolicy::Wait)
    }

    /// Whether the executor that appended the slot's last intent is still at work, or may be.
    pub fn is_sending(&self, slot: Slot) -> bool {
        self.store.is_sending(slot)
    }

    /// Tries what an append will need, and appends nothing.
    pub fn check(&self) -> Result<Scope, LedgerError> {
        self.store.check()
    }
}
