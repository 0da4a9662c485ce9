//! Which `unseen` items the next run is not shown, and what is done for those that it is shown again.
//!
//! Without `each`, a run's items are seen together. With it, an item goes by its own effects, once its slot is over:
//!
//! | in its slot | it is |
//! | --- | --- |
//! | a step failed, or a repair dropped one | offered again, at most [`OFFERS_AGAIN_MAX`] times |
//! | a step was never tried, or had no room for it | offered again |
//! | a step is done in part | not offered for that step, which acts on an item in one slot only |
//! | every step is done, or the model gave it none | seen, if the slot has acted at all |

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use handoff_schemas::{Name, RunId, items::split_mark, job::Job};

use crate::{Disposition, StepFate, Summary};

const OFFERS_AGAIN_MAX: u32 = 3;

#[derive(Clone, Default, PartialEq)]
pub struct SeenItems {
    /// For each input, the items that other slots have finished with or are holding.
    pub reserved: HashMap<Name, HashSet<String>>,
    begun: HashMap<(Name, String), BegunItem>,
}

#[derive(Clone, Default, PartialEq)]
struct BegunItem {
    acted: BTreeSet<Name>,
    failures: u32,
    /// The last run that had it, if that left a step failed.
    failed_in: Option<RunId>,
    /// The run that left a step done in part.
    cut_short_in: Option<RunId>,
}

impl SeenItems {
    pub fn of(job: &Job, summaries: &[Summary]) -> Self {
        let mut seen = Self::default();
        let mut in_order: Vec<_> = summaries.iter().collect();
        in_order.sort_by_key(|summary| summary.run);
        in_order.iter().for_each(|summary| seen.reserve(summary));
        in_order.chunk_by(|a, b| a.run.slot == b.run.slot).for_each(|runs| seen.add_slot(runs));
        for ((input, id), item) in &seen.begun {
            // The job may have lost its `each` since.
            if item.failures > OFFERS_AGAIN_MAX || !(item.acted.is_empty() || job.counts_by_step(input)) {
                seen.reserved.entry(input.clone()).or_default().insert(id.clone());
            }
        }
        seen
    }

    /// Enough for a run that has just been sealed.
    pub fn reserve(&mut self, summary: &Summary) {
        for (input, text) in summary.reserved_items() {
            match split_mark(text) {
                (id, Some(step)) => self.item(input, id).acted.extend(step.parse()),
                (id, None) => drop(self.reserved.entry(input.clone()).or_default().insert(id.to_owned())),
            }
        }
    }

    /// Whether a step has acted on an item, or may have.
    pub fn has_acted(&self, input: &Name, id: &str, step: &Name) -> bool {
        self.begun.get(&(input.clone(), id.to_owned())).is_some_and(|item| item.acted.contains(step))
    }

    pub fn has_failed(&self, input: &Name, id: &str) -> bool {
        self.begun.get(&(input.clone(), id.to_owned())).is_some_and(|item| item.failures > 0)
    }

    /// The latest run whose items are no longer offered for a step that is undone, and how many those are.
    pub(crate) fn last_given_up(&self) -> Option<(RunId, usize)> {
        let runs = self.begun.values().filter_map(|item| {
            item.failed_in.filter(|_| item.failures > OFFERS_AGAIN_MAX).or(item.cut_short_in)
        });
        let last = runs.clone().max()?;
        Some((last, runs.filter(|run| *run == last).count()))
    }

    fn item(&mut self, input: &Name, id: &str) -> &mut BegunItem {
        self.begun.entry((input.clone(), id.to_owned())).or_default()
    }

    fn add_slot(&mut self, runs: &[&Summary]) {
        let Some((newest, earlier)) = runs.split_last() else { return };
        for (input, items) in &newest.item_steps {
            for (id, own) in items {
                let mut steps = BTreeMap::new();
                // What a repair keeps, it has a fate for. Whatever else was planned has been dropped.
                for (step, fate) in
                    earlier.iter().filter_map(|run| run.item_steps.get(input)?.get(id)).flatten()
                {
                    match fate {
                        StepFate::Done => drop(steps.insert(step, StepFate::Done)),
                        StepFate::NoRoom => {}
                        _ if own.contains_key(step) => {}
                        _ => drop(steps.entry(step).or_insert(StepFate::Failed)),
                    }
                }
                for (step, fate) in own {
                    steps.entry(step).and_modify(|known| *known = *fate.max(known)).or_insert(*fate);
                }
                self.add_item(input, id, &steps, newest);
            }
        }
    }

    fn add_item(&mut self, input: &Name, id: &str, steps: &BTreeMap<&Name, StepFate>, run: &Summary) {
        let item = self.item(input, id);
        let is_back = item.failures > 0 || !item.acted.is_empty();
        let acted = steps.iter().filter(|(_, fate)| **fate >= StepFate::InDoubt);
        item.acted.extend(acted.map(|(step, _)| (*step).clone()));
        let has_failed = steps.values().any(|fate| *fate == StepFate::Failed);
        item.failures += u32::from(has_failed || (is_back && run.fate == Disposition::Skipped));
        item.failed_in = has_failed.then_some(run.run);
        if !run.is_open && steps.values().any(|fate| *fate == StepFate::DoneInPart) {
            item.cut_short_in = Some(run.run);
        }
        let is_over = |(step, fate): (&&Name, &StepFate)| {
            *fate >= StepFate::DoneInPart || (*fate == StepFate::NoRoom && item.acted.contains(*step))
        };
        let is_finished = steps.iter().all(is_over);
        let has_acted = matches!(run.fate, Disposition::Published | Disposition::PartlyPublished);
        if has_acted && is_finished {
            self.reserved.entry(input.clone()).or_default().insert(id.to_owned());
        }
    }
}
