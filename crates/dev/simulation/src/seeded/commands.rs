//! What timers and an honest operator do, each as a process that may not live to the end.

use std::path::Path;

use handoff_execution::{LeasePolicy, Resolution};
use handoff_schemas::{Code, Digest, RunId, Status, result::Line};

use super::{
    Case,
    machine::{HOME_RUNS, Machine},
    planner::{body, first_run},
    process::Process,
};
use crate::classes::LANDS;

impl Process<'_> {
    /// `executor run`. `None` if the process died before it could answer.
    pub fn run(mut self, folder: &Path) -> Option<Line> {
        let machine = self.machine;
        machine.log(format_args!("run {}", folder.display()));
        self.folder = Some(folder.to_owned());
        let line = self.answer(handoff_execution::run(&self, folder))?;
        machine.check_line(folder, &line);
        Some(line)
    }

    pub fn adopt(self, folder: &Path) {
        self.machine.log(format_args!("adopt {}", folder.display()));
        self.answer(handoff_execution::adopt(&self, folder));
    }

    /// Gives any request time to land, looks at the receiver, and tells `executor resolve` the truth.
    pub fn resolve(self, folder: &Path, step: &str) {
        let machine = self.machine;
        machine.clock.pass(LANDS);
        let (resolution, case) = if machine.receiver().effects_of(step).is_empty() {
            (Resolution::NotDone, Case::ResolvedNotDone)
        } else {
            (Resolution::Done { url: None }, Case::ResolvedDone)
        };
        machine.log(format_args!("resolve {} {step} {resolution:?}", folder.display()));
        machine.count(case);
        self.answer(handoff_execution::resolve(&self, folder, step, resolution, LeasePolicy::Wait));
    }

    pub fn plan(self, root: &str, run: RunId, bodies: &[String]) {
        let machine = self.machine;
        machine.log(format_args!("plan {run} in {root}: {bodies:?}"));
        match machine.seal(&self, root.as_ref(), run, bodies) {
            Err(_) if !self.is_alive() => machine.count(Case::CrashWhileSealing),
            Err(problem) => machine.log(format_args!("  {problem}")),
            Ok(()) => {}
        }
        machine.check_folders_are_whole();
    }

    fn answer(&self, line: Line) -> Option<Line> {
        self.is_alive().then_some(())?;
        let error = line.error.as_ref();
        self.machine.log(format_args!("  {} {:?}", line.status, error.map(|error| &error.message)));
        if line.status == Status::Refused && error.is_some_and(|error| error.code == Code::LedgerBehind) {
            self.machine.count(Case::LedgerBehind);
        }
        Some(line)
    }
}

impl Machine {
    pub fn new_bodies(&self) -> Vec<String> {
        self.edition.update(|edition| edition + 1);
        vec![body(self.edition.get()); self.steps.len()]
    }

    /// New bodies, but for the steps that the ledger calls done.
    pub fn repaired_bodies(&self) -> Vec<String> {
        let state = self.ledger_state();
        let kept = |step: &str| {
            let intent = state.step(step).intent.as_ref().filter(|_| state.step(step).is_done())?;
            (1..=self.edition.get()).map(body).find(|body| Digest::of(body) == intent.sent)
        };
        self.steps.iter().zip(self.new_bodies()).map(|(step, new)| kept(&step.name).unwrap_or(new)).collect()
    }

    /// The name that follows the newest run in the home or the ledger.
    pub fn next_repair(&self) -> RunId {
        let holder = self.ledger_state().holder().map(|holder| holder.run);
        let newest = self.runs_in(HOME_RUNS).pop().max(holder).unwrap_or(first_run());
        newest.next().expect("far fewer repairs than the limit")
    }
}
