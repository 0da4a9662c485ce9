//! What a job's earlier runs amount to, whether their folders are still there or have been pruned.
//!
//! Seals are not checked here: nothing is sent on the strength of it.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::ErrorKind,
    path::{Path, PathBuf},
};

use chrono::{DateTime, Utc};
use handoff_disk::Disk;
use handoff_schemas::{
    Code, Name, Problem, RunId, Slot, Status,
    decision::Action,
    journal::JOURNAL_FILE,
    json,
    plan::{PLAN_FILE, Plan},
    result::{RESULT_FILE, RunResult, StepStatus},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{read_report, run_ids, unavailable};

/// A line for each run that was pruned. It is no cache: it keeps their slots closed and their items seen.
const PRUNED_FILE: &str = "pruned.jsonl";
/// A line for each run whose fate cannot change, so that its folder is read once. It may be deleted.
const CACHE_FILE: &str = ".past.jsonl";
const LINES_BYTES_MAX: usize = 1 << 30;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub run: RunId,
    pub fate: Fate,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub titles: Vec<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// The ids of the items that each `unseen` input showed.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub items: BTreeMap<Name, Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Published,
    /// Some steps are out. Offering its items again would send those twice.
    PartlyPublished,
    /// It may still be published.
    Holding,
    Skipped,
    /// It failed, was refused or expired, with nothing out.
    Dropped,
}

pub struct Past<'a> {
    disk: &'a dyn Disk,
    folder: PathBuf,
    now: DateTime<Utc>,
}

impl<'a> Past<'a> {
    pub fn of(disk: &'a dyn Disk, runs: &Path, job: &Name, now: DateTime<Utc>) -> Self {
        Self { disk, folder: runs.join(&**job), now }
    }

    /// The newest published runs of slots before this one, newest first.
    pub fn published_before(&self, slot: Slot, count: usize) -> Result<Vec<Summary>, Problem> {
        let mut found = BTreeMap::new();
        for run in self.runs()?.into_iter().rev().filter(|run| run.slot < slot) {
            if found.len() == count {
                break;
            }
            if let Some(summary) = self.summary(run)?.filter(|summary| summary.fate == Fate::Published) {
                found.entry(run.slot).or_insert(summary);
            }
        }
        if found.len() < count {
            let pruned = self.lines::<Summary>(PRUNED_FILE)?.into_iter();
            let published = pruned.filter(|old| old.fate == Fate::Published && old.run.slot < slot);
            found.extend(published.map(|old| (old.run.slot, old)));
        }
        Ok(found.into_values().rev().take(count).collect())
    }

    /// Every run that has published its items or is holding them. The caller holds the job's lock.
    pub fn claims(&self) -> Result<Vec<Summary>, Problem> {
        let mut all: Vec<Summary> = self.lines(CACHE_FILE)?;
        let cached: BTreeSet<_> = all.iter().map(|summary| summary.run).collect();
        let mut fresh = Vec::new();
        for run in self.runs()?.into_iter().filter(|run| !cached.contains(run)) {
            fresh.extend(self.summary(run)?);
        }
        let lasting = fresh.iter().filter(|summary| matches!(summary.fate, Fate::Published | Fate::Skipped));
        // Without it, the next run is only slower.
        let _ = self.append(CACHE_FILE, lasting);
        all.extend(fresh);
        all.extend(self.lines(PRUNED_FILE)?);
        all.retain(|summary| !matches!(summary.fate, Fate::Skipped | Fate::Dropped));
        Ok(all)
    }

    /// The slots that have had a run, whose folder is gone.
    pub fn pruned_slots(&self) -> Result<BTreeSet<Slot>, Problem> {
        #[derive(Deserialize)]
        struct Pruned {
            run: RunId,
        }
        Ok(self.lines(PRUNED_FILE)?.iter().map(|Pruned { run }| run.slot).collect())
    }

    /// Makes the record of runs durable, before their folders go. The caller holds the job's lock.
    pub fn note_pruned(&self, summaries: &[Summary]) -> Result<(), Problem> {
        self.append(PRUNED_FILE, summaries)?;
        let path = self.folder.join(PRUNED_FILE);
        let synced = self.disk.sync(&path).and_then(|()| self.disk.sync(&self.folder));
        synced
            .and_then(|()| self.disk.remove(&self.folder.join(CACHE_FILE)))
            .map_err(|e| unavailable(&path, &e))
    }

