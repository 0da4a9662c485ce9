//! What must hold. Nothing here asks the code under test what to expect.

mod alarms;
mod diary;
mod effects;
mod no_silence;
mod one_state;
mod records;

use std::fmt::Display;

pub use diary::{Diary, Notice};
use handoff_status::JobStatus;

use super::{
    job_file::JOB,
    machine::Machine,
    process::{Process, Role},
};

/// The gravest first. A seed that breaks several is reported under that one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Promise {
    /// No step of a slot has two effects.
    NoDuplicate,
    /// No step acts on one item in two slots.
    ItemsOnce,
    /// A step with `once_per` is not begun within that time of its last effect, and is not held back without one.
    OncePer,
    /// Unless the job catches up on all, no tick sends for a slot once a newer one that is due has had an
    /// effect, and no slot begins before an older doubt that can settle itself. No tick passes a run that it
    /// has just deferred.
    SlotsInOrder,
    /// A failure, a doubt or late work makes `status` not `ok`, and its notice is delivered or still waits.
    NoSilence,
    /// After a tick that met no fault, the results, `list`, `list --problems`, `show`, `status`, the
    /// heartbeat and the notices agree. None that cannot read the ledger says that all is well.
    OneState,
    /// Once faults stop and a person has answered the doubts, the job comes back to `ok`, and says so.
    Recovers,
}

impl Machine {
    pub fn break_promise(&self, promise: Promise, detail: impl Display) {
        self.broken.borrow_mut().entry(promise).or_insert_with(|| {
            self.log(format_args!("BROKEN: {promise:?}"));
            detail.to_string()
        });
    }

    /// `executor status`.
    pub fn status(&self) -> JobStatus {
        let status = handoff_status::job_status(&Process::start(self, Role::Reader), JOB);
        let causes: Vec<_> = status.alerts.iter().map(|alert| &alert.cause).collect();
        self.log(format_args!("status: {} {causes:?}", status.state));
        status
    }
}
