//! A shared ledger, whose claim can be lost while its holder lives.
//!
//! It stands in for PostgreSQL by that store's rules: lines are appended only after those that were read,
//! a lapsed claim may append only an outcome, and no other host gets the job while an intent has a lease
//! and no outcome. A claim also holds a lock on its own host, which a freeze does not free.
//! Each request is atomic. The lease itself is the real one, on the simulated clock.

use std::{
    any::Any,
    cell::{Cell, RefCell},
    collections::BTreeMap,
    rc::Rc,
    time::Duration,
};

use handoff_ledger::{
    LeaseClock, LeasePolicy, LedgerError, SlotLog,
    error::{DatabaseFault, Locked, ServerMessage, Unavailable},
    store::{AppendRequest, Claim, SlotFilter, SlotRange, Store},
};
use handoff_schemas::{Name, Slot, plan::Items, result::Scope};
use handoff_status::World;
use handoff_sys::disk::{Disk, Lock};

use super::{
    Case, Flaw,
    job_file::JOB,
    machine::{Machine, Outage},
    process::{Process, Site},
};
use crate::parts::Clock;

/// Shorter than the time that a send has to start, shorter than a lease, and longer.
const FREEZES_SECONDS: [u64; 5] = [1, 10, 10, 200, 200];

#[derive(Default)]
pub struct Leases {
    /// For each slot whose last line is an intent: who sends it, and the real time at which its lease ends.
    running: RefCell<BTreeMap<Slot, (Site, Duration)>>,
    is_one_frozen: Cell<bool>,
}

pub struct Connection<'a> {
    pub process: &'a Process<'a>,
    pub rows: Box<dyn Store + 'a>,
}

impl Connection<'_> {
    fn reach(&self) -> Result<&dyn Store, LedgerError> {
        let machine = self.process.machine;
        if self.process.proceed().is_err() || machine.is_out(Outage::Ledger) || machine.dice.fault_one_in(200)
        {
            machine.note_hidden_change();
            let message = ServerMessage { server: self.location(), cause: "it does not answer".into() };
            return Err(Unavailable::Database(DatabaseFault::Failed, message).into());
        }
        Ok(&*self.rows)
    }

    /// It lasts as long as its process, which is why a host need not wait for its own lease.
    fn lock_on_this_host(&self) -> Result<Lock, LedgerError> {
        let volume = &self.process.machine.volume;
        let folder = self.process.ledger_folder().job(JOB);
        let taken = volume.create_folders(&folder).and_then(|()| volume.try_lock(&folder.lock_file()));
        taken.expect("the volume itself never fails").ok_or_else(|| Locked::ByExecutor { job: job() }.into())
    }

    fn is_leased_elsewhere(&self) -> bool {
        let machine = self.process.machine;
        let is_running =
            |(site, end): &(Site, Duration)| *site != self.process.site && machine.clock.elapsed() < *end;
        machine.leases.running.borrow().values().any(is_running) && !machine.has_flaw(Flaw::LeaseNotAwaited)
    }
}

fn job() -> Name {
    JOB.parse().expect("it is a name")
}

impl Store for Connection<'_> {
    fn location(&self) -> String {
        "the database".into()
    }

    fn read(&self, slot: Slot) -> Result<SlotLog, LedgerError> {
        self.reach()?.read(slot)
    }

    fn all_slots(&self) -> Result<Vec<Slot>, LedgerError> {
        self.reach()?.all_slots()
    }

    fn find_newest(&self, range: SlotRange, is_wanted: SlotFilter<'_>) -> Result<Option<Slot>, LedgerError> {
        self.reach()?.find_newest(range, is_wanted)
    }

    fn doubt_candidates(&self) -> Result<Vec<Slot>, LedgerError> {
        self.reach()?.doubt_candidates()
    }

    fn item_candidates(&self, items: &Items) -> Result<Vec<Slot>, LedgerError> {
        self.reach()?.item_candidates(items)
    }

    fn claim(&self, lease_policy: LeasePolicy) -> Result<Box<dyn Claim + '_>, LedgerError> {
        let rows = self.reach()?;
        let local_lock = self.lock_on_this_host()?;
        let lock = rows.claim(lease_policy)?;
        if self.is_leased_elsewhere() {
            self.process.machine.meet(Case::KeptOffByLease, format_args!("{:?}", self.process.site));
            return Err(Locked::ByExecutor { job: job() }.into());
        }
        self.process.has_lost_claim.set(false);
        Ok(Box::new(LosableClaim { connection: self, lock, _local_lock: local_lock }))
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn is_sending(&self, slot: Slot) -> bool {
        let is_leased = self.process.machine.leases.running.borrow().contains_key(&slot);
        self.reach().is_ok_and(|rows| rows.is_sending(slot) || (is_leased && self.is_leased_elsewhere()))
    }

    fn check(&self) -> Result<Scope, LedgerError> {
        self.reach()?.check()
    }
}

