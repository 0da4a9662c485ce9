//! The latest `unseen` items that a job has stopped offering with a step undone.
//!
//! The next slot succeeds without them, so nothing else would tell that they were left.

use chrono::{DateTime, Utc};
use handoff_home::JobFolder;
use handoff_schemas::{Problem, RunId};
use handoff_sys::disk::Disk;
use serde::{Deserialize, Serialize};

use crate::{SeenItems, state};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct GivenUp {
    /// The last run that had them.
    pub run: RunId,
    pub count: usize,
    pub noticed_at: DateTime<Utc>,
}

impl GivenUp {
    pub fn read(disk: &dyn Disk, job_folder: &JobFolder) -> Result<Option<Self>, Problem> {
        Ok(state::load(disk, &job_folder.given_up_file())?.flatten())
    }

    /// The caller holds the job's lock.
    pub fn note(
        disk: &dyn Disk,
        job_folder: &JobFolder,
        seen: &SeenItems,
        now: DateTime<Utc>,
    ) -> Result<(), Problem> {
        let before = Self::read(disk, job_folder)?;
        let after = seen.last_given_up().map(|(run, count)| {
            // Older ones come to the fore when the latest are mended, and are no news.
            let noticed_at = match before {
                Some(known) if known.run == run => known.noticed_at,
                Some(known) if known.run > run => DateTime::default(),
                _ => now,
            };
            Self { run, count, noticed_at }
        });
        if after == before { Ok(()) } else { state::save(disk, &job_folder.given_up_file(), &after) }
    }
}
