//! All that a sender can reach outside itself, as a trait, so that a simulation can stand in for it.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use chrono::{DateTime, Utc};
use handoff_destinations::PreparedSend;
use handoff_home::{Home, LedgerFolder, RunsFolder, Source};
use handoff_ledger::{Database, Ledger};
use handoff_protocol::{Delivery, SendPreview};
use handoff_schemas::{
    Code, Digest, Name, Problem, Slot,
    check::Faults,
    job::{Argv, Destination, Job, Shared},
    plan::Plan,
};
use handoff_status::{JobWorld, Stamp, World};
use handoff_sys::disk::{Disk, RealDisk};

const CONDITION_TIMEOUT: Duration = Duration::from_secs(120);

pub trait SendingWorld: World {
    /// Lets this much real time pass, whatever the clock says.
    fn wait(&self, time: Duration);
    fn prepare<'a>(
        &'a self,
        job: &'a Job,
        to: &'a Destination,
        delivery: Delivery,
    ) -> Box<dyn PreparedSend + 'a>;
    /// The process id of a command that an earlier executor started, while it runs.
    fn running_command(&self, trace: &Path) -> Option<u32>;
    /// Runs a step's `when`. The error says why it does not hold.
    fn condition(&self, job: &Job, argv: &Argv, delivery: &Delivery) -> Result<(), String>;
    /// Reads an input again. A world without inputs can pin none.
    fn input(&self, _job: &Job, name: &Name, _slot: Slot, _since: Option<Slot>) -> Result<String, Problem> {
        Err(Problem::new(Code::InputFailed, format!("there is no input `{name}` here"), "remove its `pin`"))
    }
}

/// It keeps its connection to the ledger's database, so one serves a whole command.
pub struct RealWorld<'a> {
    pub home: &'a Home,
    database: Option<Database<'a>>,
}

impl<'a> RealWorld<'a> {
    pub fn new(home: &'a Home) -> Self {
        Self { home, database: Database::of(home) }
    }
}

impl World for RealWorld<'_> {
    fn disk(&self) -> &dyn Disk {
        &RealDisk
    }

    fn path(&self, path: &Path) -> PathBuf {
        self.home.path(path)
    }

    fn runs(&self) -> RunsFolder {
        self.home.runs().clone()
    }

    fn ledger(&self, job: &Name) -> Ledger<'_> {
        match &self.database {
            Some(database) => database.ledger(job),
            None => Ledger::new(&RealDisk, self.home.paths().ledger(), job),
        }
    }

    fn ledger_folder(&self) -> LedgerFolder {
        self.home.paths().ledger().clone()
    }

    fn stamp(&self, path: &Path) -> Option<Stamp> {
        Stamp::of(path)
    }

    fn job(&self, name: &Name) -> Result<Job, Problem> {
        self.home.job(name)
    }

    fn now(&self) -> DateTime<Utc> {
        self.home.now()
    }

    fn preview<'a>(
        &'a self,
        job: &'a Job,
        to: &'a Destination,
        delivery: Delivery,
    ) -> Box<dyn SendPreview + 'a> {
        self.prepare(job, to, delivery)
    }

    fn operator_check(
        &self,
        job: &Job,
        plan: &Plan,
        name: &Name,
        body: &str,
    ) -> Result<Result<(), Faults>, Problem> {
        let title = plan.decision.content.get(name).and_then(|content| content.title.as_deref());
        self.home.operator_check(job, plan.run.slot, name, title, body)
    }
}

impl JobWorld for RealWorld<'_> {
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
}

impl SendingWorld for RealWorld<'_> {
    fn wait(&self, time: Duration) {
        std::thread::sleep(time);
    }

    fn prepare<'a>(
        &'a self,
        job: &'a Job,
        to: &'a Destination,
        delivery: Delivery,
    ) -> Box<dyn PreparedSend + 'a> {
        handoff_destinations::prepare(self.home, job, to, delivery)
    }

    fn running_command(&self, trace: &Path) -> Option<u32> {
        handoff_sys::process::is_running(trace)
    }

    fn condition(&self, job: &Job, argv: &Argv, delivery: &Delivery) -> Result<(), String> {
        let mut command = self.home.command(job, delivery.run.slot, &delivery.filled(argv));
        command.envs(delivery.variables());
        match handoff_sys::process::run(command, &[], CONDITION_TIMEOUT) {
            Ok(output) if output.succeeded() => Ok(()),
            Ok(output) => Err(self.home.describe(argv.program(), &output)),
            Err(error) => Err(format!("`{}` did not start: {error}", argv.program())),
        }
    }

    fn input(&self, job: &Job, name: &Name, slot: Slot, since: Option<Slot>) -> Result<String, Problem> {
        Source { home: self.home, job, input: &job.inputs[name], slot, since }.text().map(|(text, _)| text)
    }
}
