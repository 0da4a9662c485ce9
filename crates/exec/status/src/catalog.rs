//! A job's whole history, a line for each run, held in memory so that it can be searched and counted.
//!
//! Seals are not checked here. Each folder is read once, newest first, and again only if its result changes.

use std::{collections::BTreeSet, io::ErrorKind, time::Instant};

use handoff_home::JobFolder;
use handoff_protocol::RunState;
use handoff_schemas::{
    Name, Problem, RunId, json,
    placeholder::param_text,
    plan::{ArtifactKind, StoredPlan, TRANSCRIPT_FILE, artifact_file},
    result::{FAILURE_FILE, FailedAttempt},
    text::{on_one_line, shorten},
};
use handoff_store::{
    Disposition, RunHistory, Spent, Summary, read_report, stored_result, unavailable, unverified_plan,
};
use icu_normalizer::DecomposingNormalizerBorrowed;

use crate::{Stamp, World, index::IndexEntry};

const TITLE_CHARS_MAX: usize = 200;
/// What is searched of one run.
const WORDS_CHARS_MAX: usize = 1000;

#[derive(Default)]
pub struct Catalog {
    /// Of the job's folder, when it was last listed.
    stamp: Option<Stamp>,
    pruned_stamp: Option<Stamp>,
    /// By their keys.
    entries: Vec<CatalogEntry>,
    /// The places in `entries` of those that are to be read.
    unread: BTreeSet<usize>,
    /// The runs that were no success when they were read.
    unsettled: BTreeSet<RunId>,
}

#[derive(Clone)]
pub struct CatalogEntry {
    pub id: RunId,
    pub kind: EntryKind,
    /// `None` until it is read, and for a failed attempt.
    pub state: Option<RunState>,
    pub title: Box<str>,
    pub tokens: u64,
    /// [`folded`].
    words: Box<str>,
}

/// In the order in which they come about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum EntryKind {
    FailedAttempt(u32),
    Run,
    Pruned,
}

impl CatalogEntry {
    fn unread(id: RunId, kind: EntryKind) -> Self {
        Self { id, kind, state: None, title: "".into(), tokens: 0, words: "".into() }
    }

    pub fn key(&self) -> (RunId, EntryKind) {
        (self.id, self.kind)
    }

    /// `words` must be [`folded`].
    pub fn has_all(&self, words: &[String]) -> bool {
        words.iter().all(|word| self.words.contains(word))
    }

    fn describe(&mut self, title: &str, more: impl IntoIterator<Item = String>) {
        let words: Vec<_> = [self.id.to_string(), title.to_owned()].into_iter().chain(more).collect();
        self.title = shorten(title, TITLE_CHARS_MAX).into();
        self.words = folded(&shorten(&words.join(" "), WORDS_CHARS_MAX)).into();
    }

    /// What cannot be read leaves its part empty, and the run's own page says why.
    fn read(&mut self, world: &dyn World, job_folder: &JobFolder) {
        let disk = world.disk();
        let folder = match self.kind {
            EntryKind::FailedAttempt(number) => job_folder.failed_attempt(self.id, number),
            EntryKind::Run => job_folder.run(self.id),
            EntryKind::Pruned => return,
        };
        let read = |file: &str| read_report(disk, &folder, file).ok().flatten().unwrap_or_default();
        self.tokens = Spent::in_transcript(&read(TRANSCRIPT_FILE));
        if self.kind != EntryKind::Run {
            let cause = json::read::<FailedAttempt>(&read(FAILURE_FILE)).map(|failure| failure.error.message);
            return self.describe(&on_one_line(&cause.unwrap_or_default()), []);
        }
        let result = stored_result(disk, &folder).ok().flatten();
        self.state = Some(result.as_ref().map_or(RunState::Ready, RunState::recorded));
        let ending = result.into_iter().flat_map(|result| {
            result.url.into_iter().chain(result.error.map(|it| shorten(&it.message, TITLE_CHARS_MAX)))
        });
        match unverified_plan(disk, &folder).ok().flatten() {
            Some(plan) => {
                let (title, words) = title_and_words(&plan, read);
                self.describe(&title, ending.chain(words));
            }
            None => self.describe("", ending),
        }
    }

    fn of_pruned(summary: &Summary, tokens: u64) -> Self {
        let state = match (summary.fate, &summary.stop) {
            (Disposition::Published, _) => Some(RunState::Published),
            (Disposition::Skipped, _) => Some(RunState::Skipped),
            (_, Some(stop)) => Some(RunState::stopped_by(stop.problem.code)),
            _ if summary.is_rejected() => Some(RunState::Rejected),
            _ => None,
        };
        let mut entry = Self { state, tokens, ..Self::unread(summary.run, EntryKind::Pruned) };
        entry.describe(summary.titles.first().unwrap_or(&summary.reason), [summary.reason.clone()]);
        entry
    }
}

/// Without letter case and accents, which a search ignores.
pub fn folded(text: &str) -> String {
    let is_accent = |c: char| ('\u{300}'..='\u{36f}').contains(&c);
    DecomposingNormalizerBorrowed::new_nfkd().normalize(text).to_lowercase().replace(is_accent, "")
}

