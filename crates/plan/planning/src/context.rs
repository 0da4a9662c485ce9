//! What prompts and checks are made from.

use chrono::NaiveDate;
use handoff_home::Home;
use handoff_schemas::{Slot, job::Job, sources::Passages};

use crate::{inputs::RunInputs, memory::Memory};

/// All that is known of a run once its inputs are gathered. None of it changes after that.
#[derive(Clone, Copy)]
pub(crate) struct PlanContext<'a> {
    pub home: &'a Home,
    pub job: &'a Job,
    pub slot: Slot,
    pub memory: &'a Memory,
    pub inputs: &'a RunInputs,
    pub passages: &'a Passages<'a>,
    /// The slot's date in the job's time zone, as that was when the slot was first planned.
    pub date: NaiveDate,
}
