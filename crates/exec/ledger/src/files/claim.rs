//! Appends to a slot's file, under the job's lock.

use std::{io, path::Path};

use handoff_schemas::Slot;
use handoff_sys::disk::Lock;

use super::{FileStore, items_cache, newest_cache, unsettled_cache};
use crate::{
    LedgerError, SlotLog,
    store::{AppendRequest, Claim, Store},
};

pub(super) struct FileClaim<'a> {
    store: &'a FileStore<'a>,
    /// A lock on the slot's own file. The job's would not tell a reader which slot is being sent.
    slot_lock: Option<Lock>,
    /// So that a run of many items reads that cache only once.
    items_cache_length: Option<usize>,
    _job_lock: Lock,
}

impl<'a> FileClaim<'a> {
    pub fn new(store: &'a FileStore<'a>, job_lock: Lock) -> Self {
        Self { store, slot_lock: None, items_cache_length: None, _job_lock: job_lock }
    }

    /// Returns whether a cache's file was newly created, so that the folder needs a sync.
    fn update_caches(&mut self, request: &AppendRequest<'_>) -> io::Result<bool> {
        let disk = self.store.disk;
        let folder = &self.store.folder;
        let mut has_new_file = newest_cache::update(disk, folder, request.slot, request.may_act)?;
        if request.may_act {
            has_new_file |= unsettled_cache::add(disk, folder, request.slot)?;
        }
        for items in request.items {
            let length = items_cache::add(disk, folder, request.slot, items, self.items_cache_length.take())?;
            self.items_cache_length = Some(length);
        }
        Ok(has_new_file)
    }

    /// The caches are written first. Otherwise a crash could leave an intent that no cache leads to.
    fn write(&mut self, path: &Path, request: &AppendRequest<'_>) -> io::Result<()> {
        let disk = self.store.disk;
        let offset = request.after.bytes().len();
        let has_new_cache_file = self.update_caches(request)?;
        let write_and_sync = || {
            // Writing at `offset` also drops a torn last line.
            disk.append_at(path, offset, request.text.as_bytes())?;
            disk.sync(path)?;
            if offset == 0 || has_new_cache_file {
                disk.sync(&self.store.folder)?;
            }
            Ok(())
        };
        let written = write_and_sync();
        if written.is_err() {
            // After a failed sync the line may be readable and yet not on disk, so it is cut off. If that
            // fails too, the first error is the one to report.
            let _ = disk.append_at(path, offset, &[]);
        }
        written
    }
}

impl Claim for FileClaim<'_> {
    fn read(&self, slot: Slot) -> Result<SlotLog, LedgerError> {
        let FileStore { disk, folder, .. } = self.store;
        let log = self.store.read(slot)?;
        if !log.records().is_empty() {
            // An executor that died between its write and its sync left lines that we are about to rely on.
            let path = folder.slot_file(slot);
            disk.sync(&path).map_err(|error| LedgerError::file(&path, error))?;
            disk.sync(folder).map_err(|error| LedgerError::file(&path, error))?;
        }
        Ok(log)
    }

    fn append(&mut self, request: &AppendRequest<'_>) -> Result<(), LedgerError> {
        let path = self.store.folder.slot_file(request.slot);
        if request.may_act && self.slot_lock.is_none() {
            // A failure is ignored: readers then show the step as in doubt until its send ends.
            self.slot_lock = self.store.disk.try_lock(&path).ok().flatten();
        }
        self.write(&path, request).map_err(|error| LedgerError::file(&path, error))
    }

    fn can_be_lost(&self) -> bool {
        false
    }
}
