//! Runs the real store, ledger and execution code on a simulated disk, clock and network.
//!
//! A seed makes a job, a storm of commands and faults, then a calm. Every [`Promise`] must hold, on these
//! assumptions and no others:
//!
//! - **Disk.** A sync that succeeds makes all of that file or folder durable, even after one that failed.
//!   Synced bytes do not rot. A torn write keeps a prefix, perhaps followed by zeros. A rename is atomic.
//! - **Network.** A request lands within its class's `lands` of being sent, or never. A destination that
//!   says "no effect" is right, and a search sees all that has landed.
//! - **Clock.** It may jump forward without limit. It may be set back, in all, by as much as a keyed
//!   destination remembers a key for *longer than it claims*. No time passes between the decision to
//!   repeat a keyed request and its sending. Other classes, and keys kept for ever, need neither.
//! - **Operator.** They let `lands` pass, look, and answer truly, with no attempt in between.
//! - **A lost or restored ledger.** Journals are not synced, so this happens only if the folder that sent
//!   last has seen no power cut, deletion or restore since. No other folder is run until all are adopted.
//!
//! A rival command runs whole between two operations of another; the model covers finer interleavings.
//! Not simulated: real destinations, commands that outlive their executor, review, and several slots.
//! [`crate::unattended`] has the last two.

mod calm;
mod cases;
mod commands;
mod machine;
mod network;
mod planner;
mod process;
mod promises;
#[cfg(test)]
mod scenes;
mod storm;

pub use cases::Case;
use machine::Machine;
pub use promises::Promise;

use crate::{Flaw, violation::NameSeedOnPanic};

pub type Tally = crate::Tally<Case>;
pub type Violation = crate::Violation<Promise>;

/// Plays one seed. The same seed always gives the same story.
pub fn simulate(seed: u64, flaw: Option<Flaw>) -> Result<Tally, Violation> {
    let _named = NameSeedOnPanic(seed);
    let machine = Machine::from_seed(seed, flaw);
    machine.storm();
    machine.calm();
    let mut tally = machine.tally.take();
    tally.add(Case::RepeatDropped, machine.receiver().repeats_dropped);
    match machine.broken.take().pop_first() {
        None => Ok(tally),
        Some((promise, detail)) => Err(Violation { seed, promise, detail, history: machine.history.take() }),
    }
}
