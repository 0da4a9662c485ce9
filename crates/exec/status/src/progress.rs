//! How far a run's effects have got, by the ledger's records.

use std::collections::HashMap;

use handoff_protocol::{EffectId, EffectRecord, SlotState, StepState};
use handoff_schemas::{
    decision::Effect,
    job::{Job, OnFailure},
    journal::Outcome,
    result::StepStatus,
};
use handoff_store::SealedRun;

use crate::{ItemGuard, PlannedEffect, RunContext, RunError, require_urls};

/// Effects that fail before any intent, so that the ledger knows nothing of them.
pub type Unsendable = HashMap<EffectId, RunError>;

#[derive(Default)]
pub struct Progress<'a> {
    /// The effect that a run would turn to first.
    pub next: Option<PlannedEffect<'a>>,
    /// With no such effect, why the first one that failed did.
    pub failure: Option<RunError>,
    pub unsendable: Unsendable,
}

impl<'a> Progress<'a> {
    pub(crate) fn of(context: &'a RunContext<'_>, slot: &SlotState) -> Self {
        let RunContext { run, job, checked, .. } = context;
        let mut progress = Self::default();
        let mut items = ItemGuard::new(run);
        for planned in PlannedEffect::all(run.plan()) {
            if checked.is_ok()
                && !slot.step(&planned.id).is_done()
                && let Err(error) =
                    items.require_sendable(&planned).and_then(|()| require_urls(job, run, &planned, slot))
            {
                progress.unsendable.insert(planned.id.clone(), error);
            }
            let effect = EffectProgress::of(run, &planned, slot, &progress.unsendable, None);
            match effect.status {
                StepStatus::Published => {}
                StepStatus::Failed => {
                    items.note_failure(&planned);
                    let stops = effect.stops_the_run(job, planned.effect);
                    progress.failure = progress.failure.or(effect.error);
                    if stops {
                        break;
                    }
                }
                StepStatus::NotStarted | StepStatus::Deferred | StepStatus::InDoubt => {
                    return Self { next: Some(planned), ..Self::default() };
                }
            }
        }
        progress
    }
}

pub struct EffectProgress {
    pub status: StepStatus,
    pub error: Option<RunError>,
    pub url: Option<String>,
    pub attempts: u32,
}

impl EffectProgress {
    /// `stop` is what has just stopped the run at this effect.
    pub fn of(
        run: &SealedRun,
        planned: &PlannedEffect<'_>,
        slot: &SlotState,
        unsendable: &Unsendable,
        stop: Option<&RunError>,
    ) -> Self {
        let untouched = EffectRecord::default();
        let mut record = slot.step(&planned.id);
        // An effect that another run sent with other content is no achievement of this run.
        if record.is_done() && !record.is_done_with(run.content_hash(planned.effect)) {
            record = &untouched;
        }
        let effect = || planned.id.clone();
        let to = || planned.effect.to.clone();
        let (status, error) = match (record.state_for(run.id()), &record.outcome) {
            (StepState::Done, _) => match planned.expected.mismatch(record.url()) {
                None => (StepStatus::Published, None),
                Some(cause) => {
                    (StepStatus::Failed, Some(RunError::UnexpectedUrl { effect: effect(), to: to(), cause }))
                }
            },
            (StepState::MaybeSent { .. }, _) => (StepStatus::InDoubt, stop.cloned()),
            (StepState::Failed, Some(Outcome::Failed { problem })) => {
                let error = RunError::RefusedByDestination {
                    effect: effect(),
                    to: to(),
                    cause: problem.clone().into(),
                };
                (StepStatus::Failed, Some(error))
            }
            _ if unsendable.contains_key(&planned.id) => {
                (StepStatus::Failed, unsendable.get(&planned.id).cloned())
            }
            _ if stop.is_some() => (StepStatus::Deferred, stop.cloned()),
            _ => (StepStatus::NotStarted, None),
        };
        Self { status, error, url: record.url().map(str::to_owned), attempts: record.attempts }
    }

    pub fn stops_the_run(&self, job: &Job, effect: &Effect) -> bool {
        self.status == StepStatus::Failed
            && !matches!(self.error, Some(RunError::Unwritten { .. } | RunError::ItemStopped { .. }))
            && job.step(&effect.id).is_none_or(|step| step.on_failure == OnFailure::Stop)
    }
}
