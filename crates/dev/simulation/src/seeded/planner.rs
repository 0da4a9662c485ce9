//! The simulated job, and a planner that seals its runs through the real store.

use std::path::Path;

use handoff_home::RunsFolder;
use handoff_protocol::RecoveryStrategy;
use handoff_schemas::{
    Name, Problem, RunId, Slot,
    check::Inputs,
    decision::{Action, Choice},
    job::{Job, Shared},
    json,
    plan::{JOB_FILE, PLAN_FILE, Plan, TRANSCRIPT_FILE, artifact_file},
};
use handoff_store::JobRuns;
use handoff_sys::disk::Disk;

use super::machine::Machine;
use crate::parts::START;

pub const JOB: &str = "news";

/// A step, with a message and a destination of the same name.
pub struct Step {
    pub name: Name,
    pub class: RecoveryStrategy,
    pub stops_on_failure: bool,
}

pub fn first_run() -> RunId {
    RunId::first(Slot::at(START))
}

/// The webhooks are only names: the simulation supplies each destination's behaviour.
pub fn job(steps: &[Step], host: &str) -> Job {
    let mut text = String::from("prompt = 'Write the news.'\nreview = 'none'\n");
    for Step { name, .. } in steps {
        text += &format!("artifacts.{name}.kind = 'message'\n");
        text += &format!("destinations.{name} = {{ kind = 'webhook', url = 'https://{host}/{name}' }}\n");
    }
    for Step { name, stops_on_failure, .. } in steps {
        let on_failure = if *stops_on_failure { "stop" } else { "continue" };
        text += &format!("[[steps]]\nid = '{name}'\nto = '{name}'\nsend = '{name}'\n");
        text += &format!("on_failure = '{on_failure}'\n");
    }
    let name = JOB.parse().expect("a valid name");
    Job::parse(name, JOB_FILE, text.as_bytes(), &Shared::default()).expect("a valid job")
}

/// What a step says in one edition of the news.
pub fn body(edition: u32) -> String {
    format!("Edition {edition}.")
}

impl Machine {
    /// Seals `run` under `root`, with one body a step, unless it is there already.
    pub fn seal(&self, disk: &dyn Disk, root: &Path, run: RunId, bodies: &[String]) -> Result<(), Problem> {
        let runs = JobRuns::lock(disk, &RunsFolder::new(root), &self.job.name)?;
        if runs.holds(run)? {
            return Ok(());
        }
        let choice = Choice { action: Some(Action::Act), ..Choice::default() };
        let decision = choice.resolve(&self.job, &Inputs::new()).expect("the job leaves no choice");
        let plan = Plan::new(&self.job, run, self.clock.now(), Vec::new(), decision);
        let mut draft = runs.draft(run)?;
        draft.append(JOB_FILE, &self.job.source)?;
        draft.append(PLAN_FILE, json::pretty(&plan).as_bytes())?;
        draft.append(TRANSCRIPT_FILE, &[])?;
        for (step, body) in self.steps.iter().zip(bodies) {
            draft.append(&artifact_file(&step.name), body.as_bytes())?;
        }
        draft.seal().map(drop)
    }
}
