//! The end of a seed's story: faults stop, and the slot must reach exactly one effect a step.

use std::{path::Path, time::Duration};

use handoff_schemas::{Code, Status, result::Line};

use super::{
    Case, Promise,
    machine::{HOME_RUNS, Machine, folder},
    process::Process,
};
use crate::classes::LANDS;

/// Longer than a `Retry-After`, even as a clock that was set back sees it.
const HOLD_OFF_MAX: Duration = Duration::from_hours(4);

impl Machine {
    pub fn calm(&self) {
        self.log("faults stop");
        self.run_every_folder();
        self.finish_by_hand();
        self.clock.pass(LANDS);
        self.check_no_duplicate();
    }

    fn run_every_folder(&self) {
        let was_in_doubt = self.ledger_state().first_doubt().is_some();
        let mut folders = self.folders();
        self.dice.shuffle(&mut folders);
        let mut is_published = false;
        for folder in &folders {
            is_published |= self.run_calmly(folder).status == Status::Published;
        }
        if was_in_doubt && is_published {
            self.count(Case::FinishedUnaided);
        }
    }

    fn finish_by_hand(&self) {
        let run = self.next_repair();
        Process::start(self).plan(HOME_RUNS, run, &self.repaired_bodies());
        while let Some(step) = self.ledger_state().first_doubt().filter(|_| self.broken.borrow().is_empty()) {
            Process::start(self).resolve(&folder(HOME_RUNS, run), step);
            if self.ledger_state().step(step).is_in_doubt() {
                self.break_promise(Promise::Finishes, format_args!("{step} cannot be resolved"));
            }
        }
        let run = self.next_repair();
        Process::start(self).plan(HOME_RUNS, run, &self.repaired_bodies());
        let line = self.run_calmly(&folder(HOME_RUNS, run));
        if line.status != Status::Published {
            self.break_promise(Promise::Finishes, format_args!("the last repair ended as {line:?}"));
        }
        // A repair that had nothing left to send is now refused, which tempts it to write a worse result.
        self.run_under_edited_job(&folder(HOME_RUNS, run));
    }

    fn run_calmly(&self, folder: &Path) -> Line {
        let run = || Process::start(self).run(folder).expect("nothing dies once faults have stopped");
        let mut line = run();
        if line.error.as_ref().is_some_and(|error| error.code == Code::RateLimited) {
            self.clock.pass(HOLD_OFF_MAX);
            line = run();
        }
        self.check_calm_ending(folder, &line);
        line
    }
}
