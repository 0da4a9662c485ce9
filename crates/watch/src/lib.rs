//! The executor when nobody is watching: its tick, notices, heartbeats, status and pruning.
//!
//! `trouble` says what is wrong with a job. `status` prints that, and the tick turns each change in it
//! into one notice.

mod heartbeat;
mod notices;
mod post;
mod prune;
mod standing;
mod status;
mod tick;
mod trouble;
mod watch;

pub use heartbeat::run_and_ping;
pub use prune::prune;
pub use status::{JobStatus, State, status};
pub use tick::tick;
pub use trouble::Trouble;
pub use watch::due;
