//! Keeps a run from acting on an `unseen` item that another slot has acted on.
//!
//! The planner leaves such items out, but its view of `runs/` can be old. So the executor asks the ledger,
//! under the lock. It also asks `runs/`, since a format 1 intent names no items, and a ledger can be restored.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use handoff_protocol::SlotState;
use handoff_schemas::{
    Name, Problem, RunId, Slot,
    items::{mark, repeated, split_mark},
    job::Job,
    journal::Record,
    plan::Items,
};
use handoff_store::{Disposition, RunHistory, StepFate, read_journal};

use crate::{RunContext, RunError, World};

/// The items of a run that other slots have acted on.
#[derive(Default)]
pub(super) struct RepeatedItems {
    pub items: Items,
    slots: BTreeSet<Slot>,
}

/// A run, with the mark of the step that acted if it went step by step.
type Actor = (RunWithItem, Option<String>);

/// For each input and item, the runs that were shown it.
pub(crate) struct ItemsInRuns(HashMap<(Name, String), Vec<Actor>>);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct RunWithItem {
    job: Name,
    run: RunId,
    /// Its folder says that a step was published.
    has_published: bool,
}

impl RepeatedItems {
    pub fn find(context: &RunContext<'_>) -> Result<Self, Problem> {
        let RunContext { world, job, .. } = context;
        let mut items = context.plan().items_of_whole_run();
        for (input, marks) in context.plan().item_marks().into_values().flatten() {
            items.entry(input).or_default().extend(marks);
        }
        let mut repeats = Self::default();
        if items.is_empty() || context.plan().result.is_empty() {
            return Ok(repeats);
        }
        for name in job.names() {
            let own_slot = (*name == job.name).then_some(context.slot());
            for (slot, items) in world.ledger(name).acted_on(&items, own_slot)? {
                repeats.add(slot, items);
            }
        }
        for (other, items) in ItemsInRuns::cached(context)?.by_run(&items) {
            let is_own = other.job == job.name && other.run.slot == context.slot();
            if !is_own && (other.has_published || has_acted_unnamed(*world, &other)?) {
                repeats.add(other.run.slot, items);
            }
        }
        for ids in repeats.items.values_mut() {
            ids.sort();
            ids.dedup();
        }
        Ok(repeats)
    }

    fn add(&mut self, slot: Slot, items: Items) {
        self.slots.insert(slot);
        for (input, ids) in items {
            self.items.entry(input).or_default().extend(ids);
        }
    }

    pub fn error(&self, job: &Name) -> RunError {
        RunError::AlreadySent {
            job: job.clone(),
            count: self.items.values().flatten().map(|id| split_mark(id).0).collect::<BTreeSet<_>>().len(),
            inputs: self.items.keys().cloned().collect(),
            slots: self.slots.iter().copied().collect(),
        }
    }
}

/// Whether a run's slot has acted, and the ledger does not name its items: the intent is of format 1,
/// or the ledger was restored from before it.
fn has_acted_unnamed(world: &dyn World, other: &RunWithItem) -> Result<bool, Problem> {
    let log = world.ledger(&other.job).read(other.run.slot)?;
    if SlotState::of(log.records()).has_acted() {
        return Ok(log.acted_items().is_empty());
    }
    let folder = world.runs().run(&other.job, other.run);
    let journal: Vec<Record> = read_journal(world.disk(), &folder)?.into_iter().map(Record::from).collect();
    Ok(journal.len() > log.records().len() && SlotState::of(&journal).has_acted())
}

impl ItemsInRuns {
    fn cached<'a>(context: &'a RunContext<'_>) -> Result<&'a Self, Problem> {
        let cell = &context.cache.items_in_runs;
        if let Some(known) = cell.get() {
            return Ok(known);
        }
        let read = Self::read(context.world, &context.job)?;
        Ok(cell.get_or_init(|| read))
    }

    fn read(world: &dyn World, job: &Job) -> Result<Self, Problem> {
        let mut by_item = HashMap::<_, Vec<_>>::new();
        for name in job.names() {
            for summary in RunHistory::of(world.disk(), &world.runs(), name, world.now()).summaries()? {
                let has_published =
                    matches!(summary.fate, Disposition::Published | Disposition::PartlyPublished);
                let run = RunWithItem { job: name.clone(), run: summary.run, has_published };
                for (input, ids) in
                    summary.items.into_iter().filter(|(input, _)| !summary.item_steps.contains_key(input))
                {
                    for id in ids {
                        by_item.entry((input.clone(), id)).or_default().push((run.clone(), None));
                    }
                }
                for (input, items) in &summary.item_steps {
                    let steps = items
                        .iter()
                        .flat_map(|(id, steps)| steps.iter().map(move |(step, fate)| (id, step, *fate)));
                    for (id, step, fate) in steps.filter(|(.., fate)| *fate >= StepFate::InDoubt) {
                        let run = RunWithItem { has_published: fate == StepFate::Done, ..run.clone() };
                        by_item
                            .entry((input.clone(), id.clone()))
                            .or_default()
                            .push((run, Some(mark(id, step))));
                    }
                }
            }
        }
        Ok(Self(by_item))
    }

    fn by_run(&self, items: &Items) -> BTreeMap<RunWithItem, Items> {
        let mut runs = BTreeMap::<_, Items>::new();
        for (input, ids) in items {
            for id in ids.iter().filter(|id| split_mark(id).1.is_none()) {
                for (run, mark) in self.0.get(&(input.clone(), id.clone())).into_iter().flatten() {
                    let acted = runs.entry(run.clone()).or_default().entry(input.clone()).or_default();
                    acted.extend(std::iter::once(id).chain(mark).cloned());
                }
            }
        }
        runs.values_mut().for_each(|acted| *acted = repeated(items, acted));
        runs.retain(|_, repeats| !repeats.is_empty());
        runs
    }
}
