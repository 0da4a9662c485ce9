//! What files and PostgreSQL each provide. Everything above this is the same for both.
//!
//! It is public only so that a simulation can stand in for a database.

use std::{ops::Bound, rc::Rc};

use handoff_schemas::{Slot, plan::Items, result::Scope};

use crate::{Lease, LeaseClock, LedgerError, SlotLog, lease::KernelClock};

pub type SlotRange = (Bound<Slot>, Bound<Slot>);
pub type SlotFilter<'a> = &'a dyn Fn(Slot) -> Result<bool, LedgerError>;

/// One job's records.
pub trait Store {
    /// Where the records are, for a message.
    fn location(&self) -> String;

    fn read(&self, slot: Slot) -> Result<SlotLog, LedgerError>;

    /// Every slot that has a record, oldest first.
    fn all_slots(&self) -> Result<Vec<Slot>, LedgerError>;

    /// The newest wanted slot in a range. One that has never tried to act may be passed over.
    fn find_newest(&self, range: SlotRange, is_wanted: SlotFilter<'_>) -> Result<Option<Slot>, LedgerError>;

    /// Every slot that holds a doubt, and perhaps others.
    fn doubt_candidates(&self) -> Result<Vec<Slot>, LedgerError>;

    /// Every slot whose intents name one of these items, and perhaps others.
    fn item_candidates(&self, items: &Items) -> Result<Vec<Slot>, LedgerError>;

    /// Every slot that has a record of one of these effects, and perhaps others. Oldest first.
    fn effect_candidates(&self, _effects: &[&str]) -> Result<Vec<Slot>, LedgerError> {
        self.all_slots()
    }

    /// Takes the job's lock.
    fn claim(&self, lease_policy: LeasePolicy) -> Result<Box<dyn Claim + '_>, LedgerError>;

    /// Whether executors on other hosts use it, whose run folders may be copies.
    fn is_shared(&self) -> bool {
        false
    }

    /// A claim that may only refuse a run. A shared ledger gives one while another executor has the job.
    fn claim_to_refuse(&self) -> Result<Box<dyn Claim + '_>, LedgerError> {
        self.claim(LeasePolicy::Wait)
    }

    /// Whether the executor that appended the slot's last intent is still at work, or may be.
    fn is_sending(&self, slot: Slot) -> bool;

    /// Tries what an append will need, and appends nothing.
    fn check(&self) -> Result<Scope, LedgerError>;
}

/// The right to append to a job's slots, until it is dropped.
pub trait Claim {
    /// Every line that it gives is durable.
    fn read(&self, slot: Slot) -> Result<SlotLog, LedgerError>;

    /// Returns once the lines are durable. A crash may keep only the first few.
    fn append(&mut self, request: &AppendRequest<'_>) -> Result<(), LedgerError>;

    /// Whether it can pass to another executor while this one lives, so that a send needs a [`Lease`].
    fn can_be_lost(&self) -> bool;

    /// The clock for that lease.
    fn lease_clock(&self) -> Rc<dyn LeaseClock> {
        Rc::new(KernelClock)
    }
}

/// What a claim does about a send that another host began and has not answered for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LeasePolicy {
    /// There is no claim until its lease has ended.
    Wait,
    /// `--sender-is-gone`: a person knows that the host has stopped.
    Ignore,
}

/// Lines that belong directly after those that were read.
pub struct AppendRequest<'a> {
    pub slot: Slot,
    /// The lines that were read.
    pub after: &'a SlotLog,
    /// The new lines, encoded.
    pub text: &'a str,
    /// Whether the slot may count as having acted once they are there.
    pub may_act: bool,
    /// The `unseen` items that they act on.
    pub items: &'a [&'a Items],
    /// What came of our own send stays true, so it is recorded even under a claim that has lapsed.
    pub is_outcome: bool,
    /// For an intent that is about to be sent.
    pub lease: Option<&'a Lease>,
}
