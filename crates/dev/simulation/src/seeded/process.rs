//! One command's life: the `Disk` and `World` that the real code is handed.
//!
//! It can die, or be overtaken by another command, before any disk or network operation. Once it is
//! dead its locks are free and all that it tries fails, so no clean-up code can write.

use std::{
    cell::{Cell, RefCell},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    time::Duration,
};

use chrono::{DateTime, Utc};
use handoff_destinations::{Delivery, PreparedSend, SendPreview};
use handoff_execution::SendingWorld;
use handoff_home::{LedgerFolder, RunsFolder};
use handoff_ledger::Ledger;
use handoff_schemas::{
    Name, Problem,
    check::Faults,
    job::{Argv, Destination, Job},
    plan::Plan,
};
use handoff_status::{Stamp, World};
use handoff_sys::disk::{Disk, FileKind, Lock};

use super::{
    Case,
    machine::{HOME_RUNS, LEDGER, Machine},
    network::Post,
};
use crate::{Flaw, parts::Fate};

/// A little more than the operations of a run with three steps.
const OPERATIONS_MAX: u32 = 60;

pub struct Process<'m> {
    pub machine: &'m Machine,
    pub job: &'m Job,
    /// What becomes of each request. By default, the dice say.
    pub fate: Option<Fate>,
    /// A file that cannot be read, besides those that the dice pick.
    pub unreadable: Option<PathBuf>,
    /// The folder that it was asked to run.
    pub folder: Option<PathBuf>,
    /// It has written an intent, and not yet the outcome.
    is_mid_attempt: Cell<bool>,
    operations: Cell<u32>,
    dies_at: Cell<Option<u32>>,
    rival: Option<(u32, &'m dyn Fn())>,
    power_cuts_at_start: u32,
    is_killed: Cell<bool>,
    locks: RefCell<Vec<PathBuf>>,
}

impl<'m> Process<'m> {
    pub fn start(machine: &'m Machine) -> Self {
        machine.count(Case::Command);
        Self {
            machine,
            job: &machine.job,
            fate: None,
            unreadable: None,
            folder: None,
            is_mid_attempt: Cell::default(),
            operations: Cell::default(),
            dies_at: Cell::new(machine.dice.fault_one_in(3).then(|| machine.dice.roll(..OPERATIONS_MAX))),
            rival: None,
            power_cuts_at_start: machine.power_cuts.get(),
            is_killed: Cell::default(),
            locks: RefCell::default(),
        }
    }

    /// Has `rival` happen, from start to end, between two of this process's operations.
    pub fn interrupt_with(&mut self, operation: u32, rival: &'m dyn Fn()) {
        self.rival = Some((operation, rival));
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
        let operation = self.operations.replace(self.operations.get() + 1);
        if let Some((_, rival)) = self.rival.filter(|(at, _)| *at == operation && self.is_alive()) {
            rival();
        }
        if self.is_alive() && self.dies_at.get() == Some(operation) {
            self.crash();
        }
        if self.is_alive() { Ok(()) } else { Err(io::Error::other("the process is dead")) }
    }

    fn crash(&self) {
        let machine = self.machine;
        machine.log(format_args!("crash at operation {}", self.operations.get()));
        machine.count(Case::Crash);
        if self.is_mid_attempt.get() {
            machine.count(Case::CrashBetweenIntentAndOutcome);
        }
        self.is_killed.set(true);
        self.locks.take().iter().for_each(|path| machine.volume.unlock(path));
        if machine.dice.one_in(2) {
            machine.cut_power();
        }
    }

    fn fail(&self, case: Case) -> io::Error {
        self.machine.log(format_args!("{case:?}"));
        self.machine.count(case);
        io::Error::other("input/output error")
    }

    fn count_if_full(&self, error: &io::Error) {
        if error.kind() == ErrorKind::StorageFull {
            self.machine.log("the disk is full");
            self.machine.count(Case::FullDisk);
        }
    }
}

