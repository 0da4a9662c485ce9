//! One command's life, and the disk as it meets it.
//!
//! It can die, or be overtaken by another command, before any operation. Once it is dead its locks are
//! free and all that it tries fails, so no clean-up code can write.

use std::{
    cell::{Cell, RefCell},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    rc::Rc,
    time::Duration,
};

use handoff_disk::{Disk, Kind, Lock};
use handoff_schemas::{Slot, result::RESULT_FILE};

use super::{
    Case, Flaw,
    machine::{Machine, Moment, Outage},
};
use crate::parts::START;

/// A little more than the operations of a tick that sends one run.
const OPERATIONS_MAX: u32 = 250;
const BLOCK_BYTES: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Planner,
    Tick,
    Person,
    Reader,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    Home,
    OtherHost,
}

pub struct Process<'m> {
    pub machine: &'m Machine,
    pub role: Role,
    pub site: Site,
    pub began: Moment,
    /// The real time at which the kernel is to kill it.
    pub lease_end: Rc<Cell<Option<Duration>>>,
    /// Its connection to the database has ended, and its lock with that.
    pub has_lost_claim: Cell<bool>,
    /// It has made a request, and has not yet written what came of it.
    pub is_mid_attempt: Cell<bool>,
    /// The slots for which it has made a request.
    pub tried: RefCell<Vec<Slot>>,
    /// The slots whose last request from this process was put off.
    pub put_off: RefCell<Vec<Slot>>,
    operations: Cell<u32>,
    dies_at: Cell<Option<u32>>,
    rival: Option<(u32, &'m dyn Fn())>,
    power_cuts_at_start: u32,
    is_killed: Cell<bool>,
    locks: RefCell<Vec<PathBuf>>,
}

impl<'m> Process<'m> {
    pub fn start(machine: &'m Machine, role: Role) -> Self {
        let dice = &machine.dice;
        let operations = if role == Role::Tick { OPERATIONS_MAX } else { OPERATIONS_MAX / 4 };
        Self {
            machine,
            role,
            site: Site::Home,
            began: machine.moment(),
            lease_end: Rc::default(),
            has_lost_claim: Cell::default(),
            is_mid_attempt: Cell::default(),
            tried: RefCell::default(),
            put_off: RefCell::default(),
            operations: Cell::default(),
            dies_at: Cell::new(dice.fault_one_in(5).then(|| dice.roll(..operations))),
            rival: None,
            power_cuts_at_start: machine.power_cuts.get(),
            is_killed: Cell::default(),
            locks: RefCell::default(),
        }
    }

    /// Has `rival` happen, from start to end, between two of this process's operations.
    pub fn interrupt_with(&mut self, rival: &'m dyn Fn()) {
        self.rival = Some((self.machine.dice.roll(..OPERATIONS_MAX), rival));
    }

    /// Aims a crash at the next few operations, where a uniform one would seldom fall.
    pub fn risk_crash(&self, one_in: u32, operations: u32) {
        if self.machine.dice.fault_one_in(one_in) {
            self.dies_at.set(Some(self.operations.get() + self.machine.dice.roll(..operations)));
        }
    }

    pub fn is_alive(&self) -> bool {
        !self.is_killed.get() && self.machine.power_cuts.get() == self.power_cuts_at_start
    }

    /// Comes before every operation, and fails if the process did not live to make it.
    pub fn proceed(&self) -> io::Result<()> {
        let machine = self.machine;
        let operation = self.operations.replace(self.operations.get() + 1);
        if let Some((_, rival)) = self.rival.filter(|(at, _)| *at == operation && self.is_alive()) {
            machine.meet(Case::RivalInTick, format_args!("at operation {operation}"));
            rival();
        }
        if self.is_alive() && self.lease_end.get().is_some_and(|end| end <= machine.clock.elapsed()) {
            machine.meet(Case::KilledByLease, "");
            self.kill();
        }
        if self.is_alive() && self.dies_at.get() == Some(operation) {
            self.crash(operation);
        }
        if self.is_alive() { Ok(()) } else { Err(io::Error::other("the process is dead")) }
    }

    fn crash(&self, operation: u32) {
        let machine = self.machine;
        machine.meet(Case::Crash, format_args!("of {:?} at operation {operation}", self.role));
        if self.is_mid_attempt.get() {
            machine.count(Case::CrashBetweenIntentAndOutcome);
        }
        self.kill();
        if machine.dice.one_in(3) {
            machine.cut_power();
        }
    }

    fn kill(&self) {
        self.is_killed.set(true);
        self.locks.take().iter().for_each(|path| self.machine.volume.unlock(path));
    }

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

    fn list(&self, folder: &Path) -> io::Result<Vec<(String, Kind)>> {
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
        // A sync that fails may have done its work all the same.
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
