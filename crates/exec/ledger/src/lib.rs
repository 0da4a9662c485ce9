//! The ledger: the one authority on what was done.
//!
//! It is found from a job and a slot, never from a run's folder, so a copy or a repair meets the same
//! record. It is kept in files or in PostgreSQL, behind two operations: read a slot, and append after
//! the lines that were read. Only the holder of a job's claim appends, and an append returns once it is durable.

mod files;
mod lease;
mod lines;
mod locked;
mod postgres;
pub mod store;

use std::{
    collections::HashSet,
    ops::RangeBounds,
    path::{Path, PathBuf},
};

use files::Files;
use handoff_protocol::SlotState;
use handoff_schemas::{Name, Problem, RunId, Slot, Status, plan::Items, result::Scope};
use handoff_sys::disk::Disk;
pub use lease::{Lease, LeaseClock};
pub use lines::{Damage, SlotLog};
pub use locked::{DurableIntent, LockedSlot, OpenIntent};
pub use postgres::{Database, Moved};
pub use store::LeasePolicy;
use store::Store;

/// About 100,000 attempts on one slot.
const SLOT_BYTES_MAX: usize = 64 << 20;

/// One job's ledger, to read.
pub struct Ledger<'a> {
    store: Box<dyn Store + 'a>,
    folder: PathBuf,
}

impl<'a> Ledger<'a> {
    /// The ledger in `root/JOB/`.
    pub fn new(disk: &'a dyn Disk, root: &Path, job: &Name) -> Self {
        let files = Files::new(disk, root, job);
        Self { folder: files.folder.clone(), store: Box::new(files) }
    }

    /// The same ledger behind another store, such as a simulation's stand-in for a database.
    pub fn behind<S: Store + 'a>(self, wrap: impl FnOnce(Box<dyn Store + 'a>) -> S, folder: PathBuf) -> Self {
        Self { store: Box::new(wrap(self.store)), folder }
    }

    /// Where this host keeps its own notes on the job, wherever the records are.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Where the records are, for a message.
    pub fn place(&self) -> String {
        self.store.place()
    }

    pub fn read(&self, slot: Slot) -> Result<SlotLog, Problem> {
        self.store.read(slot)
    }

    /// Every slot that has a record, oldest first.
    pub fn slots(&self) -> Result<Vec<Slot>, Problem> {
        self.store.all_slots()
    }

    /// The newest slot in a range that has had an effect, or may have.
    pub fn newest_that_acted(&self, range: impl RangeBounds<Slot>) -> Result<Option<Slot>, Problem> {
        self.find_newest(range, SlotState::has_acted)
    }

    /// The newest slot in a range that has tried to send.
    pub fn newest_that_tried(&self, range: impl RangeBounds<Slot>) -> Result<Option<Slot>, Problem> {
        self.find_newest(range, |state| state.steps().next().is_some())
    }

    /// For each slot that holds a doubt, the run that made the attempt. Oldest first.
    pub fn runs_in_doubt(&self) -> Result<Vec<RunId>, Problem> {
        let mut runs = Vec::new();
        for slot in self.store.doubt_candidates()? {
            let state = self.state_unless_damaged(slot)?;
            let intent = state.first_doubt().and_then(|step| state.step(step).intent.as_ref());
            runs.extend(intent.map(|intent| intent.by.run));
        }
        runs.sort();
        Ok(runs)
    }

    /// Each slot, other than `own`, that has acted on some of these items, with those items.
    pub fn acted_on(&self, items: &Items, own: Option<Slot>) -> Result<Vec<(Slot, Items)>, Problem> {
        let pairs = items.iter().flat_map(|(input, ids)| ids.iter().map(move |id| (input, id)));
        let wanted: HashSet<_> = pairs.collect();
        let mut found = Vec::new();
        for slot in self.store.item_candidates(items)?.into_iter().filter(|slot| Some(*slot) != own) {
            // A damaged slot is an error here: it began to send one of the items, and may have finished.
            let mut shared = self.read(slot)?.acted_items();
            shared.retain(|input, ids| {
                ids.retain(|id| wanted.contains(&(input, id)));
                !ids.is_empty()
            });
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
    ) -> Result<Option<Slot>, Problem> {
        let range = (range.start_bound().cloned(), range.end_bound().cloned());
        self.store.find_newest(range, &|slot| Ok(is_wanted(&self.state_unless_damaged(slot)?)))
    }

    /// Damage stops its own slot alone, so for the others that slot counts as empty.
    fn state_unless_damaged(&self, slot: Slot) -> Result<SlotState, Problem> {
        match self.read(slot) {
            Ok(lines) => Ok(SlotState::of(lines.records())),
            Err(problem) if problem.code.status() == Status::Deferred => Err(problem),
            Err(_) => Ok(SlotState::default()),
        }
    }

    /// Claims the job and reads a slot, to append to it.
    pub fn lock(&self, slot: Slot) -> Result<LockedSlot<'_>, Problem> {
        self.lock_with(slot, LeasePolicy::Wait)
    }

    pub fn lock_with(&self, slot: Slot, lease_policy: LeasePolicy) -> Result<LockedSlot<'_>, Problem> {
        LockedSlot::open(self.store.claim(lease_policy)?, slot)
    }

    /// Reads a slot, only to append a refusal. In a shared ledger that works while the job is locked.
    pub fn open_to_refuse(&self, slot: Slot) -> Result<LockedSlot<'_>, Problem> {
        LockedSlot::open(self.store.claim_to_refuse()?, slot)
    }

    /// Whether executors on other hosts use it, whose run folders may be copies.
    pub fn is_shared(&self) -> bool {
        self.store.is_shared()
    }

    /// Keeps every other executor off the job, until it is dropped.
    pub fn lock_job(&self) -> Result<impl Sized + use<'a, '_>, Problem> {
        self.store.claim(LeasePolicy::Wait)
    }

    /// Whether the executor that appended the slot's last intent is still at work, or may be.
    pub fn is_sending(&self, slot: Slot) -> bool {
        self.store.is_sending(slot)
    }

    /// Tries what an append will need, and appends nothing.
    pub fn check(&self) -> Result<Scope, Problem> {
        self.store.check()
    }
}
