//! What watching a job needs besides a `World`, as a trait, so that a simulation can stand in for it.

use std::{env, path::PathBuf};

use chrono::{DateTime, Utc};
use handoff_destinations::{Delivery, PreparedSend};
use handoff_execution::RealWorld;
use handoff_execution::SendingWorld;
use handoff_schemas::{
    Digest, Problem,
    job::{Destination, Job, Shared},
    result::Line,
};

use crate::heartbeat::{self, Beat};

pub trait Host: SendingWorld {
    fn shared(&self) -> &Shared;
    /// `handoff.toml`, byte for byte.
    fn shared_source(&self) -> &[u8];
    /// The names of the job files. Some may not be valid names.
    fn job_files(&self) -> Vec<String>;
    fn has_job_file(&self, name: &str) -> bool;
    fn read_job(&self, name: &str) -> Result<Job, Problem>;
    /// Changes whenever the job's file or `handoff.toml` does.
    fn job_hash(&self, name: &str) -> Digest;
    fn job_edited_at(&self, name: &str) -> Option<DateTime<Utc>>;

    /// A notice about a job that cannot be read has no `job`.
    fn wrap_notice<'a>(
        &'a self,
        job: Option<&'a Job>,
        to: &'a Destination,
        notice: Delivery,
    ) -> Box<dyn PreparedSend + 'a>;
    /// The error says why the job's heartbeat did not hear it.
    fn ping(&self, job: &Job, beat: Beat, line: &Line) -> Result<(), String>;
    /// A place for a few bytes, when the ledger's folder cannot be written.
    fn spare_folder(&self) -> Option<PathBuf>;
}

impl Host for RealWorld<'_> {
    fn shared(&self) -> &Shared {
        self.home.shared()
    }

    fn shared_source(&self) -> &[u8] {
        self.home.shared_source()
    }

    fn job_files(&self) -> Vec<String> {
        self.home.job_names()
    }

    fn has_job_file(&self, name: &str) -> bool {
        self.home.job_path(name).symlink_metadata().is_ok()
    }

    fn read_job(&self, name: &str) -> Result<Job, Problem> {
        self.home.job(name)
    }

    fn job_hash(&self, name: &str) -> Digest {
        self.home.hash_of_job(name)
    }

    fn job_edited_at(&self, name: &str) -> Option<DateTime<Utc>> {
        self.home.job_path(name).metadata().and_then(|file| file.modified()).ok().map(Into::into)
    }

    fn wrap_notice<'a>(
        &'a self,
        job: Option<&'a Job>,
        to: &'a Destination,
        notice: Delivery,
    ) -> Box<dyn PreparedSend + 'a> {
        handoff_destinations::prepare(self.home, job, to, notice)
    }

    fn ping(&self, job: &Job, beat: Beat, line: &Line) -> Result<(), String> {
        heartbeat::send(self.home, job, beat, line).map_err(|cause| self.home.secrets.redact(&cause))
    }

    fn spare_folder(&self) -> Option<PathBuf> {
        Some(env::temp_dir())
    }
}
