//! Which of a job's runs may still need something, found without opening the others.
//!
//! It is a cache of the folders' own results. Deleting it costs one reading of each.

mod ledger_check;
mod listing;

use std::{
    collections::{BTreeMap, BTreeSet},
    io::ErrorKind,
    path::PathBuf,
};

use chrono::{DateTime, Utc};
use handoff_home::JobFolder;
use handoff_protocol::RunState;
use handoff_schemas::{Name, Problem, RunId, journal::JOURNAL_FILE, result::RESULT_FILE};
use handoff_store::{Stop, state, unavailable};
use listing::Stretch;
use serde::{Deserialize, Serialize};

use crate::{Stamp, World};

const RECENT_MAX: usize = 30;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Index {
    /// Of the job's folder, when it was last listed.
    stamp: Option<Stamp>,
    /// Of the file that [`Index::note_reopened`] writes.
    reopened: Option<Stamp>,
    /// What was listed then.
    stretches: BTreeMap<i64, Stretch>,
    /// The newest runs, the newest successes and every run that is no success. Oldest first.
    runs: Vec<IndexEntry>,
    /// The successes among those, so that they are found without passing every failure.
    #[serde(skip)]
    successes: Vec<IndexEntry>,
    last_published: Option<RunId>,
    /// The newest failed attempts at a slot that has no run, with their numbers. Oldest first.
    failed_attempts: Vec<(RunId, u32)>,
    pruned: PrunedRuns,
    /// The last run that was refused permanently and whose folder was then lost. It never tried to send, so
    /// nothing else would lead to its slot in the ledger.
    lost_refusal: Option<IndexEntry>,
    /// Runs that are over by their folders, in slots that the ledger has lost or cannot read.
    ledger_faults: BTreeSet<RunId>,
    /// More runs have come in than are held against the ledger each time.
    has_unchecked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct IndexEntry {
    pub id: RunId,
    /// As its result says; `Ready` until it has one.
    pub state: RunState,
    /// When that result was written.
    pub at: Option<DateTime<Utc>>,
}

/// What a job's health needs to know of the runs that were pruned.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PrunedRuns {
    /// The newest few, since one may be for a slot in the future. Oldest first.
    pub newest: Vec<RunId>,
    /// With the time of its result.
    pub last_success: Option<(RunId, DateTime<Utc>)>,
    pub last_stop: Option<(RunId, Stop)>,
}

impl IndexEntry {
    fn read(world: &dyn World, job_folder: &JobFolder, id: RunId) -> Self {
        // A folder that cannot be read stays open, and looking at it says why.
        let result = handoff_store::stored_result(world.disk(), &job_folder.run(id)).ok().flatten();
        let state = result.as_ref().map_or(RunState::Ready, RunState::recorded);
        Self { id, state, at: result.map(|result| result.written_at) }
    }

    fn if_published(&self) -> Option<RunId> {
        (self.state == RunState::Published).then_some(self.id)
    }
}

impl Index {
    /// As the last tick left it, or empty. It needs [`Index::refresh`].
    pub fn load(world: &dyn World, job: &Name) -> Self {
        // One that cannot be read is made again.
        let mut index: Self = state::load(world.disk(), &path(world, job)).ok().flatten().unwrap_or_default();
        index.forget_old_successes(world.now());
        index
    }

    pub fn save(&self, world: &dyn World, job: &Name) -> Result<(), Problem> {
        self.sync_new_endings(world, job)?;
        state::save(world.disk(), &path(world, job), self)
    }

    /// Results are not synced as they are written, and one that the index calls over may never be read again.
    /// Those before the newest few have had time to reach the disk.
    fn sync_new_endings(&self, world: &dyn World, job: &Name) -> Result<(), Problem> {
        let stored = Self::load(world, job);
        let is_new_ending =
            |entry: &&IndexEntry| entry.state.is_over() && stored.entry(entry.id) != Some(entry);
        for entry in self.recent().iter().filter(is_new_ending) {
            let folder = world.runs().run(job, entry.id);
            for path in [folder.join(JOURNAL_FILE), folder.join(RESULT_FILE), folder] {
                match world.disk().sync(&path) {
                    // A skip has no journal, and a run may have been pruned meanwhile.
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    synced => synced.map_err(|error| unavailable(&path, &error))?,
                }
            }
        }
        Ok(())
    }

    /// Has every index of the job read its failed runs again, wherever it is kept.
    pub fn note_reopened(world: &dyn World, job: &Name) -> Result<(), Problem> {
        state::replace(world.disk(), &reopened_path(world, job), b"")
    }

