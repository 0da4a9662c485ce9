//! The first part of a seed's story: time passes, things go wrong, people act and the timers fire.

use std::time::Duration;

use chrono::Timelike;

use super::{
    Case, Flaw,
    machine::{Machine, Outage},
    process::Site,
};

const ROUNDS_MAX: u32 = 7;

impl Machine {
    pub fn storm(&self) {
        self.log(format_args!("{:?}, shared: {}", self.settings(), self.is_shared));
        // Whoever installs a job sees it tick once. A job that no tick has read has nobody to tell.
        self.fire_executor_timer(Site::Home);
        self.dice.is_stormy.set(true);
        self.outages.borrow_mut().extend(self.flaw.and_then(Flaw::outage_that_shows_it));
        let mut backup = self.back_up();
        self.fire_timers();
        for _ in 0..self.dice.roll(ROUNDS_MAX / 2..=ROUNDS_MAX) {
            if self.dice.one_in(3) {
                self.log("a backup is made");
                backup = self.back_up();
            }
            self.fix(3);
            if !self.dice.one_in(3) {
                self.meet_a_mishap(&backup);
            }
            if self.dice.one_in(2) {
                self.act_as_a_person();
            }
            self.review();
            self.pass_some_time();
            self.fire_timers();
            self.check_effects();
            if self.dice.one_in(4) {
                self.quietly(|| self.audit());
            } else if self.is_out(Outage::ExecutorTimer) {
                self.quietly(|| self.check_status_is_not_silent(&self.status()));
            }
            if !self.broken.borrow().is_empty() {
                return;
            }
        }
    }

    fn fire_timers(&self) {
        self.fire_planner_timer();
        if self.is_shared && self.dice.one_in(3) {
            self.fire_executor_timer(Site::OtherHost);
        }
        self.fire_executor_timer(Site::Home);
    }

    fn review(&self) {
        if self.settings().needs_review {
            let runs = self.runs().into_iter().filter(|_| self.dice.one_in(2));
            runs.for_each(|run| self.give_verdict(run, Case::Approved));
        }
    }

    fn pass_some_time(&self) {
        match self.dice.roll(..8) {
            0 => self.clock.pass(Duration::from_mins(2)),
            1..=2 => self.clock.pass(Duration::from_mins(17)),
            3 => self.clock.pass(Duration::from_mins(self.dice.roll(20..140).into())),
            _ => self.pass_to_next_slot(),
        }
    }

    pub fn pass_to_next_slot(&self) {
        let into_hour = self.clock.now().num_seconds_from_midnight() % 3600;
        self.clock.pass(Duration::from_secs((3600 - into_hour + 5).into()));
    }

    /// A tick may leave work for the next, which is then due at once.
    pub fn tick_until_quiet(&self) {
        if self.fire_executor_timer(Site::Home) {
            self.fire_executor_timer(Site::Home);
        }
    }

    /// Holds `status` against the facts, and after a tick that met no fault, every other reader too.
    pub fn audit(&self) {
        if self.is_out(Outage::ExecutorTimer) {
            self.check_status_is_not_silent(&self.status());
            return;
        }
        self.tick_until_quiet();
        let status = self.status();
        self.check_status_is_not_silent(&status);
        self.check_notices_are_not_silent();
        self.check_one_state(&status);
    }
}
