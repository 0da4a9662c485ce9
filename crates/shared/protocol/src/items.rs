//! Which `unseen` items a slot has acted on.

use std::collections::HashSet;

use handoff_schemas::{items::split_mark, journal::Event, plan::Items};

use crate::SlotState;

/// `named` is each of the slot's events that has items. A run that only tried to send has acted on none.
pub fn acted_items<'a>(slot: &SlotState, named: impl IntoIterator<Item = (&'a Event, &'a Items)>) -> Items {
    let acted = || slot.steps().map(|(_, step)| step).filter(|step| step.has_acted());
    let actors: HashSet<_> = acted().filter_map(|step| Some(step.intent.as_ref()?.by)).collect();
    // A step keeps only its latest intent, so of rival attempts any may be the one.
    let has_rivals = acted().any(|step| step.has_rival_attempts());
    let mut all = Items::new();
    for (event, items) in named {
        let (by_run, by_step) = match event {
            Event::Intent { step, intent } => {
                (has_rivals || actors.contains(&intent.by), slot.step(step).has_acted())
            }
            Event::Settled { done, .. } => (*done, *done),
            Event::Outcome { .. } | Event::TookOver { .. } | Event::Refused { .. } => continue,
        };
        for (input, ids) in items {
            let has_acted = if has_marks(ids) { by_step } else { by_run };
            if has_acted {
                all.entry(input.clone()).or_default().extend(ids.iter().cloned());
            }
        }
    }
    all
}

/// Whether these are one effect's own items, and not those of its whole run.
pub fn has_marks(ids: &[String]) -> bool {
    ids.iter().any(|id| split_mark(id).1.is_some())
}
