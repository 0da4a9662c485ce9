//! Where a run stands, for every reader. Nothing here can send, or write to the ledger.
//!
//! [`observe`] opens a run as a [`RunContext`], reads its slot, and hands the evidence to
//! `handoff_protocol::run_state`. `list`, `show`, `status` and the pages all start from that answer.
//! `handoff_execution` asks the same modules before it acts, so a reader and a sender cannot disagree.

pub mod admission;
pub mod catalog;
mod checks;
mod context;
mod delivery;
mod error;
pub mod health;
mod hint;
pub mod index;
mod inspect;
mod item_guard;
mod job_reader;
mod job_world;
mod list;
mod observation;
pub mod once_per;
mod planned_effect;
pub mod progress;
pub mod result;
pub mod review;
pub mod run_status;
pub mod slot_reader;
mod stamp;
pub mod step;
mod teaser;
pub mod tick_state;
mod unopened;
mod world;

pub use checks::check_fully;
pub use context::{JobCache, RunContext, trace_file};
pub use delivery::require_urls;
pub use error::{InDoubt, NoRetry, RunError, UrlFault};
pub use handoff_protocol::RunState;
pub use health::{Alert, AlertCause, JobState, JobStatus, job_status, job_status_with, monitored_jobs};
pub use hint::{Hint, HintPart, NextCommand, RepairMode, ResolveFlags};
pub use inspect::{DryRun, UnsentRequest, Verified, dry_run, verify};
pub use item_guard::ItemGuard;
pub use job_reader::JobReader;
pub use job_world::JobWorld;
pub use list::{Listed, jobs_with_records, list};
pub use observation::{LastAttempt, Observation, RunTimes, observe};
pub use planned_effect::PlannedEffect;
pub use stamp::Stamp;
pub use teaser::Teaser;
pub use world::World;