    /// `None` for a folder with no plan that can be read. The executor refuses those.
    pub fn summary(&self, run: RunId) -> Result<Option<Summary>, Problem> {
        let folder = self.folder.join(run.to_string());
        let plan = read_report(self.disk, &folder, PLAN_FILE)?.and_then(|bytes| Plan::read(&bytes).ok());
        let Some(plan) = plan else { return Ok(None) };
        let fate = self.fate(&plan, &folder)?;
        let mut summary =
            Summary { run, fate, titles: Vec::new(), reason: String::new(), items: BTreeMap::new() };
        if !matches!(fate, Fate::Skipped | Fate::Dropped) {
            summary.titles =
                plan.decision.content.into_values().filter_map(|content| content.title).collect();
            summary.reason = plan.decision.reason;
            let shown = plan.inputs.into_iter().filter(|input| !input.item_ids.is_empty());
            summary.items = shown.map(|input| (input.name, input.item_ids)).collect();
        }
        Ok(Some(summary))
    }

    fn fate(&self, plan: &Plan, folder: &Path) -> Result<Fate, Problem> {
        if plan.decision.action == Action::Skip {
            return Ok(Fate::Skipped);
        }
        let exists = |path: &Path| self.disk.exists(path).map_err(|error| unavailable(path, &error));
        let result = stored_result(self.disk, folder)?;
        let has_step =
            |status| result.iter().flat_map(|result| &result.steps).any(|step| step.status == status);
        let code = result.as_ref().and_then(|result| Some(result.error.as_ref()?.code));
        let is_over = code.is_some_and(Code::ends_a_run) || self.now >= plan.expires_at;
        let repair = plan.run.next().map(|next| folder.with_file_name(next.to_string()));
        Ok(match result.as_ref().map(|result| result.status) {
            Some(Status::Published) => Fate::Published,
            Some(Status::Skipped) => Fate::Skipped,
            _ if has_step(StepStatus::Published) => Fate::PartlyPublished,
            _ if repair.map_or(Ok(false), |repair| exists(&repair))? => Fate::Dropped,
            _ if has_step(StepStatus::InDoubt) => Fate::Holding,
            // Its executor was killed while it was sending.
            None if exists(&folder.join(JOURNAL_FILE))? => Fate::Holding,
            _ if is_over => Fate::Dropped,
            _ => Fate::Holding,
        })
    }

    fn runs(&self) -> Result<Vec<RunId>, Problem> {
        match run_ids(self.disk, &self.folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            listed => listed.map_err(|error| unavailable(&self.folder, &error)),
        }
    }

    fn bytes(&self, file: &str) -> Result<Vec<u8>, Problem> {
        let path = self.folder.join(file);
        let bytes = self.disk.read_if_present(&path, LINES_BYTES_MAX);
        Ok(bytes.map_err(|error| unavailable(&path, &error))?.unwrap_or_default())
    }

    /// A torn line is passed over: its folder was not yet removed.
    fn lines<T: DeserializeOwned>(&self, file: &str) -> Result<Vec<T>, Problem> {
        let bytes = self.bytes(file)?;
        Ok(bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect())
    }

    fn append<'s>(
        &self,
        file: &str,
        summaries: impl IntoIterator<Item = &'s Summary>,
    ) -> Result<(), Problem> {
        let (path, lines) =
            (self.folder.join(file), summaries.into_iter().map(json::line).collect::<String>());
        if lines.is_empty() {
            return Ok(());
        }
        let whole = self.bytes(file)?.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        self.disk.append_at(&path, whole, lines.as_bytes()).map_err(|error| unavailable(&path, &error))
    }
}

/// A run's `publish-result.json`. A torn one counts as none.
pub fn stored_result(disk: &dyn Disk, folder: &Path) -> Result<Option<RunResult>, Problem> {
    Ok(read_report(disk, folder, RESULT_FILE)?.and_then(|bytes| json::read(&bytes).ok()))
}
