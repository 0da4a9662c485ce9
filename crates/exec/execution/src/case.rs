//! One sealed run, with today's job and the ledger that it belongs to.

use std::{
    cell::{Cell, OnceCell},
    path::{Path, PathBuf},
    rc::Rc,
};

use handoff_ledger::Ledger;
use handoff_schemas::{
    Code, Name, Problem, RunId, Slot,
    check::{self, Checked},
    job::Job,
    plan::{Plan, artifact_file, effect_key},
    result::{RunResult, Scope},
    text::shell_word,
};
use handoff_store::SealedRun;

use crate::{World, items::ItemsInRuns};

pub(crate) struct Case<'w> {
    pub world: &'w dyn World,
    pub run: SealedRun,
    pub job: Rc<Job>,
    pub ledger: Ledger<'w>,
    /// A run that fails its checks may still have a doubt to settle or a result to report.
    pub checked: Result<Checked, Problem>,
    pub lookups: Lookups,
    /// The length of the folder's journal, once this process has written it.
    pub journal_length: Cell<Option<usize>>,
}

/// What is the same for all of a job's runs, so that reading a thousand of them looks it up once.
#[derive(Clone, Default)]
pub(crate) struct Lookups {
    /// The newest due slot that has acted. `None` for a run that is to act, which asks under the lock.
    pub newest_acted: Option<Rc<OnceCell<Option<Slot>>>>,
    pub items_in_runs: Rc<OnceCell<ItemsInRuns>>,
}

impl<'w> Case<'w> {
    pub fn open(world: &'w dyn World, folder: &Path) -> Result<Self, Problem> {
        let run = SealedRun::open(world.disk(), folder)?;
        let job = world.job(&run.plan().job)?;
        Ok(Self::new(world, run, Rc::new(job), Lookups::default()))
    }

    pub fn new(world: &'w dyn World, run: SealedRun, job: Rc<Job>, lookups: Lookups) -> Self {
        let ledger = world.ledger(&job.name);
        let checked = check::run(&job, run.plan(), run.files());
        Self { world, run, job, ledger, checked, lookups, journal_length: Cell::new(None) }
    }

    pub fn plan(&self) -> &Plan {
        self.run.plan()
    }

    /// The run as an operator would type it.
    pub fn name(&self) -> String {
        let label = self.plan().label();
        if self.run.folder() == self.world.runs().join(&label) {
            return label;
        }
        shell_word(&self.run.folder().to_string_lossy())
    }

    /// Where another run of this slot may be: in the home, or beside this one.
    pub fn places_of(&self, run: RunId) -> [PathBuf; 2] {
        [
            self.world.runs().join(&*self.job.name).join(run.to_string()),
            self.run.folder().with_file_name(run.to_string()),
        ]
    }

    /// Runs each artifact's `check`, and returns all that has now been checked.
    pub fn check_fully(&self) -> Result<Scope, Problem> {
        let checked = self.checked.as_ref().map_err(Problem::clone)?;
        let mut scope = self.scope();
        for (name, body) in &checked.bodies {
            let Some(argv) = &self.job.artifacts[name].limits().check else { continue };
            let file = artifact_file(name);
            self.world.operator_check(&self.job, self.plan(), name, body)?.map_err(|faults| {
                let hint = format!("make a run that passes with `planner repair {}`", self.name());
                Problem::new(Code::ViolatesPlan, format!("{file}: {faults}"), hint)
            })?;
            scope.checked.push(format!("{file}: the job's own check, {}", argv.program()));
        }
        if checked.needs_review {
            self.tally()?.add_to(&mut scope);
        }
        Ok(scope)
    }

    pub fn scope(&self) -> Scope {
        with_seal(&self.run, self.checked.as_ref().map(|checked| checked.scope.clone()).unwrap_or_default())
    }

    /// A torn result counts as none. One that cannot be read is an error, since it may say `published`.
    pub fn earlier_result(&self) -> Result<Option<RunResult>, Problem> {
        handoff_store::stored_result(self.world.disk(), self.run.folder())
    }

    pub fn trace_of(&self, step: &str) -> PathBuf {
        trace_file(&self.ledger, &self.job.name, self.plan().run.slot, step)
    }
}

/// Where a step's command leaves its process id.
pub(crate) fn trace_file(ledger: &Ledger<'_>, job: &Name, slot: Slot, step: &str) -> PathBuf {
    ledger.folder().join(format!(".command-{}", effect_key(job, slot, step).short()))
}

/// Adds what the seal proves, and what it does not.
pub(crate) fn with_seal(run: &SealedRun, mut scope: Scope) -> Scope {
    scope.checked.insert(0, format!("seal {} ({} files)", run.id().seal.short(), run.files().len()));
    scope.not_checked.push("who sealed it".into());
    scope
}
