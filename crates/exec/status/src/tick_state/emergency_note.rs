//! What a tick that could not work leaves in its lock file.

use chrono::{DateTime, Utc};
use handoff_schemas::{Digest, Name, Problem, job::Topic, json};
use serde::{Deserialize, Serialize};

use crate::{Alert, AlertCause, JobWorld};

pub const NOTE_BYTES_MAX: usize = 4096;

#[derive(Serialize, Deserialize)]
pub struct EmergencyNote {
    pub headline: String,
    pub problem: Problem,
    /// A hash of what has been delivered: the headline, the problem's code, and the runs in doubt.
    #[serde(rename = "told")]
    pub delivered: Option<Digest>,
    /// When the notification was first tried, so that each try has the same key.
    pub at: DateTime<Utc>,
}

/// The emergency that the last tick met, if no tick has worked since.
pub fn emergency_alert(world: &dyn JobWorld, job: &Name) -> Option<Alert> {
    // Not from the spare folder, where anyone may write.
    let bytes = world.disk().read(&world.ledger_folder().job(job).tick_lock_file(), NOTE_BYTES_MAX).ok()?;
    let note: EmergencyNote = json::read(&bytes).ok()?;
    Some(Alert::of(Topic::Failed, AlertCause::Tick, &note.headline, &note.problem))
}
