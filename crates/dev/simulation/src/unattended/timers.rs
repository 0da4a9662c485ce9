//! The two timers. The executor ticks only when the real `due` says so.

use handoff_monitor::{due, tick};
use handoff_scheduler::TickReporter;
use handoff_schemas::result::Line;
use handoff_status::monitored_jobs;

use super::{
    Case,
    machine::{Machine, Outage},
    process::{Process, Role, Site},
};

impl Machine {
    pub fn fire_planner_timer(&self) {
        if self.is_out(Outage::PlannerTimer) {
            return self.count(Case::PlannerStopped);
        }
        if let Err(problem) = Process::start(self, Role::Planner).plan_what_is_owed() {
            self.log(format_args!("the planner stops: {problem}"));
        }
    }

    /// Returns whether there was a tick.
    pub fn fire_executor_timer(&self, site: Site) -> bool {
        if site == Site::Home && self.is_out(Outage::ExecutorTimer) {
            self.count(Case::ExecutorStopped);
            return false;
        }
        let start = || {
            let mut process = Process::start(self, Role::Tick);
            process.site = site;
            process
        };
        let supervisor = start();
        let jobs = monitored_jobs(&supervisor);
        let Some(job) = jobs.iter().find(|job| due(&supervisor, job).is_some() && supervisor.is_alive())
        else {
            self.count(Case::TickNotDue);
            return false;
        };

        let rival = || if self.dice.one_in(3) { self.fire_planner_timer() } else { self.act_as_a_person() };
        let mut worker = start();
        if self.dice.fault_one_in(8) {
            worker.interrupt_with(&rival);
        }
        self.meet(Case::Tick, format_args!("on {site:?}"));
        if self.is_out(Outage::FullDisk) {
            self.count(Case::TickOnFullDisk);
        }
        let hidden_changes = self.hidden_changes();
        let print = |line: &Line| self.log_line(&worker, line);
        let ticked = tick(&worker, job, &TickReporter::new(&print));
        if let Some(problem) = ticked.as_ref().err().filter(|_| worker.is_alive()) {
            self.log(format_args!("  the tick stops: {problem}"));
        }
        self.note_tick(&worker, ticked.is_ok(), hidden_changes);
        true
    }

    pub fn log_line(&self, process: &Process<'_>, line: &Line) {
        if process.is_alive() {
            let error = line
                .error
                .as_ref()
                .map(|error| format!("{}: {}", error.code, error.message.replace('\n', "")));
            self.log(format_args!("  {:?} {} {}", line.run, line.status, error.unwrap_or_default()));
        }
    }
}
