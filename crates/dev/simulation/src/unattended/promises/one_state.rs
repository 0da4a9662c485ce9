//! One state: each reader is held against the others, and `list` against the receiver and the records.

use std::fmt::Display;

use handoff_schemas::{Status, result::Line};
use handoff_status::{JobState, JobStatus};
use handoff_status::{Listed, RunState, list, review::describe};

use super::{Notice, Promise, no_silence::standing};
use crate::unattended::{
    Case,
    calm::run_of,
    job_file::{Condition, JOB, name},
    machine::{Machine, Outage, folder},
    process::{Process, Role},
};

fn gist(line: &Line) -> (Status, Option<handoff_schemas::Code>) {
    (line.status, line.error.as_ref().map(|problem| problem.code))
}

fn is_put_off(run: &Listed) -> bool {
    matches!(run.state, RunState::Deferred(_) | RunState::Settling(_) | RunState::Sending)
}

impl Machine {
    /// For after a tick that met no fault.
    pub fn check_one_state(&self, status: &JobStatus) {
        self.count(Case::ReadersCompared);
        let all = self.list(false);
        self.log(format_args!("list: {:?}", all.iter().map(|run| (&run.id, run.state)).collect::<Vec<_>>()));
        if self.is_out(Outage::Ledger) {
            return self.check_nothing_is_known(&all, status);
        }
        self.check_problems(&all);
        self.check_show(&all);
        self.check_status(&all, status);
        all.iter().for_each(|run| self.check_against_facts(run));
        if self.may_tick_lag() || self.is_out(Outage::FullDisk) {
            return;
        }
        // With no job, in a pause, or while another host has the job, a tick writes no result.
        let is_leased = self.slots_in_ledger().into_iter().any(|slot| self.is_leased(slot));
        if !is_leased && self.settings().condition == Condition::Usable && !self.is_paused() {
            all.iter().for_each(|run| self.check_result(run));
        }
        self.check_heartbeat_and_notices(&all, status);
    }

    fn disagree(&self, detail: impl Display) {
        self.break_promise(Promise::OneState, detail);
    }

    fn list(&self, only_problems: bool) -> Vec<Listed> {
        let reader = Process::start(self, Role::Reader);
        let listed = list(&reader, Some(&name(JOB)), only_problems).map(Iterator::collect);
        listed.inspect_err(|problem| self.disagree(format_args!("list fails: {problem}"))).unwrap_or_default()
    }

    fn check_nothing_is_known(&self, all: &[Listed], status: &JobStatus) {
        self.count(Case::LedgerOutOfSight);
        if status.state.is_healthy() {
            self.disagree(format_args!("status is {} with no ledger", status.state));
        }
        for run in all.iter().filter(|run| !matches!(run.state, RunState::Unknown(_))) {
            self.disagree(format_args!("{} is {:?} with no ledger", run.id, run.state));
        }
    }

    fn check_problems(&self, all: &[Listed]) {
        let is_problem = |run: &&Listed| {
            !matches!(run.state, RunState::Published | RunState::Skipped | RunState::Replaced)
        };
        let expected: Vec<_> = all.iter().filter(is_problem).map(|run| (run.id.clone(), run.state)).collect();
        let problems: Vec<_> = self.list(true).into_iter().map(|run| (run.id, run.state)).collect();
        if problems != expected {
            self.disagree(format_args!("list has {expected:?}, and list --problems {problems:?}"));
        }
    }

    /// One run, since `show` is the dearest reader.
    fn check_show(&self, all: &[Listed]) {
        let Some(run) = self.dice.pick(&self.runs()) else { return };
        let listed = all.iter().find(|listed| run_of(&listed.id) == run).map(|listed| listed.state);
        let shown = describe(&Process::start(self, Role::Reader), &folder(run)).map(|shown| shown.state);
        if listed != shown.as_ref().ok().copied() {
            self.disagree(format_args!("{run} is listed as {listed:?}, and shown as {shown:?}"));
        }
    }

    fn check_status(&self, all: &[Listed], status: &JobStatus) {
        let has = |is_wanted: fn(RunState) -> bool| all.iter().any(|run| is_wanted(run.state));
        let is_agreed = has(|state| state == RunState::InDoubt) == (status.state == JobState::InDoubt)
            && (status.state != JobState::Ok || !has(|state| state == RunState::Waiting))
            && (status.state != JobState::Waiting || has(|state| state == RunState::Waiting))
            && (!status.state.is_healthy()
                || !has(|state| matches!(state, RunState::LedgerFault(_) | RunState::Unknown(_))));
        if !is_agreed {
            self.disagree(format_args!("status is {}, which list does not bear out", status.state));
        }
        let due = self.runs().into_iter().rfind(|run| run.slot.time() <= self.clock.now());
        let newest = due.or(self.runs().pop());
        let listed = all.iter().find(|run| Some(run_of(&run.id)) == newest).map(|run| gist(&run.line));
        let last = status.last_result.as_ref().map(gist);
        if status.last_run != newest || last != listed {
            self.disagree(format_args!("the last run is listed as {listed:?}, and status has {last:?}"));
        }
    }

