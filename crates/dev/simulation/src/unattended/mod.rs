//! One hourly job, left to its timers for many slots, on the disk, clock and network of [`crate::seeded`].
//!
//! A seed makes a job, a storm of mishaps and commands, then a calm. Every [`Promise`] must hold. A quarter of the jobs
//! have `each`, and another quarter `once_per`.
//!
//! | the real code | a stand-in |
//! | --- | --- |
//! | `due`, `tick`, `status`, `prune`, notices and pings | the timers, which fire at the story's moments and not each minute |
//! | `run`, `resolve`, `adopt`, `list`, `show`, the reading of verdicts | the person, who writes unsigned verdicts as plain files |
//! | `ScheduleState`, `RunHistory`, `SeenItems`, `Pause`, sealing | the planner's tick, its feed and its model |
//! | the ledger in files | every destination, the receiver of notices, the heartbeat |
//! | `LockedSlot::begin`, `OpenIntent::start`, the lease's length and its check of age | PostgreSQL, with its lock and its wait for a lease, and the kernel's timer |
//!
//! What is expected is worked out from the receivers, from the bytes on disk and from what the story did.
//! It rests on the assumptions of [`crate::seeded`] about the disk, network, clock and operator, and on these:
//!
//! - **Clock.** It jumps only between commands. Work is not late while the clock reads within 15 minutes of
//!   when it was sealed, approved or answered, or of the first tick after a pause, a setback or a restore.
//! - **Restores.** The ledger is restored only if a folder's journal has all that is lost. Until that is
//!   adopted, `runs/` is not restored, though ticks and commands go on. Notices that were waiting in a
//!   restored ledger's folder are lost with it. A planner whose agenda is lost owes no earlier slot.
//! - **Lag.** After what no folder shows (a ledger or a read that failed, a disk that filled, an unheard
//!   ping, the other host's tick), results, pings and notices may lag by an hour, or until a tick has been
//!   through. `status` and `list` have no such grace.
//! - **Results** may be older than `list` for a run that waits its turn, was replaced, or was rejected after
//!   it had ended. While a run is deferred, being sent or paused, no recovery is owed.
//! - **Hosts.** Both share `runs/`, one clock and one power supply. Only the first is listened to.
//!
//! A rival command runs whole between two operations of a tick. Not simulated: several jobs, renames, pins,
//! `when`, `check`, optional inputs, signatures, a broken `handoff.toml`, the metrics and the pages. A story
//! is too short for a flood of notices, or for more runs than the index keeps as recent.

mod calm;
mod cases;
mod database;
mod disk;
mod flaw;
mod host;
mod job_file;
mod machine;
mod mishaps;
mod network;
mod operator;
mod planner;
mod process;
mod promises;
mod storm;
mod timers;

pub use cases::Case;
pub use flaw::Flaw;
use machine::Machine;
pub use promises::Promise;

use crate::violation::NameSeedOnPanic;

pub type Tally = crate::Tally<Case>;
pub type Violation = crate::Violation<Promise>;

/// Plays one seed. The same seed always gives the same story.
pub fn simulate(seed: u64, flaw: Option<Flaw>) -> Result<Tally, Violation> {
    let _named = NameSeedOnPanic(seed);
    // The store names its scratch files by this thread's generator, and a power cut meets them in that order.
    fastrand::seed(seed);
    let machine = Machine::from_seed(seed, flaw);
    machine.storm();
    machine.calm();
    match machine.broken.take().pop_first() {
        None => Ok(machine.tally.take()),
        Some((promise, detail)) => Err(Violation { seed, promise, detail, history: machine.history.take() }),
    }
}