    /// Takes in new runs and new results. It writes nothing.
    pub fn refresh(&mut self, world: &dyn World, job: &Name) -> Result<(), Problem> {
        let folder = world.runs().job(job);
        let is_refused =
            |entry: &&IndexEntry| matches!(entry.state, RunState::Expired | RunState::AlreadySent);
        let last_refused = self.runs.iter().rfind(is_refused).copied();
        let reopened = world.stamp(&reopened_path(world, job));
        let is_any_reopened = reopened.is_none() || reopened != self.reopened;
        self.reopened = reopened;
        let first_recent = self.runs.len().saturating_sub(RECENT_MAX);
        for (place, entry) in self.runs.iter_mut().enumerate() {
            // A run that has ended badly changes only when a person reopens it, or runs a recent one again.
            let may_have_changed = !entry.state.is_success() && (is_any_reopened || place >= first_recent);
            if !entry.state.is_over() || may_have_changed {
                *entry = IndexEntry::read(world, &folder, entry.id);
                self.last_published = self.last_published.max(entry.if_published());
            }
        }
        let stamp = world.stamp(&folder);
        if stamp.is_none() || stamp != self.stamp {
            self.list(world, job, last_refused)?;
            self.stamp = stamp;
        }
        self.forget_old_successes(world.now());
        Ok(())
    }

    fn forget_old_successes(&mut self, now: DateTime<Utc>) {
        // Those in the future prove nothing, so they do not count towards the ones that are kept.
        let is_due_success = |entry: &&IndexEntry| entry.state.is_success() && entry.id.slot.time() <= now;
        let successes = self.runs.iter().rev().filter(is_due_success);
        let oldest_kept = successes.take(RECENT_MAX).last().map(|entry| entry.id);
        self.runs.retain(|entry| !entry.state.is_success() || Some(entry.id) >= oldest_kept);
        self.successes = self.runs.iter().filter(|entry| entry.state.is_success()).copied().collect();
    }

    /// The runs that are not over, by their results.
    pub fn open(&self) -> impl Iterator<Item = RunId> {
        self.runs.iter().filter(|entry| !entry.state.is_over()).map(|entry| entry.id)
    }

    /// The newest runs, oldest first.
    pub fn recent(&self) -> &[IndexEntry] {
        &self.runs[self.runs.len().saturating_sub(RECENT_MAX)..]
    }

    /// Whether [`Index::recent`] has left older runs out, or may have.
    pub fn is_recent_full(&self) -> bool {
        self.runs.len() >= RECENT_MAX
    }

    /// The newest runs, the newest successes and every run that is no success. Oldest first.
    pub fn entries(&self) -> &[IndexEntry] {
        &self.runs
    }

    /// The newest runs that were published or skipped.
    pub fn successes(&self) -> &[IndexEntry] {
        &self.successes
    }

    pub fn entry(&self, run: RunId) -> Option<&IndexEntry> {
        self.runs.binary_search_by_key(&run, |entry| entry.id).ok().map(|place| &self.runs[place])
    }

    /// The newest run that is due or, with none, the newest. A mistyped year must not hide the real ones.
    pub fn last_run(&self, now: DateTime<Utc>) -> Option<RunId> {
        let mut newest_first = self.runs.iter().rev().map(|entry| entry.id);
        newest_first.clone().find(|run| run.slot.time() <= now).or(newest_first.next())
    }

    /// The same, of those that were published.
    pub fn last_published(&self, now: DateTime<Utc>) -> Option<RunId> {
        let published = self.successes.iter().filter_map(IndexEntry::if_published).chain(self.last_published);
        published.filter(|run| run.slot.time() <= now).max().or(self.last_published)
    }

    pub fn failed_attempts(&self) -> &[(RunId, u32)] {
        &self.failed_attempts
    }

    pub fn pruned(&self) -> &PrunedRuns {
        &self.pruned
    }

    pub fn lost_refusal(&self) -> Option<&IndexEntry> {
        self.lost_refusal.as_ref()
    }

    /// As of the last [`Index::check_ledger`].
    pub fn ledger_faults(&self) -> impl Iterator<Item = RunId> {
        self.ledger_faults.iter().copied()
    }
}

fn path(world: &dyn World, job: &Name) -> PathBuf {
    world.ledger_folder().job(job).index_file()
}

fn reopened_path(world: &dyn World, job: &Name) -> PathBuf {
    world.runs().job(job).reopened_file()
}