    fn check_against_facts(&self, run: &Listed) {
        let slot = run_of(&run.id).slot;
        let is_out = |step: &str| {
            self.receiver().effects().iter().any(|effect| effect.slot == slot && effect.step == step)
        };
        let is_all_out = || {
            self.note_folders();
            let folder = self.diary.borrow().folders[&run_of(&run.id)];
            self.effects_of(&folder)
                .iter()
                .all(|effect| is_out(&effect.name) || self.records(slot).held.contains(&effect.name))
        };
        let has_doubt = self.records(slot).doubt().is_some();
        let (case, is_true) = match run.state {
            RunState::Published => (None, is_all_out()),
            RunState::InDoubt => (Some(Case::ListedInDoubt), has_doubt),
            RunState::Settling(_) => (Some(Case::ListedSettling), has_doubt),
            RunState::Overtaken => (Some(Case::ListedOvertaken), !self.records(slot).has_acted()),
            RunState::Unfinished => (Some(Case::ListedUnfinished), self.records(slot).has_acted()),
            RunState::AlreadySent => (Some(Case::ListedAlreadySent), !has_doubt),
            RunState::Expired => (Some(Case::ListedExpired), !has_doubt),
            RunState::LedgerFault(_) => (Some(Case::ListedLedgerFault), self.diary.borrow().has_restored),
            RunState::Replaced | RunState::Sending | RunState::Unknown(_) => (None, true),
            _ => (None, !has_doubt),
        };
        case.into_iter().for_each(|case| self.count(case));
        if !is_true {
            self.disagree(format_args!(
                "{} is listed as {:?}, against the receiver or the records",
                run.id, run.state
            ));
        }
    }

    fn check_result(&self, run: &Listed) {
        let id = run_of(&run.id);
        if self.volume.stamp(&folder(id)).is_none() {
            return;
        }
        let stored = self.result(id).map(|result| (result.status, result.error.map(|problem| problem.code)));
        let is_agreed = match run.state {
            // Nothing is written into a folder that knows more than the ledger.
            RunState::LedgerFault(_) => true,
            // It may be waiting its turn, with the result of an earlier attempt or none.
            RunState::Ready | RunState::Sending | RunState::Deferred(_) | RunState::Settling(_) => stored
                .is_none_or(|(status, _)| {
                    !matches!(status, Status::Published | Status::Skipped | Status::Failed)
                }),
            // A repair does not reach back into the run that it replaces.
            RunState::Replaced => true,
            // Nor does a verdict's file, into a run that had ended. Only `executor reject` writes that down.
            RunState::Rejected => {
                stored.is_some_and(|(status, _)| matches!(status, Status::Refused | Status::Failed))
            }
            _ => stored == Some(gist(&run.line)),
        };
        if !is_agreed {
            self.disagree(format_args!(
                "{} is listed as {:?}, and its result is {stored:?}",
                run.id, run.state
            ));
        }
    }

    fn check_heartbeat_and_notices(&self, all: &[Listed], status: &JobStatus) {
        let told = self.notices_told_or_waiting();
        let diary = self.diary.borrow();
        let is_down = diary.is_heartbeat_down;
        if status.state.is_healthy() {
            // While a run is deferred, or the job is paused, it is too early to call that a recovery.
            let is_early = all.iter().any(is_put_off) || self.is_paused() || diary.has_lost_notes;
            let is_raised = standing(&told).iter().any(Notice::is_alarm);
            if !is_early && (is_down || is_raised) {
                self.disagree(format_args!(
                    "status is {}; heartbeat down: {is_down}; alarm: {is_raised}",
                    status.state
                ));
            }
        } else if status.state != JobState::Unknown {
            let is_raised =
                standing(&told).iter().any(Notice::may_be_alarm) || !self.waiting_notices().is_empty();
            if !is_down || !is_raised {
                self.disagree(format_args!(
                    "status is {}; heartbeat down: {is_down}; alarm: {is_raised}",
                    status.state
                ));
            }
        }
    }
}
