//! What a job's earlier runs amount to, whether their folders are still there or have been pruned.
//!
//! Seals are not checked here: nothing is sent on the strength of it.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::ErrorKind,
    path::Path,
};

use chrono::{DateTime, Utc};
use handoff_home::{JobFolder, RunsFolder};
use handoff_protocol::RunState;
use handoff_schemas::{Name, Problem, RunId, Slot, json};
use handoff_sys::disk::Disk;
use serde::{Deserialize, de::DeserializeOwned};

use crate::{
    Disposition, FolderRecords, Recollection, Summary, folder_records::read_result, item_steps, run_ids,
    stored_result, summary::without_cleared_doubts, unavailable, unverified_plan,
};

const LINES_BYTES_MAX: usize = 1 << 30;

pub struct RunHistory<'a> {
    disk: &'a dyn Disk,
    folder: JobFolder,
    now: DateTime<Utc>,
}

impl<'a> RunHistory<'a> {
    pub fn of(disk: &'a dyn Disk, runs: &RunsFolder, job: &Name, now: DateTime<Utc>) -> Self {
        Self { disk, folder: runs.job(job), now }
    }

    /// The newest slot before this one that was published.
    pub fn published_before(&self, slot: Slot) -> Result<Option<Slot>, Problem> {
        for run in self.runs()?.into_iter().rev().filter(|run| run.slot < slot) {
            let result = stored_result(self.disk, &self.folder.run(run))?;
            if result.is_some_and(|result| RunState::recorded(&result) == RunState::Published) {
                return Ok(Some(run.slot));
            }
        }
        let published = self.pruned()?.into_iter().filter(|old| old.fate == Disposition::Published);
        Ok(published.map(|old| old.run.slot).filter(|old| *old < slot).max())
    }

