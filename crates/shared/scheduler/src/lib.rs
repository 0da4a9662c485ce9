//! What the two ticks share.
//!
//! A tick looks over every job, which costs little, and starts a process of its own for each that has
//! work: see [`Tick::run`]. The planner's side of a job is its [`ScheduleState`], which the executor reads too,
//! so that it can report failures that left no run.

mod deadline;
mod reporter;
mod schedule_state;
mod tick;
mod workers;

pub use deadline::with_deadline;
use handoff_schemas::{Digest, Name};
pub use reporter::TickReporter;
pub use schedule_state::{MissedSlots, ON_TIME, PlanningFailure, ScheduleState, retry_wait};
pub use tick::{Due, Tick};

/// The name of a job's folders. A file whose name no job may have still needs a place for its alerts.
pub fn folder_name(job: &str) -> Name {
    let stand_in =
        || format!("misnamed-{}", Digest::of(job).short()).parse().expect("hex digits fit in a name");
    job.parse().unwrap_or_else(|_| stand_in())
}
