//! The executor when nobody is watching: its tick, notices, heartbeats, status and pruning.
//!
//! A `survey` gathers the states of a job's runs, and `health` says from that what is wrong with the job.
//! `status` and the pages show that, and the tick turns each change in it into one notice and one ping.

mod due;
mod emergency;
mod heartbeat;
mod host;
mod post;
mod prune;
mod retire;
mod tick;

pub use due::due;
pub use emergency::tell_of_broken_home;
pub use heartbeat::{Beat, run_and_ping};
pub use host::Host;
pub use prune::prune;
pub use retire::retire;
pub use tick::tick;
