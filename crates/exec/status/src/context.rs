//! One sealed run, with the current job file and the ledger that it belongs to.

use std::{
    cell::OnceCell,
    path::{Path, PathBuf},
    rc::Rc,
};

use handoff_approvals::{Policy, Tally};
use handoff_ledger::Ledger;
use handoff_protocol::EffectId;
use handoff_schemas::{
    Name, Problem, RunId, Slot,
    check::{self, CheckedRun},
    job::Job,
    plan::{StoredPlan, effect_key},
    result::RunResult,
    text::shell_word,
};
use handoff_store::SealedRun;

use crate::{World, admission::ItemsInRuns};

/// It only holds these and looks things up in them. What is decided from them is in the modules that take it.
pub struct RunContext<'w> {
    pub world: &'w dyn World,
    pub run: SealedRun,
    pub job: Rc<Job>,
    pub ledger: Ledger<'w>,
    /// A run that fails its checks may still have a doubt to settle or a result to report.
    pub checked: Result<CheckedRun, Problem>,
    pub(crate) cache: JobCache,
}

/// What is the same for all of a job's runs, so that reading a thousand of them looks it up once.
#[derive(Clone, Default)]
pub struct JobCache {
    /// The newest due slot that has acted. `None` for a run that is to act, which asks under the lock.
    pub(crate) newest_acted: Option<Rc<OnceCell<Option<Slot>>>>,
    pub(crate) items_in_runs: Rc<OnceCell<ItemsInRuns>>,
}

impl<'w> RunContext<'w> {
    pub fn open(world: &'w dyn World, folder: &Path) -> Result<Self, Problem> {
        let run = SealedRun::open(world.disk(), folder)?;
        let job = world.job(&run.plan().job)?;
        Ok(Self::new(world, run, Rc::new(job), JobCache::default()))
    }

    pub fn new(world: &'w dyn World, run: SealedRun, job: Rc<Job>, cache: JobCache) -> Self {
        let ledger = world.ledger(&job.name);
        let checked =
            check::verify_run(&job, run.plan(), run.files()).map_err(|error| error.to_problem(run.plan()));
        Self { world, run, job, ledger, checked, cache }
    }

    pub fn plan(&self) -> &StoredPlan {
        self.run.plan()
    }

    pub fn slot(&self) -> Slot {
        self.plan().run.slot
    }

    /// The run as an operator would type it.
    pub fn name(&self) -> String {
        let label = self.plan().label();
        if self.run.folder() == self.world.runs().join(&label) {
            return label;
        }
        shell_word(&self.run.folder().to_string_lossy())
    }

    /// Where another run of this job may be: in the home, or beside this one.
    pub fn folders_of(&self, run: RunId) -> [PathBuf; 2] {
        [self.world.runs().run(&self.job.name, run), self.run.folder().with_file_name(run.to_string())]
    }

    /// A torn result counts as none. One that cannot be read is an error, since it may say `published`.
    pub fn stored_result(&self) -> Result<Option<RunResult>, Problem> {
        handoff_store::stored_result(self.world.disk(), self.run.folder())
    }

    pub fn policy(&self) -> Policy {
        Policy::new(&self.job, &self.run, |path| self.world.path(path), &self.world.runs())
    }

    /// Reads the reviewers' verdicts afresh.
    pub fn tally(&self) -> Result<Tally, Problem> {
        Tally::read(self.world.disk(), &self.run, &self.policy(), self.world.now())
    }
}

/// Where an effect's command leaves its process id.
pub fn trace_file(ledger: &Ledger<'_>, job: &Name, slot: Slot, effect: &EffectId) -> PathBuf {
    ledger.folder().command_trace_file(effect_key(job, slot, effect))
}