impl Disk for Process<'_> {
    fn read(&self, path: &Path, bytes_max: usize) -> io::Result<Vec<u8>> {
        self.proceed()?;
        if self.unreadable.as_deref() == Some(path) || self.machine.dice.fault_one_in(300) {
            return Err(self.fail(Case::FailedRead));
        }
        self.machine.volume.read(path, bytes_max)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(String, FileKind)>> {
        self.proceed()?;
        self.machine.volume.list(folder)
    }

    fn exists(&self, path: &Path) -> io::Result<bool> {
        self.proceed()?;
        self.machine.volume.exists(path)
    }

    fn create_folders(&self, path: &Path) -> io::Result<()> {
        self.proceed()?;
        self.machine.volume.create_folders(path)
    }

    fn create(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.proceed()?;
        self.machine.volume.create(path, bytes).inspect_err(|error| self.count_if_full(error))
    }

    fn append_at(&self, path: &Path, length: usize, bytes: &[u8]) -> io::Result<()> {
        self.proceed()?;
        if path.starts_with(LEDGER) && self.folder.is_some() {
            self.is_mid_attempt.set(String::from_utf8_lossy(bytes).contains(r#""type":"intent""#));
            self.risk_crash(16, 1);
        }
        self.machine.volume.append_at(path, length, bytes).inspect_err(|error| self.count_if_full(error))
    }

    fn sync(&self, path: &Path) -> io::Result<()> {
        self.proceed()?;
        if self.machine.flaw == Some(Flaw::NoSyncBeforeSend) && path.starts_with(LEDGER) {
            return Ok(());
        }
        // A sync that fails may have done its work anyway.
        let fails = self.machine.dice.fault_one_in(50);
        if !fails || self.machine.dice.one_in(2) {
            self.machine.volume.sync(path)?;
        }
        if fails { Err(self.fail(Case::FailedSync)) } else { Ok(()) }
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.proceed()?;
        self.machine.check_replacement(from, to);
        self.machine.volume.rename(from, to)
    }

    fn rename_new(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.proceed()?;
        self.machine.volume.rename_new(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.proceed()?;
        self.machine.volume.remove(path)
    }

    fn try_lock(&self, path: &Path) -> io::Result<Option<Lock>> {
        self.proceed()?;
        if self.machine.flaw == Some(Flaw::NoLock) && path.starts_with(LEDGER) {
            return Ok(Some(Box::new(())));
        }
        let lock = self.machine.volume.try_lock(path)?;
        match lock {
            Some(_) => self.locks.borrow_mut().push(path.to_owned()),
            None => self.machine.count(Case::LockedOut),
        }
        Ok(lock)
    }
}

impl World for Process<'_> {
    fn disk(&self) -> &dyn Disk {
        self
    }

    fn path(&self, path: &Path) -> PathBuf {
        path.into()
    }

    fn runs(&self) -> RunsFolder {
        RunsFolder::new(HOME_RUNS)
    }

    fn ledger(&self, job: &Name) -> Ledger<'_> {
        Ledger::new(self, &LedgerFolder::new(LEDGER), job)
    }

    fn ledger_folder(&self) -> LedgerFolder {
        LedgerFolder::new(LEDGER)
    }

    fn stamp(&self, _: &Path) -> Option<Stamp> {
        None
    }

    fn job(&self, _: &Name) -> Result<Job, Problem> {
        Ok(self.job.clone())
    }

    fn now(&self) -> DateTime<Utc> {
        if self.machine.dice.fault_one_in(100) {
            self.machine.jump_clock();
        }
        self.machine.clock.now()
    }

    fn preview<'a>(
        &'a self,
        job: &'a Job,
        to: &'a Destination,
        delivery: Delivery,
    ) -> Box<dyn SendPreview + 'a> {
        self.prepare(job, to, delivery)
    }

    fn operator_check(&self, _: &Job, _: &Plan, _: &Name, _: &str) -> Result<Result<(), Faults>, Problem> {
        unreachable!("the simulated job has no `check`")
    }
}

impl SendingWorld for Process<'_> {
    fn wait(&self, time: Duration) {
        if self.proceed().is_ok() && self.machine.flaw != Some(Flaw::AbsenceTrustedAtOnce) {
            self.machine.clock.pass(time);
        }
    }

    fn prepare<'a>(
        &'a self,
        _: &'a Job,
        _: &'a Destination,
        delivery: Delivery,
    ) -> Box<dyn PreparedSend + 'a> {
        Box::new(Post { process: self, delivery })
    }

    fn running_command(&self, _: &Path) -> Option<u32> {
        None
    }

    fn condition(&self, _: &Job, _: &Argv, _: &Delivery) -> Result<(), String> {
        unreachable!("the simulated job has no `when`")
    }
}
