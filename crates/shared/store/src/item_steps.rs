//! In a job with `each`, what became of each step for each item of one run.

use std::collections::{BTreeMap, HashMap, HashSet};

use handoff_schemas::{
    Name, Problem,
    items::split_mark,
    plan::{NEVER_BEGUN, StoredPlan, unwritten_file},
    result::StepStatus,
};
use handoff_sys::disk::Disk;
use serde::{Deserialize, Serialize};

use crate::{FolderRecords, read_report};

/// By input, then by the id of each item that was shown, then by step.
pub type ItemSteps = BTreeMap<Name, BTreeMap<String, BTreeMap<Name, StepFate>>>;

/// From the least done to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepFate {
    /// The step was used as often as it may be, on other items, or on an earlier item with the same value.
    NoRoom,
    NotTried,
    Failed,
    InDoubt,
    /// It has several effects on the item, and only some are done.
    DoneInPart,
    Done,
}

impl StepFate {
    /// For a step that has two effects on one item.
    fn with(self, other: Self) -> Self {
        match (self.min(other), self.max(other)) {
            (Self::NotTried | Self::Failed | Self::DoneInPart, Self::Done) => Self::DoneInPart,
            (_, most) => most,
        }
    }
}

/// `never_begun` has the identities of the items whose text no model was asked for. Their failure is not theirs.
pub(crate) fn of(plan: &StoredPlan, records: &FolderRecords, never_begun: &HashSet<String>) -> ItemSteps {
    let shown = plan.inputs.iter().filter(|input| plan.counts_by_step(&input.name));
    let mut all: ItemSteps = shown
        .map(|input| {
            (input.name.clone(), input.item_ids.iter().map(|id| (id.clone(), BTreeMap::new())).collect())
        })
        .collect();
    let mut note = |input: &Name, id: &str, step: &Name, fate: StepFate| {
        if let Some(items) = all.get_mut(input) {
            let known = items.entry(id.to_owned()).or_default().entry(step.clone()).or_insert(fate);
            *known = fate.with(*known);
        }
    };
    let mut uses = HashMap::new();
    for (place, (effect, expected)) in plan.effects().enumerate() {
        let Some((input, ids)) = plan.item_ids_of(&expected.step) else { continue };
        *uses.entry((input, &effect.id)).or_insert(0) += 1;
        let Some((item, items)) = plan.item_of(&expected.step).zip(plan.items.as_ref()) else { continue };
        let fate = match fate(records, place, &expected.step) {
            StepFate::Failed if never_begun.contains(&item.identity()) => StepFate::NotTried,
            fate => fate,
        };
        for id in ids {
            note(input, id, &effect.id, fate);
            for (step, _) in items.already_done.iter().filter(|(_, values)| values.contains(&item.value)) {
                note(input, id, step, StepFate::NoRoom);
            }
        }
    }
    // The journal also has what another plan for this slot has sent.
    for (input, marks) in &records.acted_items {
        for (id, step) in marks.iter().map(|mark| split_mark(mark)) {
            step.and_then(|step| step.parse().ok()).inspect(|step| note(input, id, step, StepFate::InDoubt));
        }
    }
    let most =
        |id: &Name| plan.constraints.steps.iter().find(|step| step.id == *id).map(|step| step.times().most());
    for ((input, step), _) in uses.into_iter().filter(|((_, step), count)| most(step) == Some(*count)) {
        for passed_over in all.entry(input.clone()).or_default().values_mut().filter(|steps| steps.is_empty())
        {
            passed_over.insert(step.clone(), StepFate::NoRoom);
        }
    }
    all
}

pub(crate) fn never_begun(
    disk: &dyn Disk,
    folder: &std::path::Path,
    plan: &StoredPlan,
    records: &FolderRecords,
) -> Result<HashSet<String>, Problem> {
    let mut items = HashSet::new();
    let has_failed = records.result_has(StepStatus::Failed);
    for (effect, expected) in plan.effects().filter(|_| has_failed) {
        let Some((text, item)) = effect.send.as_ref().zip(plan.item_of(&expected.step)) else { continue };
        if read_report(disk, folder, &unwritten_file(text))?
            .is_some_and(|cause| cause.starts_with(NEVER_BEGUN.as_bytes()))
        {
            items.insert(item.identity());
        }
    }
    Ok(items)
}

fn fate(records: &FolderRecords, place: usize, instance: &str) -> StepFate {
    let record = records.slot.step(instance);
    let told = records
        .result
        .as_ref()
        .and_then(|result| result.steps.get(place))
        .filter(|told| told.step == instance);
    // Journals are not synced, so after a power cut the result may know more.
    let is_newer = told.is_some_and(|told| told.attempts > record.attempts);
    match told.map(|told| told.status) {
        _ if record.is_done() => StepFate::Done,
        Some(StepStatus::Published) => StepFate::Done,
        Some(StepStatus::InDoubt) if is_newer => StepFate::InDoubt,
        _ if record.is_in_doubt() => StepFate::InDoubt,
        Some(StepStatus::Failed) => StepFate::Failed,
        Some(StepStatus::NotStarted | StepStatus::Deferred | StepStatus::InDoubt) | None => {
            StepFate::NotTried
        }
    }
}
