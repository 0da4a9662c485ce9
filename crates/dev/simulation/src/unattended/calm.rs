//! The end of a seed's story: faults stop, a person answers what is asked, and the job must come back.

use handoff_schemas::RunId;
use handoff_status::JobState;
use handoff_status::{RunState, list};

use super::{
    Case, Promise,
    job_file::{JOB, name},
    machine::Machine,
    process::{Process, Role},
};
use crate::classes::LANDS;

/// One for what was deferred, one for the doubts that this leaves, one to succeed, and one that was sent early.
const SLOTS_MAX: u32 = 4;

impl Machine {
    pub fn calm(&self) {
        if self.broken.borrow().is_empty() {
            self.log("faults stop");
            self.dice.is_stormy.set(false);
            self.fix(1);
            let latest = self.note_time();
            self.clock.jump_forward((latest - self.clock.now()).to_std().unwrap_or_default());
            self.recover();
        }
        self.clock.pass(LANDS);
        self.check_effects();
        self.check_holds();
        self.tally.borrow_mut().add(Case::Effect, self.receiver().effects().len() as u64);
    }

    fn recover(&self) {
        for _ in 0..SLOTS_MAX {
            self.answer_what_is_asked();
            self.pass_to_next_slot();
            self.fire_planner_timer();
            if self.settings().needs_review {
                self.runs().into_iter().for_each(|run| self.give_verdict(run, Case::Approved));
            }
            self.tick_until_quiet();
            let status = self.status();
            if status.state == JobState::Ok {
                self.check_status_is_not_silent(&status);
                self.check_notices_are_not_silent();
                self.check_recovery_is_told();
                return self.check_one_state(&status);
            }
        }
        self.break_promise(Promise::Recovers, format_args!("status is still {}", self.status().state));
    }

    /// Only the doubts that `list --problems` leaves to a person. The others must settle themselves.
    fn answer_what_is_asked(&self) {
        self.adopt_what_was_lost();
        if self.slots_in_ledger().into_iter().all(|slot| self.records(slot).doubt().is_none()) {
            return;
        }
        let reader = Process::start(self, Role::Reader);
        let problems: Vec<_> = list(&reader, Some(&name(JOB)), true).into_iter().flatten().collect();
        for listed in problems.iter().filter(|listed| listed.state == RunState::InDoubt) {
            self.resolve(run_of(&listed.id).slot);
        }
    }
}

/// The run in a `JOB/ID`.
pub fn run_of(label: &str) -> RunId {
    label.rsplit('/').next().and_then(|id| id.parse().ok()).expect("a run's label")
}
