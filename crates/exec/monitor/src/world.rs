//! What monitoring a job needs besides a [`SendingWorld`], as a trait, so that a simulation can stand in for it.

use std::{env, path::PathBuf};

use handoff_destinations::{Delivery, PreparedSend};
use handoff_execution::{RealWorld, SendingWorld};
use handoff_schemas::{
    job::{Destination, Job},
    result::Line,
};
use handoff_status::JobWorld;

use crate::heartbeat::{self, Ping};

pub trait MonitorWorld: SendingWorld + JobWorld {
    /// A notification about a job that cannot be read has no `job`.
    fn prepare_notification<'a>(
        &'a self,
        job: Option<&'a Job>,
        to: &'a Destination,
        notification: Delivery,
    ) -> Box<dyn PreparedSend + 'a>;
    /// The error says why the ping was not accepted.
    fn ping(&self, job: &Job, kind: Ping, line: &Line) -> Result<(), String>;
    /// A place for a few bytes, when the ledger's folder cannot be written.
    fn spare_folder(&self) -> Option<PathBuf>;
}

impl MonitorWorld for RealWorld<'_> {
    fn prepare_notification<'a>(
        &'a self,
        job: Option<&'a Job>,
        to: &'a Destination,
        notification: Delivery,
    ) -> Box<dyn PreparedSend + 'a> {
        handoff_destinations::prepare(self.home, job, to, notification)
    }

    fn ping(&self, job: &Job, kind: Ping, line: &Line) -> Result<(), String> {
        heartbeat::send_ping(self.home, job, kind, line).map_err(|cause| self.home.secrets.redact(&cause))
    }

    fn spare_folder(&self) -> Option<PathBuf> {
        Some(env::temp_dir())
    }
}
