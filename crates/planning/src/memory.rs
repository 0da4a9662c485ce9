//! What a job remembers of its earlier runs.

use std::collections::{HashMap, HashSet};

use handoff_disk::RealDisk;
use handoff_home::Home;
use handoff_schemas::{Name, Problem, RunId, Slot, check::Faults, decision::Decision, job::Job, text::quote};
use handoff_store::{Past, Summary};

pub(crate) struct Memory {
    /// The last slot that was published before this one.
    pub since: Option<Slot>,
    /// As many published runs as the job's `history` asks for, newest first.
    pub history: Vec<Summary>,
    /// For each `unseen` input, the items that other slots have published or are holding.
    pub taken: HashMap<Name, HashSet<String>>,
}

impl Memory {
    pub fn of(home: &Home, job: &Job, run: RunId) -> Result<Self, Problem> {
        let past = Past::of(&RealDisk, &home.runs(), &job.name, home.now());
        let mut history = past.published_before(run.slot, job.history.max(1) as usize)?;
        let since = history.first().map(|last| last.run.slot);
        history.truncate(job.history as usize);

        let mut taken = HashMap::<_, HashSet<_>>::new();
        if job.inputs.values().any(|input| input.unseen) {
            let others = past.claims()?.into_iter().filter(|claim| claim.run.slot != run.slot);
            for (input, ids) in others.flat_map(|claim| claim.items) {
                taken.entry(input).or_default().extend(ids);
            }
        }
        Ok(Self { since, history, taken })
    }

    pub fn require_new_title(&self, decision: &Decision) -> Result<(), Faults> {
        let mut faults = Faults::default();
        for title in decision.content.values().filter_map(|content| content.title.as_deref()) {
            let has_it = |past: &&Summary| past.titles.iter().any(|used| words(used) == words(title));
            if let Some(past) = self.history.iter().find(has_it) {
                let when = past.run.slot.to_rfc3339();
                faults.add(format!(
                    "the title {} was already published for {when}; choose another",
                    quote(title)
                ));
            }
        }
        faults.or(())
    }
}

/// Letter case and punctuation do not make a title new.
fn words(title: &str) -> Vec<String> {
    title
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}
