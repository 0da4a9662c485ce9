//! The ledger in files: `JOB/SLOT.jsonl`, under a lock that lasts as long as its process.

mod claim;
mod items_cache;
mod newest_cache;
mod slot_files;
mod unsettled_cache;

use std::{
    io,
    ops::{Bound, RangeBounds},
    path::PathBuf,
};

use claim::FileClaim;
use handoff_home::{JobLedgerFolder, LedgerFolder};
use handoff_schemas::{Name, Slot, plan::Items, result::Scope};
use handoff_sys::disk::{Disk, Lock};

use crate::{
    LeasePolicy, LedgerError, SLOT_BYTES_MAX, SlotLog,
    error::{Behind, Locked, SlotLocation},
    store::{Claim, SlotFilter, SlotRange, Store},
};

pub(crate) struct FileStore<'a> {
    disk: &'a dyn Disk,
    pub job: Name,
    pub folder: JobLedgerFolder,
    moved_marker: PathBuf,
}

impl<'a> FileStore<'a> {
    pub fn new(disk: &'a dyn Disk, root: &LedgerFolder, job: &Name) -> Self {
        Self { disk, job: job.clone(), folder: root.job(job), moved_marker: root.moved_marker() }
    }

    /// Takes the job's lock on this host, without waiting.
    pub fn lock(&self) -> Result<Lock, LedgerError> {
        self.disk.create_folders(&self.folder).map_err(|error| self.folder_error(error))?;
        let lock = self.disk.try_lock(&self.folder.lock_file()).map_err(|error| self.folder_error(error))?;
        lock.ok_or_else(|| Locked::ByExecutor { job: self.job.clone() }.into())
    }

    /// After an import, other hosts use the database. An executor that went on with these files would not see
    /// their records, and would send again.
    fn require_not_moved(&self) -> Result<(), LedgerError> {
        let marker = &self.moved_marker;
        if self.disk.exists(marker).map_err(|error| LedgerError::file(marker, error))? {
            return Err(Behind::MovedToDatabase { marker: marker.clone() }.into());
        }
        Ok(())
    }

    fn folder_error(&self, error: io::Error) -> LedgerError {
        LedgerError::file(&self.folder, error)
    }
}

impl Store for FileStore<'_> {
    fn location(&self) -> String {
        self.folder.display().to_string()
    }

    fn read(&self, slot: Slot) -> Result<SlotLog, LedgerError> {
        let path = self.folder.slot_file(slot);
        let bytes = self
            .disk
            .read_if_present(&path, SLOT_BYTES_MAX)
            .map_err(|error| LedgerError::file(&path, error))?;
        match SlotLog::parse(bytes.unwrap_or_default()) {
            (log, None) => Ok(log),
            (_, Some(damage)) => {
                Err(damage.into_error(SlotLocation::File { job: self.job.clone(), slot, path }))
            }
        }
    }

    fn all_slots(&self) -> Result<Vec<Slot>, LedgerError> {
        slot_files::list(self.disk, &self.folder).map_err(|error| self.folder_error(error))
    }

    fn find_newest(&self, range: SlotRange, is_wanted: SlotFilter<'_>) -> Result<Option<Slot>, LedgerError> {
        if let Some(newest) = newest_cache::load(self.disk, &self.folder) {
            let is_before_range = !(range.0, Bound::Unbounded).contains(&newest);
            if is_before_range {
                return Ok(None);
            }
            if range.contains(&newest) && is_wanted(newest)? {
                return Ok(Some(newest));
            }
        }
        for slot in self.all_slots()?.into_iter().rev() {
            if range.contains(&slot) && is_wanted(slot)? {
                return Ok(Some(slot));
            }
        }
        Ok(None)
    }

    fn doubt_candidates(&self) -> Result<Vec<Slot>, LedgerError> {
        unsettled_cache::candidates(self.disk, &self.folder).map_err(|error| self.folder_error(error))
    }

    fn item_candidates(&self, items: &Items) -> Result<Vec<Slot>, LedgerError> {
        items_cache::find(self.disk, &self.folder, items).map_err(|error| self.folder_error(error))
    }

    fn claim(&self, _: LeasePolicy) -> Result<Box<dyn Claim + '_>, LedgerError> {
        let lock = self.lock()?;
        self.require_not_moved()?;
        Ok(Box::new(FileClaim::new(self, lock)))
    }

    fn is_sending(&self, slot: Slot) -> bool {
        self.disk.is_locked(&self.folder.slot_file(slot))
    }

    fn check(&self) -> Result<Scope, LedgerError> {
        self.require_not_moved()?;
        Ok(Scope::default())
    }
}
