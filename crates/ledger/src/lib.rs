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
mod store;

use std::path::{Path, PathBuf};

use files::Files;
use handoff_disk::Disk;
use handoff_protocol::SlotState;
use handoff_schemas::{Name, Problem, Slot, Status, result::Scope};
pub use lines::{Damage, Lines};
pub use locked::{DurableIntent, LockedSlot, OpenIntent};
pub use postgres::{Database, Moved};
pub use store::Senders;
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

    /// Where this host keeps its own notes on the job, wherever the records are.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Where the records are, for a message.
    pub fn place(&self) -> String {
        self.store.place()
    }

    pub fn read(&self, slot: Slot) -> Result<Lines, Problem> {
        self.store.read(slot)
    }

    /// A newer slot of this job that has had an effect, or may have.
    pub fn newer_slot_that_acted(&self, slot: Slot) -> Result<Option<Slot>, Problem> {
        self.store.find_after(slot, &|newer| match self.read(newer) {
            Ok(lines) => Ok(SlotState::of(lines.records()).has_acted()),
            Err(problem) if problem.code.status() == Status::Deferred => Err(problem),
            // Damage stops its own slot alone, so it makes no other stale.
            Err(_) => Ok(false),
        })
    }

    /// Claims the job and reads a slot, to append to it.
    pub fn lock(&self, slot: Slot) -> Result<LockedSlot<'_>, Problem> {
        self.lock_with(slot, Senders::AwaitThem)
    }

    pub fn lock_with(&self, slot: Slot, senders: Senders) -> Result<LockedSlot<'_>, Problem> {
        LockedSlot::open(self.store.claim(senders)?, slot)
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
        self.store.claim(Senders::AwaitThem)
    }

    /// Whether an executor is at work on the job, or may be.
    pub fn is_locked(&self) -> bool {
        self.store.is_claimed()
    }

    /// Tries what an append will need, and appends nothing.
    pub fn check(&self) -> Result<Scope, Problem> {
        self.store.check()
    }
}
