//! With `each`, one item's trouble stops that item, and not the others.

use std::collections::HashMap;

use handoff_protocol::{EffectId, SlotState, StepState};
use handoff_schemas::{job::OnFailure, plan::why_unwritten};
use handoff_store::SealedRun;

use crate::{PlannedEffect, RunError, progress::Unsendable};

/// It is asked about a run's effects in their order, and told of each that fails.
pub struct ItemGuard<'a> {
    run: &'a SealedRun,
    /// Each item that is stopped, with the effect that stopped it.
    stopped: HashMap<String, EffectId>,
}

impl<'a> ItemGuard<'a> {
    pub fn new(run: &'a SealedRun) -> Self {
        Self { run, stopped: HashMap::new() }
    }

    pub fn require_sendable(&self, planned: &PlannedEffect<'_>) -> Result<(), RunError> {
        let effect = || planned.id.clone();
        if let Some(cause) =
            planned.effect.send.as_ref().and_then(|text| why_unwritten(text, self.run.files()))
        {
            return Err(RunError::Unwritten { effect: effect(), cause });
        }
        match self.run.plan().item_of(&planned.id).and_then(|item| self.stopped.get(&item.identity())) {
            Some(by) => Err(RunError::ItemStopped { effect: effect(), by: by.clone() }),
            None => Ok(()),
        }
    }

    pub fn note_failure(&mut self, planned: &PlannedEffect<'_>) {
        let plan = self.run.plan();
        let Some(item) = plan.item_of(&planned.id) else { return };
        let step = plan.constraints.steps.iter().find(|step| step.id == planned.effect.id);
        if plan.step_rules(&planned.effect.id).skips_item
            || step.is_none_or(|step| step.on_failure == OnFailure::Stop)
        {
            self.stopped.entry(item.identity()).or_insert_with(|| planned.id.clone());
        }
    }
}

/// The effects that will not be sent for their item's sake, as far as that is known before their turn.
pub(crate) fn withheld(run: &SealedRun, slot: &SlotState) -> Unsendable {
    let mut guard = ItemGuard::new(run);
    let mut all = Unsendable::new();
    for planned in PlannedEffect::all(run.plan()).filter(|_| run.plan().items.is_some()) {
        let record = slot.step(&planned.id);
        match guard.require_sendable(&planned) {
            Err(error) if !record.has_acted() => {
                guard.note_failure(&planned);
                all.insert(planned.id, error);
            }
            // With "stop", what follows was not started, whatever its item.
            Ok(())
                if record.state_for(run.id()) == StepState::Failed
                    && run.plan().step_rules(&planned.effect.id).skips_item =>
            {
                guard.note_failure(&planned);
            }
            Ok(()) | Err(_) => {}
        }
    }
    all
}
