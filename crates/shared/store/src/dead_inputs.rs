//! The optional inputs of a job that could not be read at its last run, and since when.
//!
//! A run goes on without them, so nothing else would tell a dead feed from a quiet one.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use handoff_home::JobFolder;
use handoff_schemas::{Name, Problem, plan::PlannedInput};
use handoff_sys::disk::Disk;
use serde::{Deserialize, Serialize};

use crate::state;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DeadInputs(pub BTreeMap<Name, DeadInput>);

/// An input that has failed, in whole or in one of its feeds, at every reading from `first` to `last`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeadInput {
    pub first: DateTime<Utc>,
    pub last: DateTime<Utc>,
    pub cause: String,
}

impl DeadInputs {
    pub fn read(disk: &dyn Disk, job_folder: &JobFolder) -> Result<Self, Problem> {
        Ok(state::load(disk, &job_folder.dead_inputs_file())?.unwrap_or_default())
    }

    /// Takes in a reading of every input. The caller holds the job's lock.
    pub fn note(
        disk: &dyn Disk,
        job_folder: &JobFolder,
        inputs: &[PlannedInput],
        now: DateTime<Utc>,
    ) -> Result<(), Problem> {
        let before = Self::read(disk, job_folder)?;
        let dead = inputs.iter().filter_map(|input| {
            let cause = input.missing.as_ref().or(input.missing_feeds.first())?.clone();
            let first = before.0.get(&input.name).map_or(now, |known| known.first.min(now));
            Some((input.name.clone(), DeadInput { first, last: now, cause }))
        });
        let after = Self(dead.collect());
        if after == before { Ok(()) } else { state::save(disk, &job_folder.dead_inputs_file(), &after) }
    }
}
