//! What the executor's ticks remember of a job.
//!
//! It holds enough to tell, from a few `stat`s, that nothing has changed. Deleting it costs any unsent
//! notifications, and a repeat of those for present alerts.

mod emergency_note;
pub mod notifications;
pub mod outbox;

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use handoff_scheduler::folder_name;
use handoff_schemas::{Code, Digest, Name, Problem, RunId, Status, result::RESULT_FILE};
use handoff_store::{APPROVALS_FOLDER, Pause, state};
use serde::{Deserialize, Serialize};

pub use self::emergency_note::{EmergencyNote, NOTE_BYTES_MAX, emergency_alert};
use self::notifications::Notifications;
use crate::{JobWorld, RunState, Stamp, World};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TickState {
    #[serde(rename = "sight")]
    pub fingerprint: Fingerprint,
    #[serde(rename = "looked_at")]
    pub last_tick_at: DateTime<Utc>,
    /// When the job next needs a tick, even if nothing has changed. `None` after a tick that did not finish.
    #[serde(rename = "look_at")]
    pub next_tick_at: Option<DateTime<Utc>>,
    pub schedule: Option<String>,
    pub scheduled_since: DateTime<Utc>,
    pub resumed_at: DateTime<Utc>,
    /// The open runs, the last failures and the newest run. A run is here before a tick acts on it, and
    /// leaves in the same write that queues its notification, so no kill comes between a failure and its notification.
    pub tracked: BTreeMap<RunId, TrackedRun>,
    /// The newest runs at the last tick, by which those that were made and ended by hand since are found.
    pub recent: Option<BTreeSet<RunId>>,
    /// The planner's last failure that was passed on: its slot, its attempt and whether it was final.
    #[serde(rename = "heard")]
    pub reported_failure: Option<(DateTime<Utc>, u32, bool)>,
    /// Since when something that the job's state rests on has been unreadable.
    pub unknown_since: Option<DateTime<Utc>>,
    #[serde(rename = "notices")]
    pub notifications: Notifications,
}

/// The things whose change may give a job work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub job: Option<Digest>,
    pub folder: Option<Stamp>,
    pub is_paused: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TrackedRun {
    /// As a tick last dealt with it. `None` until one has.
    pub state: Option<RunState>,
    /// The status and code of the last line that was printed for it.
    pub printed: Option<(Status, Option<Code>)>,
    /// Tries in a row that were deferred.
    pub tries: u32,
    /// When to run it again, though its state is the same.
    pub retry_at: Option<DateTime<Utc>>,
    pub approvals: Option<Stamp>,
    pub result: Option<Stamp>,
}

impl TickState {
    pub fn load(world: &dyn JobWorld, job: &Name) -> Result<Self, Problem> {
        Ok(state::load(world.disk(), &world.ledger_folder().job(job).tick_state_file())?.unwrap_or_default())
    }

    pub fn save(&self, world: &dyn JobWorld, job: &Name) -> Result<(), Problem> {
        state::save(world.disk(), &world.ledger_folder().job(job).tick_state_file(), self)
    }

    /// The runs that no tick has seen to be over, whatever their results say.
    pub fn open_runs(&self) -> impl Iterator<Item = RunId> {
        self.tracked.iter().filter(|(_, tracked)| !tracked.is_over()).map(|(run, _)| *run)
    }
}

impl TrackedRun {
    pub fn is_over(&self) -> bool {
        self.state.is_some_and(RunState::is_over)
    }
}

impl Fingerprint {
    pub fn of(world: &dyn JobWorld, name: &str) -> Self {
        let runs = world.runs();
        let job = folder_name(name);
        Self {
            job: Some(world.job_hash(name)),
            folder: world.stamp(&runs.job(&job)),
            is_paused: matches!(Pause::on(world.disk(), &runs, &job), Ok(Some(_))),
        }
    }
}

pub fn approvals_stamp(world: &dyn World, job: &Name, run: RunId) -> Option<Stamp> {
    world.stamp(&world.runs().run(job, run).join(APPROVALS_FOLDER))
}

pub fn result_stamp(world: &dyn World, job: &Name, run: RunId) -> Option<Stamp> {
    world.stamp(&world.runs().run(job, run).join(RESULT_FILE))
}
