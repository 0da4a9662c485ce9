//! What the executor's ticks remember of a job.
//!
//! It holds enough to tell, from a few `stat`s, that nothing has changed. Deleting it costs any unsent
//! notices, and a repeat of those for present troubles.

mod emergency_note;
pub mod notices;
pub mod outbox;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use chrono::{DateTime, Utc};
use handoff_scheduler::folder_name;
use handoff_schemas::{Code, Digest, Name, Problem, RunId, Status, result::RESULT_FILE};
use handoff_store::{Pause, state};
use serde::{Deserialize, Serialize};

pub use self::emergency_note::{LOCK_FILE, NOTE_BYTES_MAX, Note, emergency_alert};
use self::notices::Notices;
use crate::{JobFiles, RunState, Stamp};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TickState {
    pub sight: Fingerprint,
    pub looked_at: DateTime<Utc>,
    /// When to look again, even if nothing has changed.
    pub look_at: Option<DateTime<Utc>>,
    pub schedule: Option<String>,
    pub scheduled_since: DateTime<Utc>,
    pub resumed_at: DateTime<Utc>,
    /// The open runs, the last failures and the newest run. A run is here before a tick acts on it, and
    /// leaves in the same write that queues its notice, so no kill comes between a failure and its notice.
    pub tracked: BTreeMap<RunId, Tracked>,
    /// The newest runs at the last look, by which those that were made and ended by hand since are found.
    pub recent: Option<BTreeSet<RunId>>,
    /// The planner's last failure that was passed on: its slot, its attempt and whether it was final.
    pub heard: Option<(DateTime<Utc>, u32, bool)>,
    /// Since when something that the job's state rests on has been out of sight.
    pub unknown_since: Option<DateTime<Utc>>,
    pub notices: Notices,
}

/// The things whose change may give a job work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub job: Option<Digest>,
    pub folder: Option<Stamp>,
    pub is_paused: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tracked {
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
    pub fn load(host: &dyn JobFiles, job: &Name) -> Result<Self, Problem> {
        Ok(state::load(host.disk(), &file(host, job, ".watch.json"))?.unwrap_or_default())
    }

    pub fn save(&self, host: &dyn JobFiles, job: &Name) -> Result<(), Problem> {
        state::save(host.disk(), &file(host, job, ".watch.json"), self)
    }

    /// The runs that no tick has seen to be over, whatever their results say.
    pub fn open_runs(&self) -> impl Iterator<Item = RunId> {
        self.tracked.iter().filter(|(_, tracked)| !tracked.is_over()).map(|(run, _)| *run)
    }
}

impl Tracked {
    pub fn is_over(&self) -> bool {
        self.state.is_some_and(RunState::is_over)
    }
}

impl Fingerprint {
    pub fn of(host: &dyn JobFiles, name: &str) -> Self {
        let (runs, job) = (host.runs(), folder_name(name));
        Self {
            job: Some(host.job_hash(name)),
            folder: host.stamp(&runs.join(&*job)),
            is_paused: matches!(Pause::on(host.disk(), &runs, &job), Ok(Some(_))),
        }
    }
}

pub fn approvals_stamp(host: &dyn JobFiles, job: &Name, run: RunId) -> Option<Stamp> {
    host.stamp(&run_folder(host, job, run).join("approvals"))
}

pub fn result_stamp(host: &dyn JobFiles, job: &Name, run: RunId) -> Option<Stamp> {
    host.stamp(&run_folder(host, job, run).join(RESULT_FILE))
}

pub fn run_folder(host: &dyn JobFiles, job: &Name, run: RunId) -> PathBuf {
    host.runs().join(&**job).join(run.to_string())
}

/// One of the tick's own files, which are kept where the planner cannot write.
pub fn file(host: &dyn JobFiles, job: &Name, name: &str) -> PathBuf {
    host.ledger_folder().join(&**job).join(name)
}
