//! Keeps a run from acting on an `unseen` item that another slot has acted on.
//!
//! The planner leaves such items out, but its view of `runs/` can be old. So the executor asks the ledger,
//! under the lock. It also asks `runs/`, since a format 1 intent names no items, and a ledger can be restored.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use handoff_protocol::SlotState;
use handoff_schemas::{Code, Name, Problem, RunId, Slot, journal::Record, plan::Items, text};
use handoff_store::{Disposition, RunHistory, read_journal};

use crate::case::Case;

const SLOTS_LISTED_MAX: usize = 5;

/// For each input and item, the runs that were shown it.
pub(crate) struct ItemsInRuns(HashMap<(Name, String), Vec<Shown>>);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Shown {
    job: Name,
    run: RunId,
    /// Its folder says that a step is out.
    is_out: bool,
}

/// The items of a run that other slots have acted on.
#[derive(Clone, Default)]
pub(crate) struct Repeats {
    pub items: Items,
    slots: BTreeSet<Slot>,
}

impl Case<'_> {
    pub fn repeats(&self) -> Result<Repeats, Problem> {
        let items = self.plan().items();
        if items.is_empty() || self.plan().result.is_empty() {
            return Ok(Repeats::default());
        }
        let own_slot = self.plan().run.slot;
        let mut found = Vec::new();
        for name in self.job.names() {
            let own = (*name == self.job.name).then_some(own_slot);
            found.extend(self.world.ledger(name).acted_on(&items, own)?);
        }
        for (shown, items) in self.items_in_runs()?.by_run(&items) {
            let is_own = shown.job == self.job.name && shown.run.slot == own_slot;
            if !is_own && (shown.is_out || self.has_acted_unnamed(&shown)?) {
                found.push((shown.run.slot, items));
            }
        }

        let mut repeats = Repeats::default();
        for (slot, items) in found {
            repeats.slots.insert(slot);
            items.into_iter().for_each(|(input, ids)| repeats.items.entry(input).or_default().extend(ids));
        }
        for ids in repeats.items.values_mut() {
            ids.sort();
            ids.dedup();
        }
        Ok(repeats)
    }

    /// Whether a run's slot has acted, and the ledger does not name its items: the intent is of format 1,
    /// or the ledger was restored from before it.
    fn has_acted_unnamed(&self, shown: &Shown) -> Result<bool, Problem> {
        let lines = self.world.ledger(&shown.job).read(shown.run.slot)?;
        if SlotState::of(lines.records()).has_acted() {
            return Ok(lines.acted_items().is_empty());
        }
        let folder = self.world.runs().join(&*shown.job).join(shown.run.to_string());
        let journal: Vec<Record> =
            read_journal(self.world.disk(), &folder)?.into_iter().map(Record::from).collect();
        Ok(journal.len() > lines.records().len() && SlotState::of(&journal).has_acted())
    }

    fn items_in_runs(&self) -> Result<&ItemsInRuns, Problem> {
        if let Some(known) = self.lookups.items_in_runs.get() {
            return Ok(known);
        }
        let mut by_item = HashMap::<_, Vec<_>>::new();
        for job in self.job.names() {
            for summary in
                RunHistory::of(self.world.disk(), &self.world.runs(), job, self.world.now()).summaries()?
            {
                let is_out = matches!(summary.fate, Disposition::Published | Disposition::PartlyPublished);
                let shown = Shown { job: job.clone(), run: summary.run, is_out };
                for (input, ids) in summary.items {
                    ids.into_iter()
                        .for_each(|id| by_item.entry((input.clone(), id)).or_default().push(shown.clone()));
                }
            }
        }
        Ok(self.lookups.items_in_runs.get_or_init(|| ItemsInRuns(by_item)))
    }
}

impl ItemsInRuns {
    fn by_run(&self, items: &Items) -> BTreeMap<Shown, Items> {
        let mut runs = BTreeMap::<_, Items>::new();
        for (input, id) in items.iter().flat_map(|(input, ids)| ids.iter().map(move |id| (input, id))) {
            for shown in self.0.get(&(input.clone(), id.clone())).into_iter().flatten() {
                runs.entry(shown.clone()).or_default().entry(input.clone()).or_default().push(id.clone());
            }
        }
        runs
    }
}

impl Repeats {
    pub fn problem(&self, job: &Name) -> Problem {
        let count = self.items.values().map(Vec::len).sum::<usize>();
        let message = format!(
            "{count} of this run's items from {} had already been sent, or may have been, by the slot {}",
            text::list(self.items.keys()),
            text::list(self.slots.iter().take(SLOTS_LISTED_MAX)),
        );
        let hint = format!(
            "the next slot leaves those out and is shown the rest again. To plan one now: planner plan {job}"
        );
        Problem::new(Code::AlreadySent, message, hint)
    }
}
