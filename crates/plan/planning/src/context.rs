//! What prompts and checks are made from.

use chrono::NaiveDate;
use handoff_home::Home;
use handoff_schemas::{Name, Slot, job::Job, sources::Passages};

use crate::{attempt::RunRequest, error::PlanError, inputs::RunInputs, memory::Memory};

/// All that is known of a run, with the inputs that are gathered so far.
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

impl<'a> PlanContext<'a> {
    pub fn new(
        request: RunRequest<'a>,
        inputs: &'a RunInputs,
        passages: &'a Passages<'a>,
    ) -> Result<Self, PlanError> {
        let RunRequest { home, job, run, memory, replaces, .. } = request;
        let sealed_date =
            replaces.and_then(|replaced| replaced.run.plan().envelope.as_ref()).map(|envelope| envelope.date);
        let date = sealed_date.unwrap_or_else(|| job.zone.local_time(run.slot.time()).date_naive());
        let context = Self { home, job, slot: run.slot, memory, inputs, passages, date };
        require_no_secret_in_passages(context).map(|()| context)
    }
}

/// A passage is shown without the escapes and line breaks that may have hidden a secret in its input.
fn require_no_secret_in_passages(context: PlanContext<'_>) -> Result<(), PlanError> {
    let has_secret = |input: &&Name| {
        context.passages.in_input(input).any(|passage| context.home.secrets.appear_in(&passage.content()))
    };
    match context.inputs.texts.keys().filter(|_| context.job.has_sources()).find(has_secret) {
        Some(input) => Err(PlanError::SecretInPassage { input: input.clone() }),
        None => Ok(()),
    }
}
