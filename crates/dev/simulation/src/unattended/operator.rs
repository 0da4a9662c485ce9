//! What an honest person does, each time as a process that may not live to the end.

use std::time::Duration;

use chrono::{DurationRound, TimeDelta};
use handoff_execution::{LeasePolicy, Resolution};
use handoff_home::RunsFolder;
use handoff_schemas::{Digest, Problem, RunId, Slot, result::Line};
use handoff_store::{Pause, SEAL_FILE};
use handoff_sys::disk::Disk;

use super::{
    Case,
    job_file::{JOB, name},
    machine::{Machine, RUNS, folder},
    process::{Process, Role},
};
use crate::classes::LANDS;

impl Machine {
    pub fn act_as_a_person(&self) {
        let runs = self.runs();
        let recent = &runs[runs.len().saturating_sub(3)..];
        let Some(run) = self.dice.pick(recent) else { return };
        let newest_of_slot = recent.iter().copied().rfind(|other| other.slot == run.slot).unwrap_or(run);
        match self.dice.roll(..12) {
            0..=2 => self.resolve_a_doubt(),
            3..=4 => self.run_by_hand(run),
            5..=6 => self.repair(newest_of_slot),
            7 => self.give_verdict(run, Case::Rejected),
            8 => self.prune(),
            9 => self.plan_ahead(),
            _ => self.adopt_what_was_lost(),
        }
    }

    fn person(&self) -> Process<'_> {
        Process::start(self, Role::Person)
    }

    fn log_failure(&self, done: Result<(), Problem>) {
        if let Err(problem) = done {
            self.log(format_args!("  it stops: {problem}"));
        }
    }

    fn run_by_hand(&self, run: RunId) {
        self.meet(Case::ManualRun, run);
        let person = self.person();
        let folder = folder(run);
        let heartbeat = handoff_monitor::ManualRun::watch(&person, &folder);
        let line = handoff_execution::run(&person, &folder);
        heartbeat.ping_if_changed(&line);
        self.log_line(&person, &line);
    }

    fn repair(&self, run: RunId) {
        self.log_failure(self.person().repair(run, !self.dice.one_in(4)));
    }

    /// For one of the next slots, or for a year that was mistyped.
    fn plan_ahead(&self) {
        let hours = self.dice.pick(&[1, 2, 3, 365 * 24]).unwrap_or(1);
        let hour = self.clock.now().duration_trunc(TimeDelta::hours(1)).expect("a time in range");
        self.log_failure(self.person().plan_by_hand(Slot::at(hour + TimeDelta::hours(hours))));
    }

    fn prune(&self) {
        let age = Duration::from_mins(self.dice.pick(&[1, 90]).unwrap_or_default());
        self.log(format_args!("prune what is older than {age:?}"));
        self.note_folders();
        let report = |line: &Line| self.meet(Case::RunPruned, format_args!("{:?}", line.run));
        let pruned =
            handoff_monitor::prune(&self.person(), &name(JOB), self.clock.now() - age, false, &report);
        self.log_failure(pruned.map(drop));
    }

    /// `verdict` is `Approved` or `Rejected`.
    pub fn give_verdict(&self, run: RunId, verdict: Case) {
        let word = if verdict == Case::Approved { "approve" } else { "reject" };
        let approvals = folder(run).join("approvals");
        let file = approvals.join(format!("{word}.json"));
        if self.volume.stamp(&file).is_some() {
            return;
        }
        self.meet(verdict, run);
        let seal = Digest::of(self.volume.bytes(&folder(run).join(SEAL_FILE)));
        let at = handoff_schemas::json::line(&self.clock.now());
        let statement = format!(
            r#"{{"verdict":"{word}","job":"{JOB}","run":"{run}","seal":"{seal}","by":"ann","at":{}}}"#,
            at.trim_end()
        );
        (self.volume.create_folders(&approvals))
            .and_then(|()| self.volume.create(&file, format!("{statement}\n").as_bytes()))
            .and_then(|()| self.volume.sync(&file))
            .and_then(|()| self.volume.sync_ancestors(&file))
            .expect("the run has its folder");
        self.note_release(run.slot);
    }

    fn resolve_a_doubt(&self) {
        let mut doubts = self.slots_in_ledger();
        doubts.retain(|slot| self.records(*slot).doubt().is_some());
        if let Some(slot) = self.dice.pick(&doubts) {
            self.resolve(slot);
        }
    }

    /// Gives any request time to land, looks at the receiver, and tells `executor resolve` the truth.
    pub fn resolve(&self, slot: Slot) {
        let records = self.records(slot);
        let Some((step, doubt)) = records.doubt() else { return };
        self.clock.pass(LANDS);
        let is_done =
            self.receiver().effects().iter().any(|effect| effect.slot == slot && effect.step == step);
        let answer = if is_done { Resolution::Done { url: None } } else { Resolution::NotDone };
        self.meet(Case::Resolved, format_args!("{} {step} {answer:?}", doubt.by.run));
        self.note_release(slot);

        let person = self.person();
        let run = doubt.by.run;
        let line = match handoff_execution::resolve_lost(
            &person,
            &name(JOB),
            run,
            step,
            answer.clone(),
            LeasePolicy::Wait,
        ) {
            Ok(None) => handoff_execution::resolve(&person, &folder(run), step, answer, LeasePolicy::Wait),
            Ok(Some(line)) => {
                self.note_hidden_change();
                line
            }
            Err(problem) => Line::stopped(None, problem),
        };
        self.log_line(&person, &line);
    }

    pub fn adopt_what_was_lost(&self) {
        for run in self.runs().into_iter().rev().filter(|run| self.is_ahead_of_ledger(*run)) {
            self.meet(Case::Adopted, run);
            self.note_hidden_change();
            let person = self.person();
            self.log_line(&person, &handoff_execution::adopt(&person, &folder(run)));
        }
    }

    pub fn set_pause(&self, is_paused: bool) {
        let pause = Pause { job: Some(name(JOB)), at: self.clock.now(), ..Pause::default() };
        if is_paused {
            self.meet(Case::Paused, "");
            pause.begin(&self.volume, &RunsFolder::new(RUNS)).expect("the volume itself never fails");
        } else if self.is_paused() {
            self.log("the pause ends");
            pause.end(&self.volume, &RunsFolder::new(RUNS)).expect("the volume itself never fails");
            self.note_restart();
        }
    }

    pub fn is_paused(&self) -> bool {
        self.volume.stamp(format!("{RUNS}/.paused-{JOB}").as_ref()).is_some()
    }
}
