//! Pauses. They are kept with the runs, which is the one place that both binaries can read.

use std::path::PathBuf;

use chrono::{DateTime, Utc};
use handoff_home::RunsFolder;
use handoff_schemas::{Code, Name, Problem, job::Job, text};
use handoff_sys::disk::Disk;
use serde::{Deserialize, Serialize};

use crate::{state, unavailable};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Pause {
    /// `None` when the whole home is paused.
    pub job: Option<Name>,
    pub reason: String,
    pub by: String,
    pub at: DateTime<Utc>,
}

impl Pause {
    /// The pause that holds a job back: its own, or else the home's.
    pub fn on(disk: &dyn Disk, runs: &RunsFolder, job: &Name) -> Result<Option<Self>, Problem> {
        Self::read(disk, runs, Some(job))?.map_or_else(|| Self::read(disk, runs, None), |own| Ok(Some(own)))
    }

    pub fn read(disk: &dyn Disk, runs: &RunsFolder, job: Option<&Name>) -> Result<Option<Self>, Problem> {
        let path = path(runs, job);
        if !disk.exists(&path).map_err(|error| unavailable(&path, &error))? {
            return Ok(None);
        }
        // One that cannot be read still says stop.
        let pause: Self = state::load(disk, &path).ok().flatten().unwrap_or_default();
        Ok(Some(Self { job: job.cloned(), ..pause }))
    }

    /// The same for a job that may have been renamed during its pause.
    pub fn on_job(disk: &dyn Disk, runs: &RunsFolder, job: &Job) -> Result<Option<Self>, Problem> {
        let of_old_name = job.formerly.iter().find_map(|name| Self::read(disk, runs, Some(name)).transpose());
        of_old_name.transpose()?.map_or_else(|| Self::on(disk, runs, &job.name), |pause| Ok(Some(pause)))
    }

    pub fn require_none(disk: &dyn Disk, runs: &RunsFolder, job: &Job) -> Result<(), Problem> {
        Self::on_job(disk, runs, job)?.map_or(Ok(()), |pause| Err(pause.problem()))
    }

    pub fn begin(&self, disk: &dyn Disk, runs: &RunsFolder) -> Result<(), Problem> {
        state::save(disk, &path(runs, self.job.as_ref()), self)
    }

    pub fn end(&self, disk: &dyn Disk, runs: &RunsFolder) -> Result<(), Problem> {
        let path = path(runs, self.job.as_ref());
        disk.remove(&path).and_then(|()| disk.sync(runs)).map_err(|error| unavailable(&path, &error))
    }

    pub fn problem(&self) -> Problem {
        let (what, argument) = match &self.job {
            Some(job) => (format!("`{job}`"), format!(" {job}")),
            None => ("every job".into(), String::new()),
        };
        let reason = text::shorten(&self.reason, 500);
        let message = format!("{what} was paused by {} at {}: {reason:?}", self.by, text::time(self.at));
        Problem::new(Code::Paused, message, format!("to go on, run `executor unpause{argument}`"))
    }
}

fn path(runs: &RunsFolder, job: Option<&Name>) -> PathBuf {
    runs.pause_file(job)
}
