//! What a job remembers of its earlier runs.

use handoff_home::Home;
use handoff_schemas::{Problem, RunId, check::Faults, decision::Decision, job::Job};

pub(crate) struct Memory;

impl Memory {
    pub fn of(_: &Home, _: &Job, _: RunId) -> Result<Self, Problem> {
        Ok(Self)
    }

    pub fn require_new_title(&self, _: &Decision) -> Result<(), Faults> {
        Ok(())
    }
}
