//! The home's job files, which a job's health depends on.

use chrono::{DateTime, Utc};
use handoff_schemas::{
    Digest, Problem,
    job::{Job, Shared},
};

use crate::World;

/// A [`World`] that can also list the job files, and tell a broken one from a missing one.
pub trait JobWorld: World {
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
}
