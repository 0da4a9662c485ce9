//! What watching a job needs besides a `World`, as a trait, so that a simulation can stand in for it.

use std::{env, path::PathBuf};

use handoff_destinations::{Delivery, PreparedSend};
use handoff_execution::RealWorld;
use handoff_execution::SendingWorld;
use handoff_schemas::{
    job::{Destination, Job},
    result::Line,
};
use handoff_status::JobFiles;

use crate::heartbeat::{self, Beat};

pub trait Host: SendingWorld + JobFiles {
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
