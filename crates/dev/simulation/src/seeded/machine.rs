//! Everything that outlives a process: the disk, the clock, the receiver and the dice.

use std::{
    cell::{Cell, Ref, RefCell},
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::Duration,
};

use fastrand::Rng;
use handoff_home::LedgerFolder;
use handoff_ledger::{Ledger, SlotLog};
use handoff_protocol::{RecoveryStrategy, SlotState};
use handoff_schemas::{RunId, job::Job};
use handoff_sys::disk::Disk;

use super::{
    Case, Promise, Tally,
    planner::{self, JOB, Step, first_run},
};
use crate::{
    Flaw,
    classes::CLASSES,
    parts::{Clock, Dice, Receiver, Request, Volume},
};

pub const LEDGER: &str = "/home/ledger";
pub const HOME_RUNS: &str = "/home/runs";
/// The home's runs, then two places for copies and second plans.
pub const ROOTS: [&str; 3] = [HOME_RUNS, "/backup/runs", "/laptop/runs"];

pub struct Machine {
    pub flaw: Option<Flaw>,
    pub steps: Vec<Step>,
    pub job: Job,
    /// The same job with every destination moved. No run is sealed under it.
    pub edited_job: Job,
    pub volume: Volume,
    pub clock: Clock,
    /// How much longer than it claims a keyed destination remembers a key.
    pub key_margin: Duration,
    pub power_cuts: Cell<u32>,
    /// The last edition written.
    pub edition: Cell<u32>,
    /// The folder that sent last, until a power cut or a deletion may have cost it its journal.
    pub witness: RefCell<Option<PathBuf>>,
    pub tally: RefCell<Tally>,
    pub history: RefCell<Vec<String>>,
    pub broken: RefCell<BTreeMap<Promise, String>>,
    receiver: RefCell<Receiver>,
    pub dice: Dice,
}

impl Machine {
    /// A job of two to four steps, each of any class, and a margin that just covers the clock.
    pub fn from_seed(seed: u64, flaw: Option<Flaw>) -> Self {
        let mut dice = Rng::with_seed(seed);
        let classes: Vec<_> = (0..dice.usize(2..=4)).map(|_| CLASSES[dice.usize(..CLASSES.len())]).collect();
        let setback_max = Duration::from_mins([0, 10, 180][dice.usize(..3)]);
        Self { flaw, key_margin: setback_max, ..Self::new(&classes, setback_max, dice) }
    }

    /// A machine with no faults yet, and no margin on its keys.
    pub fn new(classes: &[RecoveryStrategy], setback_max: Duration, mut dice: Rng) -> Self {
        let step = |(index, &class)| Step {
            name: format!("step{index}").parse().expect("a valid name"),
            class,
            stops_on_failure: dice.bool(),
        };
        let steps: Vec<_> = classes.iter().enumerate().map(step).collect();
        Self {
            flaw: None,
            job: planner::job(&steps, "example.org"),
            edited_job: planner::job(&steps, "example.net"),
            steps,
            volume: Volume::default(),
            clock: Clock::new(setback_max),
            key_margin: Duration::ZERO,
            power_cuts: Cell::default(),
            edition: Cell::default(),
            witness: RefCell::default(),
            tally: RefCell::default(),
            history: RefCell::default(),
            broken: RefCell::default(),
            receiver: RefCell::default(),
            dice: Dice::new(dice),
        }
    }

    pub fn count(&self, case: Case) {
        self.tally.borrow_mut().add(case, 1);
    }

    pub fn log(&self, event: impl std::fmt::Display) {
        self.history.borrow_mut().push(format!("{:>7}s {event}", self.clock.elapsed().as_secs()));
    }

    pub fn post(&self, request: Request) {
        self.receiver.borrow_mut().post(request);
    }

    /// The receiver as it is at this moment.
    pub fn receiver(&self) -> Ref<'_, Receiver> {
        self.receiver.borrow_mut().land_until(self.clock.elapsed());
        self.receiver.borrow()
    }

    /// Ends every process, too.
    pub fn cut_power(&self) {
        self.log("power cut");
        self.count(Case::PowerCut);
        self.power_cuts.update(|cuts| cuts + 1);
        self.witness.take();
        self.volume.cut_power(&mut self.dice.generator.borrow_mut());
        let file = format!("{LEDGER}/{JOB}/{}.jsonl", first_run().slot);
        let bytes = self.volume.read(file.as_ref(), usize::MAX).unwrap_or_default();
        if bytes.last().is_some_and(|last| *last != b'\n') {
            self.count(Case::TornLedgerLine);
        }
        self.check_folders_are_whole();
    }

    pub fn class_of(&self, step: &str) -> RecoveryStrategy {
        self.steps.iter().find(|known| *known.name == *step).expect("a step of the job").class
    }

    pub fn ledger_lines(&self) -> SlotLog {
        let read =
            Ledger::new(&self.volume, &LedgerFolder::new(LEDGER), &self.job.name).read(first_run().slot);
        read.inspect_err(|problem| self.break_promise(Promise::Finishes, problem)).unwrap_or_default()
    }

    pub fn ledger_state(&self) -> SlotState {
        SlotState::of(self.ledger_lines().records())
    }

    pub fn runs_in(&self, root: &str) -> Vec<RunId> {
        handoff_store::run_ids(&self.volume, &Path::new(root).join(JOB)).unwrap_or_default()
    }

    /// Every folder that has a run's name.
    pub fn folders(&self) -> Vec<PathBuf> {
        let in_root = |root| self.runs_in(root).into_iter().map(move |run| folder(root, run));
        ROOTS.into_iter().flat_map(in_root).collect()
    }
}

pub fn folder(root: &str, run: RunId) -> PathBuf {
    format!("{root}/{JOB}/{run}").into()
}
