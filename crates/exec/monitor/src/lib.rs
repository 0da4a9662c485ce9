//! The executor when it runs unattended: its tick, notifications, heartbeat and pruning.
//!
//! `handoff_status::health` makes a job's alerts. [`tick`] runs what is ready, and then turns each change in
//! the alerts into one notification and one ping of the heartbeat.

mod emergency;
mod heartbeat;
mod manual_run;
mod notifier;
mod prune;
mod retire;
mod tick;
mod world;

pub use emergency::notify_of_broken_home;
pub use heartbeat::Ping;
pub use manual_run::ManualRun;
pub use prune::prune;
pub use retire::retire;
pub use tick::{due, tick};
pub use world::MonitorWorld;
