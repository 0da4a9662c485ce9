//! What a tick that could not work leaves in its lock file.

use chrono::{DateTime, Utc};
use handoff_schemas::{Digest, Name, Problem, job::Topic, json};
use serde::{Deserialize, Serialize};

use super::file;
use crate::{Alert, JobFiles};

pub const LOCK_FILE: &str = ".watch.lock";
pub const NOTE_BYTES_MAX: usize = 4096;

#[derive(Serialize, Deserialize)]
pub struct Note {
    pub headline: String,
    pub problem: Problem,
    /// What has been told: the problem's code, and the causes of the job's other alarms.
    pub told: Option<Digest>,
    /// When the notice was first tried, so that each try has the same key.
    pub at: DateTime<Utc>,
}

/// The emergency that the last tick met, if no tick has worked since.
pub fn emergency_alert(host: &dyn JobFiles, job: &Name) -> Option<Alert> {
    // Not from the spare folder, where anyone may write.
    let bytes = host.disk().read(&file(host, job, LOCK_FILE), NOTE_BYTES_MAX).ok()?;
    let note: Note = json::read(&bytes).ok()?;
    Some(Alert::of(Topic::Failed, "tick", &note.headline, &note.problem))
}
