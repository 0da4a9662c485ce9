//! One command's life.
//!
//! It can die, or be overtaken by another command, before any operation. Once it is dead its locks are
//! free and all that it tries fails, so no clean-up code can write.

use std::{
    cell::{Cell, RefCell},
    io,
    path::PathBuf,
    rc::Rc,
    time::Duration,
};

use handoff_schemas::Slot;

use super::{
    Case,
    machine::{Machine, Moment},
};

/// A little more than the operations of a tick that sends one run.
const OPERATIONS_MAX: u32 = 250;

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
    /// The slots whose last request from this process was deferred.
    pub put_off: RefCell<Vec<Slot>>,
    pub locks: RefCell<Vec<PathBuf>>,
    operations: Cell<u32>,
    dies_at: Cell<Option<u32>>,
    rival: Option<(u32, &'m dyn Fn())>,
    power_cuts_at_start: u32,
    is_killed: Cell<bool>,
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
}
