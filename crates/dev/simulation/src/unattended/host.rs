//! The worlds that the real code is handed.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use chrono::{DateTime, Utc};
use handoff_destinations::{Delivery, PreparedSend, SendPreview};
use handoff_execution::SendingWorld;
use handoff_home::{LedgerFolder, RunsFolder};
use handoff_ledger::Ledger;
use handoff_monitor::{MonitorWorld, Ping};
use handoff_schemas::{
    Digest, Name, Problem,
    check::Faults,
    job::{Argv, Destination, Job, Shared},
    plan::Plan,
    result::Line,
};
use handoff_status::{JobWorld, Stamp, World};
use handoff_sys::disk::Disk;

use super::{
    Case, Flaw,
    database::Connection,
    job_file::{Condition, JOB},
    machine::{DATABASE, LEDGER, Outage, RUNS},
    network::{NoticePost, Post},
    process::{Process, Role, Site},
};
use crate::parts::START;

impl World for Process<'_> {
    fn disk(&self) -> &dyn Disk {
        self
    }

    fn path(&self, path: &Path) -> PathBuf {
        path.into()
    }

    fn runs(&self) -> RunsFolder {
        RunsFolder::new(RUNS)
    }

    fn ledger(&self, job: &Name) -> Ledger<'_> {
        if !self.machine.is_shared {
            return Ledger::new(self, &LedgerFolder::new(LEDGER), job);
        }
        Ledger::new(&self.machine.volume, &LedgerFolder::new(DATABASE), job)
            .with_store(|rows| Connection { process: self, rows }, self.ledger_folder().job(job))
    }

    fn ledger_folder(&self) -> LedgerFolder {
        match self.site {
            Site::Home => LedgerFolder::new(LEDGER),
            Site::OtherHost => LedgerFolder::new("/other/ledger"),
        }
    }

    fn stamp(&self, path: &Path) -> Option<Stamp> {
        self.proceed().ok()?;
        Some(self.machine.volume.stamp(path).map_or(Stamp::ABSENT, Stamp))
    }

    fn job(&self, _: &Name) -> Result<Job, Problem> {
        self.machine.job_file.borrow().read()
    }

    fn now(&self) -> DateTime<Utc> {
        if self.role == Role::Reader && self.machine.has_flaw(Flaw::ReadersClockStands) {
            return self.machine.diary.borrow().last_tick.map_or(START, |tick| tick.wall);
        }
        self.machine.clock.now()
    }

    fn preview<'a>(
        &'a self,
        job: &'a Job,
        to: &'a Destination,
        delivery: Delivery,
    ) -> Box<dyn SendPreview + 'a> {
        self.prepare(job, to, delivery)
    }

    fn operator_check(&self, _: &Job, _: &Plan, _: &Name, _: &str) -> Result<Result<(), Faults>, Problem> {
        unreachable!("the simulated job has no `check`")
    }
}

impl SendingWorld for Process<'_> {
    fn wait(&self, time: Duration) {
        if self.proceed().is_ok() {
            self.machine.clock.pass(time);
        }
    }

    fn prepare<'a>(
        &'a self,
        _: &'a Job,
        to: &'a Destination,
        delivery: Delivery,
    ) -> Box<dyn PreparedSend + 'a> {
        Box::new(Post { process: self, to, delivery })
    }

    fn running_command(&self, _: &Path) -> Option<u32> {
        None
    }

    fn condition(&self, _: &Job, _: &Argv, _: &Delivery) -> Result<(), String> {
        unreachable!("the simulated job has no `when`")
    }
}

impl JobWorld for Process<'_> {
    fn shared(&self) -> &Shared {
        &self.machine.shared_file
    }

    fn shared_source(&self) -> &[u8] {
        &[]
    }

    fn job_files(&self) -> Vec<String> {
        self.has_job_file(JOB).then(|| JOB.to_owned()).into_iter().collect()
    }

    fn has_job_file(&self, _: &str) -> bool {
        self.machine.settings().condition != Condition::Missing
    }

    fn read_job(&self, _: &str) -> Result<Job, Problem> {
        self.machine.job_file.borrow().read()
    }

    fn job_hash(&self, _: &str) -> Digest {
        self.machine.job_file.borrow().hash()
    }

    fn job_edited_at(&self, _: &str) -> Option<DateTime<Utc>> {
        Some(self.machine.diary.borrow().last_edit.unwrap_or(START))
    }
}

impl MonitorWorld for Process<'_> {
    fn prepare_notification<'a>(
        &'a self,
        _: Option<&'a Job>,
        _: &'a Destination,
        notice: Delivery,
    ) -> Box<dyn PreparedSend + 'a> {
        Box::new(NoticePost { process: self, notice })
    }

    fn ping(&self, _: &Job, kind: Ping, _: &Line) -> Result<(), String> {
        let machine = self.machine;
        self.proceed().map_err(|death| death.to_string())?;
        if self.site == Site::OtherHost || kind == Ping::Log {
            return Ok(());
        }
        if machine.is_out(Outage::Heartbeat) || machine.dice.fault_one_in(20) {
            machine.meet(Case::PingUnheard, format_args!("{kind:?}"));
            machine.note_hidden_change();
            return Err("timed out".into());
        }
        machine.log(format_args!("  ping {kind:?}"));
        if kind == Ping::Success || !machine.has_flaw(Flaw::FailurePingDropped) {
            machine.diary.borrow_mut().is_heartbeat_down = kind == Ping::Failure;
        }
        self.risk_crash(12, 4);
        Ok(())
    }

    fn spare_folder(&self) -> Option<PathBuf> {
        None
    }
}
