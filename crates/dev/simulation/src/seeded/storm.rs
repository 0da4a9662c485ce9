//! The first part of a seed's story: commands and mishaps in any order, with every fault turned on.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use super::{
    Case,
    machine::{HOME_RUNS, LEDGER, Machine, ROOTS},
    planner::{JOB, first_run},
    process::Process,
};
use crate::parts::Node;

const EVENTS_MAX: u32 = 24;
/// Few enough that the disk fills up within one command.
const ROOM_BYTES_MAX: u32 = 4000;
/// About the operations that come before a run's first send.
const RIVAL_DELAY_MAX: u32 = 30;

impl Machine {
    pub fn storm(&self) {
        self.dice.is_stormy.set(true);
        let mut ledger_backups = vec![None];
        for _ in 0..self.dice.roll(EVENTS_MAX / 4..=EVENTS_MAX) {
            self.volume
                .room_bytes
                .set(self.dice.one_in(12).then(|| self.dice.roll(..ROOM_BYTES_MAX) as usize));
            match (self.pick_folder(), self.dice.roll(..24)) {
                (None, _) => Process::start(self).plan(HOME_RUNS, first_run(), &self.new_bodies()),
                (Some(folder), 0..=10) => self.run_with_rival(&folder),
                (Some(folder), 11) => self.run_under_edited_job(&folder),
                (Some(folder), 12..=13) => self.resolve_a_doubt(&folder),
                (Some(folder), 14..=15) => self.copy_or_delete(&folder),
                (_, 16) => self.plan_again(),
                (_, 17..=18) => self.repair(),
                (_, 19) => self.cut_power(),
                (_, 20) => self.jump_clock(),
                (_, 21) => self.clock.pass(self.some_time()),
                (_, _) => self.lose_ledger(self.dice.pick(&ledger_backups).flatten()),
            }
            ledger_backups.push(self.volume.back_up(LEDGER.as_ref()));
            self.check_no_duplicate();
        }
        self.volume.room_bytes.set(None);
        self.dice.is_stormy.set(false);
    }

    pub fn jump_clock(&self) {
        let before = self.clock.now();
        match self.dice.roll(..12) {
            0 => self.clock.jump_forward(Duration::from_hours(8 * 24)),
            1..=5 => self.clock.jump_forward(self.some_time()),
            _ => self.clock.jump_back(self.some_time()),
        }
        self.log(format_args!("the clock jumps from {before} to {}", self.clock.now()));
        self.tally.borrow_mut().add(Case::ClockSetBack, (self.clock.now() < before).into());
    }

    /// Around a request's time to land, a limited key's life, or the longest setback.
    fn some_time(&self) -> Duration {
        let seconds =
            self.dice.pick(&[1..60, 3500..3700, 60..15_000]).map_or(0, |range| self.dice.roll(range));
        Duration::from_secs(seconds.into())
    }

    /// The home's newest run half of the time, since the others mostly have nothing left to do.
    fn pick_folder(&self) -> Option<PathBuf> {
        let folders = self.folders();
        let newest = folders.iter().rfind(|folder| folder.starts_with(HOME_RUNS)).cloned();
        newest.filter(|_| self.dice.one_in(2)).or_else(|| self.dice.pick(&folders))
    }

    fn run_with_rival(&self, folder: &Path) {
        let rival = || match self.pick_folder().filter(|_| !self.dice.one_in(4)) {
            Some(folder) => drop(Process::start(self).run(&folder)),
            None => self.repair(),
        };
        let mut process = Process::start(self);
        if self.dice.one_in(4) {
            process.interrupt_with(self.dice.roll(..RIVAL_DELAY_MAX), &rival);
        }
        process.run(folder);
    }

    pub fn run_under_edited_job(&self, folder: &Path) {
        self.log("the job is edited, for one command");
        let mut process = Process::start(self);
        process.job = &self.edited_job;
        process.run(folder);
    }

    fn resolve_a_doubt(&self, folder: &Path) {
        if let Some(step) = self.ledger_state().first_doubt() {
            Process::start(self).resolve(folder, step);
        }
    }

    /// A copy over a folder of the same name is a restore from a backup.
    fn copy_or_delete(&self, folder: &Path) {
        let root = self.dice.pick(&ROOTS).unwrap_or(HOME_RUNS);
        let target = Path::new(root).join(JOB).join(folder.file_name().unwrap_or_default());
        let copy = self.volume.back_up(folder).filter(|_| target != folder);
        if copy.is_some() {
            self.log(format_args!("copy {} to {root}", folder.display()));
            self.count(Case::CopiedFolder);
        } else {
            self.log(format_args!("delete {}", folder.display()));
        }
        self.volume.restore(&target, copy.as_ref());
        self.witness.borrow_mut().take_if(|witness| *witness == target);
    }

    fn plan_again(&self) {
        let run = self.runs_in(HOME_RUNS).pop().unwrap_or(first_run());
        if let Some(root) = ROOTS.into_iter().find(|root| !self.runs_in(root).contains(&run)) {
            self.count(Case::SecondPlan);
            Process::start(self).plan(root, run, &self.repaired_bodies());
        }
    }

    /// Now and then, a careless one that rewrites finished steps too.
    fn repair(&self) {
        self.count(Case::Repair);
        let bodies = if self.dice.one_in(5) { self.new_bodies() } else { self.repaired_bodies() };
        Process::start(self).plan(HOME_RUNS, self.next_repair(), &bodies);
    }

    /// Only while the folder that sent last still has its journal. A timer runs that folder once more,
    /// then the operator adopts every folder, in any order, before anything else is run.
    fn lose_ledger(&self, backup: Option<Node>) {
        let Some(witness) = self.witness.borrow().clone() else { return };
        self.log(if backup.is_some() { "the ledger is restored" } else { "the ledger is lost" });
        self.count(if backup.is_some() { Case::LedgerRestored } else { Case::LedgerLost });
        for root in ROOTS.map(Path::new) {
            self.volume.restore(root, self.volume.back_up(root).as_ref());
        }
        self.volume.restore(LEDGER.as_ref(), backup.as_ref());
        Process::start(self).run(&witness);

        self.volume.room_bytes.set(None);
        let mut folders = self.folders();
        self.dice.shuffle(&mut folders);
        for folder in &folders {
            Process::start(self).adopt(folder);
        }
        // Any of those may have been cut short.
        self.dice.is_stormy.set(false);
        for folder in &folders {
            Process::start(self).adopt(folder);
        }
        self.dice.is_stormy.set(true);
    }
}
