//! Everything that outlives a process.

use std::{
    cell::{Cell, Ref, RefCell},
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    rc::Rc,
    time::Duration,
};

use chrono::{DateTime, Utc};
use fastrand::Rng;
use handoff_schemas::{RunId, Slot, job::Shared};

use super::{
    Case, Flaw, Promise, Tally,
    database::Leases,
    job_file::{JOB, JobFile, Settings, Shape},
    planner::Feed,
    promises::Diary,
};
use crate::{
    classes::SEARCHABLE,
    parts::{Clock, Dice, Receiver, Volume},
};

pub const RUNS: &str = "/home/runs";
pub const LEDGER: &str = "/home/ledger";
/// Where the stand-in for a shared ledger keeps its rows.
pub const DATABASE: &str = "/database";
/// Covers a sender that is frozen for a whole lease, or held up by a rival.
pub const SEND_DELAY_MAX: Duration = Duration::from_mins(5);

/// What goes wrong for a while, and not for one operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outage {
    Receiver,
    Notices,
    Heartbeat,
    Model,
    PlannerTimer,
    ExecutorTimer,
    Ledger,
    FullDisk,
}

/// One instant, by the clock and in real time.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub wall: DateTime<Utc>,
    pub real: Duration,
}

pub struct Machine {
    pub flaw: Option<Flaw>,
    /// Whether the ledger is a database, which a second host uses too.
    pub is_shared: bool,
    pub shared_file: Shared,
    pub job_file: RefCell<JobFile>,
    pub volume: Volume,
    pub clock: Rc<Clock>,
    /// How much longer than it claims a keyed destination remembers a key.
    pub key_margin: Duration,
    pub dice: Dice,
    pub outages: RefCell<BTreeSet<Outage>>,
    pub power_cuts: Cell<u32>,
    pub leases: Leases,
    pub feed: RefCell<Feed>,
    pub receiver: RefCell<Receiver>,
    pub diary: RefCell<Diary>,
    pub tally: RefCell<Tally>,
    pub history: RefCell<Vec<String>>,
    pub broken: RefCell<BTreeMap<Promise, String>>,
}

impl Machine {
    pub fn from_seed(seed: u64, flaw: Option<Flaw>) -> Self {
        let dice = Dice::new(Rng::with_seed(seed));
        let setback_max = Duration::from_mins(dice.pick(&[10, 180, 180]).unwrap_or_default());
        let shape = [Shape::Plain, Shape::Plain, Shape::Each, Shape::OncePer][(seed % 4) as usize];
        let mut settings = Settings::draw(&dice, shape);
        settings.lacks_once_per = flaw == Some(Flaw::OncePerLeftOut);
        let is_lease_flawed = matches!(flaw, Some(Flaw::LeaseNeverEnds | Flaw::LeaseNotAwaited));
        // Only a search lets another host send in a frozen one's place, so those flaws are looked for there.
        if is_lease_flawed {
            settings.steps.iter_mut().for_each(|step| step.class = SEARCHABLE);
        }
        Self {
            flaw,
            is_shared: dice.one_in(4) || is_lease_flawed,
            shared_file: Shared::default(),
            job_file: RefCell::new(JobFile::new(settings)),
            volume: Volume::default(),
            clock: Rc::new(Clock::new(setback_max)),
            key_margin: setback_max + SEND_DELAY_MAX,
            dice,
            outages: RefCell::default(),
            power_cuts: Cell::default(),
            leases: Leases::default(),
            feed: RefCell::default(),
            receiver: RefCell::default(),
            diary: RefCell::default(),
            tally: RefCell::default(),
            history: RefCell::default(),
            broken: RefCell::default(),
        }
    }

    pub fn settings(&self) -> Ref<'_, Settings> {
        Ref::map(self.job_file.borrow(), |file| &file.settings)
    }

    pub fn is_out(&self, outage: Outage) -> bool {
        self.outages.borrow().contains(&outage)
    }

    pub fn has_flaw(&self, flaw: Flaw) -> bool {
        self.flaw == Some(flaw)
    }

    pub fn moment(&self) -> Moment {
        Moment { wall: self.clock.now(), real: self.clock.elapsed() }
    }

    pub fn count(&self, case: Case) {
        self.tally.borrow_mut().add(case, 1);
    }

    pub fn log(&self, event: impl std::fmt::Display) {
        self.history.borrow_mut().push(format!("{} {event}", self.clock.now()));
    }

    /// Counts a case, and puts it in the story.
    pub fn meet(&self, case: Case, detail: impl std::fmt::Display) {
        self.count(case);
        self.log(format_args!("{case:?} {detail}"));
    }

    /// The receiver as it is at this moment.
    pub fn receiver(&self) -> Ref<'_, Receiver> {
        self.receiver.borrow_mut().land_until(self.clock.elapsed());
        self.receiver.borrow()
    }

    /// Ends every process, too.
    pub fn cut_power(&self) {
        self.meet(Case::PowerCut, "");
        self.power_cuts.update(|cuts| cuts + 1);
        self.volume.cut_power(&mut self.dice.generator.borrow_mut());
    }

    /// Does something with no fault but the outages.
    pub fn quietly<T>(&self, work: impl FnOnce() -> T) -> T {
        let was_stormy = self.dice.is_stormy.replace(false);
        let done = work();
        self.dice.is_stormy.set(was_stormy);
        done
    }

    /// The runs that have a folder, oldest first.
    pub fn runs(&self) -> Vec<RunId> {
        handoff_store::run_ids(&self.volume, &job_folder()).unwrap_or_default()
    }

    /// The folder that has the job's records.
    pub fn records_folder(&self) -> PathBuf {
        PathBuf::from(if self.is_shared { DATABASE } else { LEDGER }).join(JOB)
    }

    pub fn records_file(&self, slot: Slot) -> PathBuf {
        self.records_folder().join(format!("{slot}.jsonl"))
    }
}

pub fn job_folder() -> PathBuf {
    format!("{RUNS}/{JOB}").into()
}

pub fn folder(run: RunId) -> PathBuf {
    format!("{RUNS}/{JOB}/{run}").into()
}
