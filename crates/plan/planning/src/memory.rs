//! What a job remembers of its earlier runs.

use std::{
    collections::{HashMap, HashSet},
    time::{Duration, Instant},
};

use handoff_home::Home;
use handoff_schemas::{Name, Problem, RunId, Slot, check::Faults, decision::Decision, job::Job, text::quote};
use handoff_store::{RunHistory, Summary};
use handoff_sys::disk::RealDisk;

/// A backlog reads the history again once this many times as long has gone by as the last reading took.
const REUSE_FACTOR: u32 = 20;

pub(crate) struct Memory {
    /// The last slot that was published before this one.
    pub since: Option<Slot>,
    /// As many published runs as the job's `history` asks for, newest first.
    pub history: Vec<Summary>,
    /// For each `unseen` input, the items that other slots have published or are holding.
    pub reserved_items: HashMap<Name, HashSet<String>>,
    /// The next slot that has a run. From there on, this memory would overlook that run.
    next_run: Option<Slot>,
    read_at: Instant,
    reading_took: Duration,
}

impl Memory {
    pub fn of(home: &Home, job: &Job, run: RunId) -> Result<Self, Problem> {
        let began = Instant::now();
        let history_of = |name| RunHistory::of(&RealDisk, home.runs(), name, home.now());
        let mut history = Vec::new();
        for name in job.names() {
            history.extend(history_of(name).published_before(run.slot, job.history.max(1) as usize)?);
        }
        history.sort_by_key(|summary| std::cmp::Reverse(summary.run));
        let since = history.first().map(|last| last.run.slot);
        history.truncate(job.history as usize);

        let mut summaries = Vec::new();
        if job.inputs.values().any(|input| input.unseen) {
            summaries = history_of(&job.name).summaries_cached()?;
            summaries.retain(|summary| summary.run.slot != run.slot);
            for name in &job.formerly {
                summaries.extend(history_of(name).summaries()?);
            }
        }
        let next_run =
            history_of(&job.name).runs()?.into_iter().map(|id| id.slot).find(|slot| *slot > run.slot);
        let mut memory = Self {
            since,
            history,
            reserved_items: HashMap::new(),
            next_run,
            read_at: Instant::now(),
            reading_took: began.elapsed(),
        };
        for summary in &summaries {
            memory.reserve(summary);
        }
        Ok(memory)
    }

    /// Whether it may serve a later slot of a backlog. Reading the history for every slot would make a backlog
    /// quadratic, and all that a reused memory can miss is what an executor has done meanwhile.
    pub fn serves(&self, slot: Slot) -> bool {
        self.next_run.is_none_or(|next| slot < next)
            && self.read_at.elapsed() < self.reading_took * REUSE_FACTOR
    }

    pub fn reserve(&mut self, summary: &Summary) {
        for (input, id) in summary.reserved_items() {
            self.reserved_items.entry(input.clone()).or_default().insert(id.clone());
        }
    }

    /// The job's own `title` may repeat.
    pub fn require_new_title(&self, job: &Job, decision: &Decision) -> Result<(), Faults> {
        let mut faults = Faults::default();
        let chosen = decision.content.iter().filter(|(name, _)| job.text_rules(name).title.is_none());
        for title in chosen.filter_map(|(_, content)| content.title.as_deref()) {
            if let Some(summary) = self.run_with_title(title) {
                let when = summary.run.slot.to_rfc3339();
                faults.add(format!(
                    "the title {} was already published for {when}; choose another",
                    quote(title)
                ));
            }
        }
        faults.or(())
    }

    pub fn run_with_title(&self, title: &str) -> Option<&Summary> {
        self.history.iter().find(|summary| summary.titles.iter().any(|used| words(used) == words(title)))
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