    /// Of the slots before this one, the newest `count` that sent something, and as many runs that were rejected
    /// meanwhile. Newest first.
    pub fn recent(&self, slot: Slot, count: usize) -> Result<Vec<Summary>, Problem> {
        let mut sent = BTreeMap::new();
        let mut rejected = Vec::new();
        let mut has_enough = |summary: Summary| {
            if summary.is_rejected() {
                rejected.extend((rejected.len() < count).then_some(summary));
            } else {
                sent.entry(summary.run.slot).or_insert(summary);
            }
            sent.len() >= count
        };
        'search: {
            for run in self.runs()?.into_iter().rev().filter(|run| run.slot < slot) {
                if read_result(self.disk, &self.folder.run(run))?
                    .as_ref()
                    .is_some_and(Recollection::is_wanted)
                    && self.summary_with_recollection(run)?.is_some_and(&mut has_enough)
                {
                    break 'search;
                }
            }
            let mut pruned = self.pruned()?;
            pruned.retain(|old| {
                old.run.slot < slot && (old.recollection.is_some() || old.fate == Disposition::Published)
            });
            pruned.sort_by_key(|old| old.run);
            pruned.into_iter().rev().any(has_enough);
        }
        let mut all: Vec<_> = sent.into_values().chain(rejected).collect();
        all.sort_by_key(|summary| std::cmp::Reverse(summary.run));
        Ok(all)
    }

    /// Every run, pruned or not. It writes nothing.
    pub fn summaries(&self) -> Result<Vec<Summary>, Problem> {
        let (known, fresh) = self.known_and_fresh()?;
        Ok(without_cleared_doubts([known, fresh].concat()))
    }

    /// The same, and it keeps what will not change for the next time. The caller holds the job's lock.
    pub fn summaries_cached(&self) -> Result<Vec<Summary>, Problem> {
        let (known, fresh) = self.known_and_fresh()?;
        let lasting = fresh
            .iter()
            .filter(|summary| matches!(summary.fate, Disposition::Published | Disposition::Skipped));
        // Without it, the next run is only slower.
        let _ = self.append(&self.folder.history_cache_file(), lasting);
        Ok(without_cleared_doubts([known, fresh].concat()))
    }

    fn known_and_fresh(&self) -> Result<(Vec<Summary>, Vec<Summary>), Problem> {
        let mut known: Vec<Summary> = self.lines(&self.folder.history_cache_file())?;
        let cached: BTreeSet<_> = known.iter().map(|summary| summary.run).collect();
        let mut fresh = Vec::new();
        for run in self.runs()?.into_iter().filter(|run| !cached.contains(run)) {
            fresh.extend(self.summary(run)?);
        }
        // Read last, so that a run which is pruned meanwhile is found in one place or the other.
        known.extend(self.pruned()?.into_iter().filter(|summary| !cached.contains(&summary.run)));
        Ok((known, fresh))
    }

    pub fn pruned(&self) -> Result<Vec<Summary>, Problem> {
        self.lines(&self.folder.pruned_file())
    }

    /// The slots that have had a run, whose folder is gone.
    pub fn pruned_slots(&self) -> Result<BTreeSet<Slot>, Problem> {
        #[derive(Deserialize)]
        struct PrunedLine {
            run: RunId,
        }
        Ok(self.lines(&self.folder.pruned_file())?.iter().map(|PrunedLine { run }| run.slot).collect())
    }

    /// Makes the record of runs durable, before their folders go. The caller holds the job's lock.
    pub fn note_pruned(&self, summaries: &[Summary]) -> Result<(), Problem> {
        self.append(&self.folder.pruned_file(), summaries)?;
        let path = self.folder.pruned_file();
        let synced = self.disk.sync(&path).and_then(|()| self.disk.sync(&self.folder));
        synced.map_err(|error| unavailable(&path, &error))
    }

    /// `None` for a folder with no plan that can be read. The executor refuses those.
    pub fn summary(&self, run: RunId) -> Result<Option<Summary>, Problem> {
        let folder = self.folder.run(run);
        let Some(plan) = unverified_plan(self.disk, &folder)? else { return Ok(None) };
        let records = FolderRecords::read(self.disk, &folder, &plan, self.now)?;
        let state = records.state(None, self.now);
        let fate = Disposition::of(state, records.has_done_step());
        let never_begun = item_steps::never_begun(self.disk, &folder, &plan, &records)?;
        let item_steps = item_steps::of(&plan, &records, &never_begun);
        let mut summary = Summary {
            run,
            // No tick finishes an unfinished run, so what it has left is free.
            is_open: !(item_steps.is_empty() || state.is_over() || state == RunState::Unfinished),
            item_steps,
            already_sent: records.already_sent,
            ended_at: records.result.map(|result| result.written_at),
            cleared_at: records.cleared_at,
            ..Summary::new(&plan, fate)
        };
        // A slot that was planned again after `runs/` was lost has acted on the first plan's items, not these.
        let has_twin =
            records.slot.holder().is_some_and(|holder| holder.run == run && holder != records.facts.id);
        if !records.acted_items.is_empty() || (has_twin && records.slot.has_acted()) {
            let shown = std::mem::replace(&mut summary.items, records.acted_items);
            summary.items.extend(shown.into_iter().filter(|(input, _)| plan.counts_by_step(input)));
        }
        Ok(Some(summary))
    }

    /// The same, with what `history` tells of it.
    pub fn summary_with_recollection(&self, run: RunId) -> Result<Option<Summary>, Problem> {
        let Some(summary) = self.summary(run)? else { return Ok(None) };
        let folder = self.folder.run(run);
        let records = unverified_plan(self.disk, &folder)?
            .zip(read_result(self.disk, &folder)?.filter(Recollection::is_wanted));
        let recollection =
            records.map(|(plan, stored)| Recollection::read(self.disk, &folder, &plan, &stored));
        Ok(Some(Summary { recollection: recollection.transpose()?, ..summary }))
    }

    /// The runs whose folders are there, oldest first.
    pub fn runs(&self) -> Result<Vec<RunId>, Problem> {
        match run_ids(self.disk, &self.folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            listed => listed.map_err(|error| unavailable(&self.folder, &error)),
        }
    }

    fn bytes(&self, path: &Path) -> Result<Vec<u8>, Problem> {
        let bytes = self.disk.read_if_present(path, LINES_BYTES_MAX);
        Ok(bytes.map_err(|error| unavailable(path, &error))?.unwrap_or_default())
    }

    /// A torn line is passed over: its folder was not yet removed.
    fn lines<T: DeserializeOwned>(&self, path: &Path) -> Result<Vec<T>, Problem> {
        let bytes = self.bytes(path)?;
        Ok(bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect())
    }

    fn append<'s>(
        &self,
        path: &Path,
        summaries: impl IntoIterator<Item = &'s Summary>,
    ) -> Result<(), Problem> {
        let lines: String = summaries.into_iter().map(json::line).collect();
        if lines.is_empty() {
            return Ok(());
        }
        let whole = self.bytes(path)?.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        self.disk.append_at(path, whole, lines.as_bytes()).map_err(|error| unavailable(path, &error))
    }
}
