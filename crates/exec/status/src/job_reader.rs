//! Many runs of one job, with what they share looked up once.

use std::{path::PathBuf, rc::Rc};

use handoff_schemas::{Name, Problem, RunId, job::Job};
use handoff_store::SealedRun;

use crate::{JobCache, Observation, RunContext, World, observation::observe_with};

pub struct JobReader<'w> {
    world: &'w dyn World,
    name: Name,
    job: Result<Rc<Job>, Problem>,
    cache: JobCache,
}

impl<'w> JobReader<'w> {
    pub fn new(world: &'w dyn World, name: &Name) -> Self {
        let cache = JobCache { newest_acted: Some(Rc::default()), ..JobCache::default() };
        Self { world, name: name.clone(), job: world.job(name).map(Rc::new), cache }
    }

    /// `None` if its file cannot be read.
    pub fn job(&self) -> Option<&Job> {
        self.job.as_deref().ok()
    }

    pub fn folder(&self, run: RunId) -> PathBuf {
        self.world.runs().run(&self.name, run)
    }

    pub fn observe(&self, run: RunId) -> Observation {
        let job = |name: &Name| {
            if *name == self.name { self.job.clone() } else { self.world.job(name).map(Rc::new) }
        };
        observe_with(self.world, &self.folder(run), &job, &self.cache)
    }

    /// Opens a run that is about to act, so that it asks the ledger afresh which slot has acted last.
    pub fn open_to_act(&mut self, run: RunId) -> Result<RunContext<'w>, Problem> {
        // Once this run has acted, the cached answer is out of date for the runs that are read after it.
        self.cache.newest_acted = Some(Rc::default());
        let run = SealedRun::open(self.world.disk(), &self.folder(run))?;
        // Read again for each run, so that an edit of the job stops a long backlog.
        let job = Rc::new(self.world.job(&run.plan().job)?);
        let cache = JobCache { newest_acted: None, ..self.cache.clone() };
        Ok(RunContext::new(self.world, run, job, cache))
    }
}
