//! The executor when nobody is watching: its tick, notices, heartbeats, status and pruning.
//!
//! A `survey` gathers the states of a job's runs, and `health` says from that what is wrong with the job.
//! `status` and the pages show that, and the tick turns each change in it into one notice and one ping.

mod emergency;
mod health;
mod heartbeat;
mod host;
mod notices;
mod outbox;
mod post;
mod prune;
mod removed_jobs;
mod status;
mod survey;
mod tick;
mod watch;

pub use emergency::tell_of_broken_home;
pub use health::{Alert, JobState};
pub use heartbeat::{Beat, run_and_ping};
pub use host::Host;
pub use prune::prune;
pub use removed_jobs::{retire, watched_jobs};
pub use status::{JobStatus, status, status_with};
pub use tick::tick;
pub use watch::due;
