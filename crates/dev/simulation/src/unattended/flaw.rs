//! Ways to break each promise on purpose, to show that its check can fail.
//!
//! Each is made by a stand-in. The product has no switch for any.

use super::machine::Outage;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// A request with no answer is reported as one that had no effect.
    TimeoutReadAsFailure,
    /// The kernel does not kill a sender whose lease has ended.
    LeaseNeverEnds,
    /// The database hands the job to another host while a lease is running.
    LeaseNotAwaited,
    /// A planner with an old view of `runs/` seals no ids for its items.
    ItemsNotSealed,
    /// The same, in a job with `each`.
    ItemsOfStepsNotSealed,
    /// The job's file lacks the `once_per` that the story goes by.
    OncePerLeftOut,
    /// The disk gives the ledger's note of its newest slot as it was at the start.
    NewestSlotForgotten,
    /// A notice that was refused or lost is reported as delivered.
    LostNoticeReadAsDelivered,
    /// A reader's clock stands at the time of the last tick.
    ReadersClockStands,
    /// The disk keeps a run's first result, and drops each later one.
    ResultNeverReplaced,
    /// The heartbeat answers a failure and forgets it.
    FailurePingDropped,
    /// The receiver of notices never comes back from an outage.
    OutageNeverEnds,
}

impl Flaw {
    /// A story with this flaw begins in that outage, so that the search for it is short.
    pub(super) fn outage_that_shows_it(self) -> Option<Outage> {
        match self {
            Self::LostNoticeReadAsDelivered | Self::OutageNeverEnds => Some(Outage::Notices),
            Self::ReadersClockStands => Some(Outage::ExecutorTimer),
            _ => None,
        }
    }
}
