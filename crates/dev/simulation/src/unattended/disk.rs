//! The disk as a process meets it: any read or sync may fail, and it may be full or hide the ledger.

use std::{
    io::{self, ErrorKind},
    path::Path,
};

use handoff_schemas::{Slot, result::RESULT_FILE};
use handoff_sys::disk::{Disk, FileKind, Lock};

use super::{Case, Flaw, machine::Outage, process::Process};
use crate::parts::START;

const BLOCK_BYTES: usize = 4096;

impl Process<'_> {
    fn fail(&self, case: Case, path: &Path) -> io::Error {
        self.machine.meet(case, path.display());
        self.machine.note_hidden_change();
        io::Error::other("input/output error")
    }

    /// While the ledger is away, its records are out of sight and the tick's own notes are not.
    fn reach(&self, path: &Path) -> io::Result<()> {
        self.proceed()?;
        if !self.machine.is_out(Outage::Ledger) {
            return Ok(());
        }
        let Ok(name) = path.strip_prefix(self.machine.records_folder()) else { return Ok(()) };
        let name = name.to_string_lossy();
        let is_record = name.ends_with(".jsonl") && !name.contains('/');
        if is_record || matches!(&*name, ".newest" | ".unsettled" | ".items") {
            return Err(ErrorKind::PermissionDenied.into());
        }
        Ok(())
    }

    /// A full disk still takes what fits in a file's last block.
    fn write(&self, path: &Path, length: usize, bytes: &[u8]) -> io::Result<()> {
        let room = length.next_multiple_of(BLOCK_BYTES) - length;
        if self.machine.is_out(Outage::FullDisk) && bytes.len() > room {
            self.machine.volume.append_at(path, length, &bytes[..room])?;
            return Err(ErrorKind::StorageFull.into());
        }
        self.machine.volume.append_at(path, length, bytes)
    }
}

impl Disk for Process<'_> {
    fn read(&self, path: &Path, bytes_max: usize) -> io::Result<Vec<u8>> {
        self.reach(path)?;
        if self.machine.dice.fault_one_in(400) {
            return Err(self.fail(Case::FailedRead, path));
        }
        if self.machine.has_flaw(Flaw::NewestSlotForgotten) && path.ends_with(".newest") {
            return Ok(format!("{}\n", Slot::at(START)).into_bytes());
        }
        self.machine.volume.read(path, bytes_max)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(String, FileKind)>> {
        self.proceed()?;
        if self.machine.is_out(Outage::Ledger) && folder == self.machine.records_folder() {
            return Err(ErrorKind::PermissionDenied.into());
        }
        if self.machine.dice.fault_one_in(400) {
            return Err(self.fail(Case::FailedRead, folder));
        }
        self.machine.volume.list(folder)
    }

    fn exists(&self, path: &Path) -> io::Result<bool> {
        self.reach(path)?;
        self.machine.volume.exists(path)
    }

    fn create_folders(&self, path: &Path) -> io::Result<()> {
        self.proceed()?;
        self.machine.volume.create_folders(path)
    }

    fn create(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.reach(path)?;
        self.machine.volume.create(path, &[])?;
        self.write(path, 0, bytes)
    }

    fn append_at(&self, path: &Path, length: usize, bytes: &[u8]) -> io::Result<()> {
        self.reach(path)?;
        self.is_mid_attempt.set(false);
        self.write(path, length, bytes)
    }

    fn sync(&self, path: &Path) -> io::Result<()> {
        self.proceed()?;
        // A sync that fails may have done its work anyway.
        let fails = self.machine.dice.fault_one_in(200);
        if !fails || self.machine.dice.one_in(2) {
            self.machine.volume.sync(path)?;
        }
        if fails { Err(self.fail(Case::FailedSync, path)) } else { Ok(()) }
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.proceed()?;
        let machine = self.machine;
        let is_result = to.ends_with(RESULT_FILE);
        if is_result && machine.has_flaw(Flaw::ResultNeverReplaced) && machine.volume.exists(to)? {
            return machine.volume.remove(from);
        }
        machine.volume.rename(from, to)?;
        if is_result {
            machine.note_result(to);
            self.risk_crash(12, 8);
        }
        Ok(())
    }

    fn rename_new(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.proceed()?;
        self.machine.volume.rename_new(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.reach(path)?;
        self.machine.volume.remove(path)
    }

    fn try_lock(&self, path: &Path) -> io::Result<Option<Lock>> {
        self.proceed()?;
        let lock = self.machine.volume.try_lock(path)?;
        if lock.is_some() {
            self.locks.borrow_mut().push(path.to_owned());
        }
        Ok(lock)
    }
}
