//! What befalls the machine between commands: outages, clock jumps, edits and restores.

use std::{path::Path, time::Duration};

use handoff_schemas::{Slot, journal::JOURNAL_FILE};
use handoff_sys::disk::Disk;

use super::{
    Case, Flaw,
    job_file::{CATCH_UPS, Condition, JobFile, Settings},
    machine::{Machine, Outage, folder, job_folder},
};
use crate::parts::Node;

const OUTAGES: &[Outage] = &[
    Outage::Receiver,
    Outage::Receiver,
    Outage::Receiver,
    Outage::Notices,
    Outage::Notices,
    Outage::Heartbeat,
    Outage::Model,
    Outage::PlannerTimer,
    Outage::ExecutorTimer,
    Outage::ExecutorTimer,
    Outage::Ledger,
    Outage::FullDisk,
];

pub struct Backup {
    runs: Option<Node>,
    records: Option<Node>,
}

impl Machine {
    pub fn back_up(&self) -> Backup {
        Backup {
            runs: self.volume.back_up(&job_folder()),
            records: self.volume.back_up(&self.records_folder()),
        }
    }

    pub fn meet_a_mishap(&self, backup: &Backup) {
        match self.dice.roll(..23) {
            0..=8 => self.set_outage(self.dice.pick(OUTAGES).unwrap_or(Outage::Receiver), true),
            9..=11 => self.jump_clock(),
            12..=14 => self.edit_at_random(),
            15 => self.set_pause(true),
            16 => self.cut_power(),
            17..=18 => self.restore_runs(backup),
            _ => self.restore_ledger(backup),
        }
    }

    /// Each thing that is wrong has one chance in `times` of coming right.
    pub fn fix(&self, times: u32) {
        let outages = self.outages.borrow().clone();
        for outage in outages.into_iter().filter(|_| self.dice.one_in(times)) {
            self.set_outage(outage, false);
        }
        if self.settings().condition != Condition::Usable && self.dice.one_in(times) {
            self.edit_job(|settings| settings.condition = Condition::Usable);
        }
        if self.dice.one_in(times) {
            self.set_pause(false);
        }
    }

    fn set_outage(&self, outage: Outage, is_out: bool) {
        if !is_out && outage == Outage::Notices && self.has_flaw(Flaw::OutageNeverEnds) {
            return;
        }
        self.log(format_args!("outage {}: {outage:?}", if is_out { "begins" } else { "ends" }));
        if is_out {
            self.outages.borrow_mut().insert(outage);
        } else {
            self.outages.borrow_mut().remove(&outage);
        }
        if matches!(outage, Outage::Ledger | Outage::FullDisk) {
            self.note_hidden_change();
        }
    }

    fn jump_clock(&self) {
        let before = self.clock.now();
        let by = Duration::from_mins(self.dice.pick(&[4, 40, 70, 150]).unwrap_or_default());
        self.note_time();
        if self.dice.one_in(3) {
            self.clock.jump_forward(by);
            return self.meet(Case::ClockSetForward, format_args!("from {before}"));
        }
        self.clock.jump_back(by);
        self.meet(Case::ClockSetBack, format_args!("from {before}"));
        self.note_restart();
    }

    fn edit_at_random(&self) {
        let catch_up = self.dice.pick(&CATCH_UPS).unwrap_or_default();
        let cases = [Case::JobBroken, Case::JobMissing, Case::CatchUpEdited, Case::DestinationEdited];
        let case = self.dice.pick(&cases).unwrap_or(Case::JobBroken);
        self.count(case);
        self.edit_job(|settings| match case {
            Case::JobBroken => settings.condition = Condition::Broken,
            Case::JobMissing => settings.condition = Condition::Missing,
            Case::CatchUpEdited => settings.catch_up = catch_up,
            _ => settings.is_moved = !settings.is_moved,
        });
    }

    fn edit_job(&self, edit: impl FnOnce(&mut Settings)) {
        let mut settings = self.settings().clone();
        edit(&mut settings);
        let Settings { condition, catch_up, is_moved, .. } = settings;
        self.log(format_args!("the job is edited: {condition:?}, catch_up {catch_up:?}, moved: {is_moved}"));
        self.job_file.replace(JobFile::new(settings));
        self.diary.borrow_mut().last_edit = Some(self.clock.now());
    }

    fn restore_runs(&self, backup: &Backup) {
        if self.runs().into_iter().any(|run| self.is_ahead_of_ledger(run)) {
            return;
        }
        self.meet(Case::RunsRestored, "");
        self.volume.restore(&job_folder(), backup.runs.as_ref());
        self.note_restore();
    }

    /// A database is restored without the host's own notes. Files take those with them.
    fn restore_ledger(&self, backup: &Backup) {
        let trial = Path::new("/trial");
        self.volume.restore(trial, backup.records.as_ref());
        let mut lost = self.slots_in_ledger();
        lost.retain(|slot| {
            self.volume.bytes(&trial.join(format!("{slot}.jsonl")))
                != self.volume.bytes(&self.records_file(*slot))
        });
        self.volume.remove(trial).expect("the volume itself never fails");
        let is_adopted = !self.runs().into_iter().any(|run| self.is_ahead_of_ledger(run));
        if lost.is_empty() || !is_adopted || !lost.iter().all(|slot| self.has_whole_journal(*slot)) {
            return;
        }
        self.meet(Case::LedgerRestored, format_args!("and loses lines of {} slots", lost.len()));
        self.volume.sync_tree(&job_folder());
        self.volume.restore(&self.records_folder(), backup.records.as_ref());
        if !self.is_shared {
            self.note_lost_notes();
        }
        self.note_restore();
        self.note_hidden_change();
    }

    fn has_whole_journal(&self, slot: Slot) -> bool {
        let records = self.volume.bytes(&self.records_file(slot));
        let mut runs = self.runs().into_iter().filter(|run| run.slot == slot);
        runs.any(|run| self.volume.bytes(&folder(run).join(JOURNAL_FILE)) == records)
    }
}
