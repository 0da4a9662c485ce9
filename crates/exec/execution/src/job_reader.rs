//! Many runs of one job, with what they share looked up once.

use std::{path::PathBuf, rc::Rc};

use handoff_schemas::{Name, Problem, RunId, job::Job, journal::Event, result::Line};
use handoff_store::SealedRun;

use crate::{
    Observation, World,
    acting::Caller,
    case::{Case, Lookups},
    observation::observe_with,
};

pub struct JobReader<'w> {
    world: &'w dyn World,
    name: Name,
    job: Result<Rc<Job>, Problem>,
    lookups: Lookups,
}

impl<'w> JobReader<'w> {
    pub fn new(world: &'w dyn World, name: &Name) -> Self {
        let lookups = Lookups { newest_acted: Some(Rc::default()), ..Lookups::default() };
        Self { world, name: name.clone(), job: world.job(name).map(Rc::new), lookups }
    }

    pub fn folder(&self, run: RunId) -> PathBuf {
        self.world.runs().join(&*self.name).join(run.to_string())
    }

    pub fn observe(&self, run: RunId) -> Observation {
        let job = |name: &Name| {
            if *name == self.name { self.job.clone() } else { self.world.job(name).map(Rc::new) }
        };
        observe_with(self.world, &self.folder(run), &job, &self.lookups)
    }

    /// As `executor run`, but it sends nothing for a run that a newer slot has overtaken, nor for one that
    /// `is_held` behind another.
    pub fn run_for_tick(&mut self, run: RunId, is_held: bool) -> Line {
        let caller = if is_held { Caller::HeldTick } else { Caller::Tick };
        let folder = self.folder(run);
        let line = SealedRun::open(self.world.disk(), &folder).and_then(|run| {
            // Read again for each run, so that an edit of the job stops a long backlog.
            let job = Rc::new(self.world.job(&run.plan().job)?);
            let lookups = Lookups { newest_acted: None, ..self.lookups.clone() };
            Case::new(self.world, run, job, lookups).run_as(caller)
        });
        self.lookups.newest_acted = Some(Rc::default());
        line.unwrap_or_else(|problem| Line::stopped(Some(&folder), problem))
    }

    /// Makes a run's refusal last, so that a copy of it is refused when the folders that show why are gone.
    pub fn record_refusal(&self, observation: &Observation) -> Result<(), Problem> {
        let Some((life, problem)) = observation.life.as_ref().zip(observation.line.error.clone()) else {
            return Ok(());
        };
        let ledger = self.world.ledger(&self.name);
        let mut slot = ledger.lock(life.id.run.slot)?;
        if slot.state().refusal(life.id).is_some() {
            return Ok(());
        }
        // The rest of the message tells what was out, which each later result adds for itself.
        let message = problem.message.lines().next().unwrap_or_default().trim_end_matches('.').to_owned();
        slot.append(Event::Refused { of: life.id, problem: Problem { message, ..problem } }, self.world.now())
    }
}
