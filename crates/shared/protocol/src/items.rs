//! Which `unseen` items a slot has acted on.

use std::collections::HashSet;

use handoff_schemas::{journal::Event, plan::Items};

use crate::SlotState;

/// `named` is each of the slot's events that has items. A run that only tried to send has acted on none.
pub fn acted_items<'a>(slot: &SlotState, named: impl IntoIterator<Item = (&'a Event, &'a Items)>) -> Items {
    let acted = || slot.steps().map(|(_, step)| step).filter(|step| step.is_done() || step.is_in_doubt());
    let actors: HashSet<_> = acted().filter_map(|step| Some(step.intent.as_ref()?.by)).collect();
    // A step keeps only its latest intent, so of rival attempts any may be the one.
    let has_rivals = acted().any(|step| step.has_rival_attempts());
    let mut all = Items::new();
    for (event, items) in named {
        let has_acted = match event {
            Event::Intent { intent, .. } => has_rivals || actors.contains(&intent.by),
            Event::Settled { done, .. } => *done,
            Event::Outcome { .. } | Event::TookOver { .. } | Event::Refused { .. } => false,
        };
        if !has_acted {
            continue;
        }
        for (input, ids) in items {
            all.entry(input.clone()).or_default().extend(ids.iter().cloned());
        }
    }
    all
}
