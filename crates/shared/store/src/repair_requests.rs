//! The rejected runs that the planner's tick is to look at: one small file for each, so that an idle tick opens no run.
//!
//! A request proves nothing. The planner reads the run's verdicts again.

use std::{collections::BTreeMap, io::ErrorKind};

use chrono::{DateTime, Utc};
use handoff_home::RunsFolder;
use handoff_schemas::{Name, Problem, RunId};
use handoff_sys::disk::Disk;
use serde::{Deserialize, Serialize};

use crate::{state, unavailable};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RepairRequest {
    pub asked_at: DateTime<Utc>,
    pub attempts: u32,
    /// When the planner should next be heard from. `None` once it has given up.
    pub due_at: Option<DateTime<Utc>>,
    /// Why the last attempt failed.
    pub problem: Option<Problem>,
}

impl RepairRequest {
    pub fn new(now: DateTime<Utc>) -> Self {
        Self { asked_at: now, attempts: 0, due_at: Some(now), problem: None }
    }

    /// A new one is due whatever the reviewer's clock said.
    pub fn is_due(&self, now: DateTime<Utc>) -> bool {
        self.due_at.is_some_and(|time| self.attempts == 0 || time <= now)
    }
}

pub struct RepairRequests<'a> {
    disk: &'a dyn Disk,
    runs: RunsFolder,
    job: &'a Name,
}

impl<'a> RepairRequests<'a> {
    pub fn of(disk: &'a dyn Disk, runs: &RunsFolder, job: &'a Name) -> Self {
        Self { disk, runs: runs.clone(), job }
    }

    pub fn all(&self) -> Result<BTreeMap<RunId, RepairRequest>, Problem> {
        let folder = self.runs.job(self.job).repair_requests();
        let names = match self.disk.list(&folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            listed => listed.map_err(|error| unavailable(&folder, &error))?,
        };
        let mut all = BTreeMap::new();
        for run in names.iter().filter_map(|(name, _)| name.parse().ok()) {
            all.extend(self.get(run)?.map(|request| (run, request)));
        }
        Ok(all)
    }

    pub fn get(&self, run: RunId) -> Result<Option<RepairRequest>, Problem> {
        state::load(self.disk, &self.path(run))
    }

    pub fn save(&self, run: RunId, request: &RepairRequest) -> Result<(), Problem> {
        state::save(self.disk, &self.path(run), request)
    }

    /// Makes a new request, and wakes the planner.
    pub fn ask(&self, run: RunId, now: DateTime<Utc>) -> Result<(), Problem> {
        self.save(run, &RepairRequest::new(now))?;
        crate::touch(self.disk, &self.runs.planner_wake_file());
        Ok(())
    }

    pub fn remove(&self, run: RunId) -> Result<(), Problem> {
        self.disk.remove(&self.path(run)).map_err(|error| unavailable(&self.path(run), &error))
    }

    fn path(&self, run: RunId) -> std::path::PathBuf {
        self.runs.job(self.job).repair_requests().join(run.to_string())
    }
}
