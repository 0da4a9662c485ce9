//! All that a reader can reach outside itself, as a trait, so that a simulation can stand in for it.

use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};
use handoff_home::{LedgerFolder, RunsFolder};
use handoff_ledger::Ledger;
use handoff_protocol::{Delivery, SendPreview};
use handoff_schemas::{
    Name, Problem,
    check::Faults,
    job::{Destination, Job},
    plan::Plan,
};
use handoff_sys::disk::Disk;

use crate::Stamp;

pub trait World {
    fn disk(&self) -> &dyn Disk;
    /// A path from a job, which starts at the home.
    fn path(&self, path: &Path) -> PathBuf;
    fn runs(&self) -> RunsFolder;
    fn ledger(&self, job: &Name) -> Ledger<'_>;
    /// Where this host keeps its own state for each job, wherever the ledger's records are.
    fn ledger_folder(&self) -> LedgerFolder;
    /// `None` if it cannot be told, which counts as a change.
    fn stamp(&self, path: &Path) -> Option<Stamp>;
    /// The current job file, from the executor's own home.
    fn job(&self, name: &Name) -> Result<Job, Problem>;
    fn now(&self) -> DateTime<Utc>;

    /// What would be sent. It reads no secret and has no effect.
    fn preview<'a>(
        &'a self,
        job: &'a Job,
        to: &'a Destination,
        delivery: Delivery,
    ) -> Box<dyn SendPreview + 'a>;

    /// Runs an artifact's `check`. The outer error is a check that could not be run to a result.
    fn operator_check(
        &self,
        job: &Job,
        plan: &Plan,
        name: &Name,
        body: &str,
    ) -> Result<Result<(), Faults>, Problem>;
}