/// A run with no title goes by how its first text opens, or else by its reason.
fn title_and_words(plan: &StoredPlan, read: impl Fn(&str) -> Vec<u8>) -> (String, Vec<String>) {
    let decision = &plan.decision;
    let first = plan.artifacts.iter().find(|it| {
        matches!(it.kind, ArtifactKind::Article | ArtifactKind::Message) && it.name.item().is_none()
    });
    let body = first.map(|text| read(&artifact_file(&text.name))).unwrap_or_default();
    let opening = on_one_line(&shorten(&String::from_utf8_lossy(&body), WORDS_CHARS_MAX));
    let titles = decision
        .content
        .iter()
        .filter(|(name, _)| name.item().is_none())
        .filter_map(|(_, content)| content.title.clone());
    let title = titles.chain([opening.clone(), decision.reason.clone()]).find(|title| !title.is_empty());
    let tags = decision.content.values().flat_map(|content| content.tags.clone());
    let params = decision.steps.iter().flat_map(|effect| effect.params.values()).map(param_text);
    let words = tags.chain([shorten(&decision.reason, TITLE_CHARS_MAX)]).chain(params).chain([opening]);
    (title.unwrap_or_default(), words.collect())
}

impl Catalog {
    /// Oldest first.
    pub fn entries(&self) -> &[CatalogEntry] {
        &self.entries
    }

    pub fn unread(&self) -> usize {
        self.unread.len()
    }

    /// The nearest runs that can be opened: the one before, and the one after.
    pub fn around(&self, id: RunId) -> (Option<RunId>, Option<RunId>) {
        let (before, rest) = self.entries.split_at(self.entries.partition_point(|entry| entry.id < id));
        let is_another_run = |entry: &&CatalogEntry| entry.kind == EntryKind::Run && entry.id != id;
        (
            before.iter().rfind(is_another_run).map(|it| it.id),
            rest.iter().find(is_another_run).map(|it| it.id),
        )
    }

    /// Takes in new names. It opens no run.
    pub fn list(&mut self, world: &dyn World, job: &Name) -> Result<(), Problem> {
        let folder = world.runs().job(job);
        let stamp = world.stamp(&folder);
        if stamp.is_some() && stamp == self.stamp {
            return Ok(());
        }
        let names = match world.disk().list(&folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            listed => listed.map_err(|error| unavailable(&folder, &error))?,
        };
        let key_of = |(name, _): &(String, _)| match JobFolder::split_failed_attempt(name) {
            Some((run, number)) => Some((run.parse().ok()?, EntryKind::FailedAttempt(number.parse().ok()?))),
            None => Some((name.parse().ok()?, EntryKind::Run)),
        };
        let mut keys: Vec<(RunId, EntryKind)> = names.iter().filter_map(key_of).collect();
        keys.sort_unstable();
        let is_present = |key| keys.binary_search(&key).is_ok();

        let pruned_stamp = world.stamp(&folder.pruned_file());
        let has_pruned_more = pruned_stamp.is_none() || pruned_stamp != self.pruned_stamp;
        let pruned = if has_pruned_more {
            RunHistory::of(world.disk(), &world.runs(), job, world.now()).pruned()?
        } else {
            Vec::new()
        };
        let mut new: Vec<_> = pruned
            .iter()
            .filter(|old| self.place_of((old.run, EntryKind::Pruned)).is_none())
            .map(|old| {
                let tokens =
                    self.place_of((old.run, EntryKind::Run)).map_or(0, |place| self.entries[place].tokens);
                CatalogEntry::of_pruned(old, tokens)
            })
            .collect();
        let fresh = keys.iter().filter(|key| self.place_of(**key).is_none());
        new.extend(fresh.map(|(id, kind)| CatalogEntry::unread(*id, *kind)));

        let unread: BTreeSet<_> = self
            .unread
            .iter()
            .map(|place| self.entries[*place].key())
            .chain(new.iter().map(CatalogEntry::key))
            .collect();
        self.entries.retain(|entry| entry.kind == EntryKind::Pruned || is_present(entry.key()));
        self.entries.append(&mut new);
        self.entries.sort_by_key(CatalogEntry::key);
        self.entries.dedup_by_key(|entry| entry.key());
        self.unread = unread.into_iter().filter_map(|key| self.place_of(key)).collect();
        (self.stamp, self.pruned_stamp) = (stamp, pruned_stamp);
        Ok(())
    }

    /// `indexed` is what the job's index holds now: every run that is no success, and the newest that are.
    pub fn note_results(&mut self, indexed: &[IndexEntry]) {
        let is_indexed = |id: &RunId| indexed.binary_search_by_key(id, |entry| entry.id).is_ok();
        let succeeded = self.unsettled.iter().filter(|id| !is_indexed(id)).map(|id| (*id, None));
        let all = indexed.iter().map(|entry| (entry.id, Some(entry.state))).chain(succeeded);
        let changed: Vec<_> = all
            .filter_map(|(id, state)| {
                self.place_of((id, EntryKind::Run)).filter(|place| self.entries[*place].state != state)
            })
            .collect();
        self.unread.extend(changed);
    }

    /// Reads folders until there are no more, or until the deadline.
    pub fn read_until(&mut self, world: &dyn World, job: &Name, deadline: Instant) {
        let folder = world.runs().job(job);
        while Instant::now() < deadline
            && let Some(place) = self.unread.pop_last()
        {
            let entry = &mut self.entries[place];
            entry.read(world, &folder);
            match entry.state.filter(|_| entry.kind == EntryKind::Run) {
                Some(state) if state.is_success() => drop(self.unsettled.remove(&entry.id)),
                Some(_) => drop(self.unsettled.insert(entry.id)),
                None => {}
            }
        }
    }

    fn place_of(&self, key: (RunId, EntryKind)) -> Option<usize> {
        self.entries.binary_search_by_key(&key, CatalogEntry::key).ok()
    }
}