struct LosableClaim<'a> {
    connection: &'a Connection<'a>,
    lock: Box<dyn Claim + 'a>,
    _local_lock: Lock,
}

impl Claim for LosableClaim<'_> {
    fn read(&self, slot: Slot) -> Result<SlotLog, LedgerError> {
        self.connection.read(slot)
    }

    fn append(&mut self, request: &AppendRequest<'_>) -> Result<(), LedgerError> {
        let process = self.connection.process;
        let machine = process.machine;
        let is_next = self.read(request.slot)?.bytes() == request.after.bytes();
        if !is_next || (process.has_lost_claim.get() && !request.is_outcome) {
            return Err(Locked::ClaimLost { job: job() }.into());
        }
        self.lock.append(request)?;
        process.is_mid_attempt.set(false);
        machine.leases.running.borrow_mut().remove(&request.slot);
        if let Some(lease) = request.lease {
            let end = machine.clock.elapsed() + lease.length;
            machine.leases.running.borrow_mut().insert(request.slot, (process.site, end));
            process.risk_freeze(Case::FrozenBeforeStart);
        }
        // The reply may be lost, though the lines are there.
        self.connection.reach().map(drop)
    }

    fn can_be_lost(&self) -> bool {
        true
    }

    fn lease_clock(&self) -> Rc<dyn LeaseClock> {
        let Process { machine, lease_end, .. } = self.connection.process;
        let lease_end =
            if machine.has_flaw(Flaw::LeaseNeverEnds) { Rc::default() } else { lease_end.clone() };
        Rc::new(Kernel { clock: machine.clock.clone(), lease_end })
    }
}

struct Kernel {
    clock: Rc<Clock>,
    lease_end: Rc<Cell<Option<Duration>>>,
}

struct Timer(Rc<Cell<Option<Duration>>>);

impl LeaseClock for Kernel {
    fn now(&self) -> Result<Duration, LedgerError> {
        Ok(self.clock.elapsed())
    }

    fn kill_at(&self, end: Duration) -> Result<Box<dyn Any>, LedgerError> {
        self.lease_end.set(Some(end));
        Ok(Box::new(Timer(self.lease_end.clone())))
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        self.0.set(None);
    }
}

impl Process<'_> {
    /// Now and then, stops this process for a while. The database frees its lock, and the other host ticks.
    pub fn risk_freeze(&self, case: Case) {
        let machine = self.machine;
        // Within a lease is the only place where that flaw shows.
        let is_aimed = machine.has_flaw(Flaw::LeaseNotAwaited) && case == Case::FrozenBeforeSend;
        if !machine.is_shared
            || !self.is_alive()
            || machine.leases.is_one_frozen.get()
            || !machine.dice.fault_one_in(if is_aimed { 1 } else { 4 })
        {
            return;
        }
        let time = Duration::from_secs(machine.dice.pick(&FREEZES_SECONDS).unwrap_or_default());
        machine.meet(case, format_args!("{:?}, for {time:?}", self.site));
        machine.leases.is_one_frozen.set(true);
        self.has_lost_claim.set(true);
        machine.volume.unlock(&machine.records_folder().join(".lock"));
        machine.clock.pass(time);
        machine.fire_executor_timer(if self.site == Site::Home { Site::OtherHost } else { Site::Home });
        machine.leases.is_one_frozen.set(false);
        machine.log("it wakes");
    }
}

impl Machine {
    /// Whether the other host may still be sending a step of this slot, for all that the first can tell.
    pub fn is_leased(&self, slot: Slot) -> bool {
        let leases = self.leases.running.borrow();
        leases.get(&slot).is_some_and(|(site, end)| *site == Site::OtherHost && self.clock.elapsed() < *end)
    }
}
