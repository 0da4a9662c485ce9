//! Where a run stands, for every reader. It takes no lock, writes nothing and sends nothing.

use std::{path::Path, rc::Rc};

use chrono::{DateTime, Utc};
use handoff_ledger::SlotLog;
use handoff_protocol::{RunState, SlotState};
use handoff_schemas::{
    Name, Problem, Status,
    job::Job,
    journal::{Event, Record, Sealed, Witness},
    result::Line,
};
use handoff_store::SealedRun;

use crate::{
    World,
    case::{Case, Lookups},
    standing::Present,
    unopened::{Gap, unopened},
};

#[derive(Clone, Debug)]
pub struct Observation {
    pub state: RunState,
    /// Its status and its error's code are those of `state`.
    pub line: Line,
    pub title: Option<String>,
    /// `None` when its folder or its job cannot be read.
    pub life: Option<Life>,
    /// Since when its result, or the ledger, has told of this state. `None` until an executor has looked.
    pub recorded_at: Option<DateTime<Utc>>,
    pub has_done_step: bool,
    /// A step that another plan for this slot tried and has not done. That plan's folder may be lost.
    pub left_by_twin: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Life {
    pub id: Sealed,
    pub created_at: DateTime<Utc>,
    pub expires_at: DateTime<Utc>,
    /// When people approved it, or answered its doubts. It could not go before.
    pub released_at: Vec<DateTime<Utc>>,
    /// For a run that is being sent.
    pub attempt: Option<Attempt>,
}

#[derive(Clone, Copy, Debug)]
pub struct Attempt {
    pub is_retry: bool,
    /// When its destination's `timeout` runs out.
    pub times_out_at: DateTime<Utc>,
}

pub fn observe(world: &dyn World, folder: &Path) -> Observation {
    observe_with(world, folder, &|name| world.job(name).map(Rc::new), &Lookups::default())
}

pub(crate) fn observe_with(
    world: &dyn World,
    folder: &Path,
    job: &dyn Fn(&Name) -> Result<Rc<Job>, Problem>,
    lookups: &Lookups,
) -> Observation {
    let run = match SealedRun::open(world.disk(), folder) {
        Ok(run) => run,
        Err(problem) => return unopened(world, folder, Gap::Folder(problem)),
    };
    let title = run.plan().decision.content.values().find_map(|content| content.title.clone());
    let observation = match job(&run.plan().job) {
        Ok(job) => {
            let case = Case::new(world, run, job, lookups.clone());
            match case.look() {
                Ok((lines, present)) => case.observation(&lines, present),
                Err(problem) => Observation::unread(folder, problem),
            }
        }
        Err(problem) => unopened(world, folder, Gap::Job(problem)),
    };
    Observation { title, ..observation }
}

impl Case<'_> {
    pub fn look(&self) -> Result<(SlotLog, Present), Problem> {
        loop {
            let (lines, state) = self.read_ledger()?;
            let present = self.present(&state, self.is_being_sent(&lines))?;
            // The send may have ended between our reading of its intent and our test of the lock.
            let may_be_over = matches!(present.state, RunState::InDoubt | RunState::Settling(_));
            if !may_be_over || self.ledger.read(self.plan().run.slot)?.bytes() == lines.bytes() {
                return Ok((lines, present));
            }
        }
    }

    fn attempt(&self, last: &Record, slot: &SlotState) -> Option<Attempt> {
        let Event::Intent { step, intent } = &last.event else { return None };
        let timeout = self.job.destinations.get(&intent.to).map(|to| to.timing().timeout).unwrap_or_default();
        Some(Attempt { is_retry: slot.step(step).attempts > 1, times_out_at: last.at + timeout })
    }

    fn observation(&self, lines: &SlotLog, present: Present) -> Observation {
        let answers = lines.records().iter().filter_map(|record| {
            matches!(record.event, Event::Settled { by: Witness::Operator, .. }).then_some(record.at)
        });
        let slot = SlotState::of(lines.records());
        let life = Life {
            attempt: lines.records().last().and_then(|last| self.attempt(last, &slot)),
            id: self.run.id(),
            created_at: self.plan().created_at,
            expires_at: self.plan().expiry_under(&self.job),
            released_at: answers.chain(present.approved_at).collect(),
        };
        let has_twin = slot.holder().is_some_and(|holder| holder.run == life.id.run && holder != life.id);
        let undone = slot.steps().find(|(_, step)| has_twin && !step.is_done());
        Observation {
            left_by_twin: undone.map(|(name, _)| name.to_owned()),
            state: present.state,
            line: self.line(present.result),
            title: None,
            life: Some(life),
            recorded_at: present.recorded_at,
            has_done_step: slot.steps().any(|(_, step)| step.is_done()),
        }
    }
}

impl Observation {
    /// For a run that has just been published or skipped, which needs no second look.
    pub fn of_success(line: &Line) -> Option<Self> {
        let state = [RunState::Published, RunState::Skipped]
            .into_iter()
            .find(|state| state.status() == line.status)?;
        Some(Self::bare(state, line.clone()))
    }

    /// A run whose records could not all be read.
    pub(crate) fn unread(folder: &Path, problem: Problem) -> Self {
        let state = match problem.code.status() {
            Status::Deferred | Status::Error => RunState::Unknown(problem.code),
            _ => RunState::stopped_by(problem.code),
        };
        Self::bare(state, Line::stopped(Some(folder), problem))
    }

    pub(crate) fn bare(state: RunState, line: Line) -> Self {
        Self {
            state,
            line,
            title: None,
            life: None,
            recorded_at: None,
            has_done_step: false,
            left_by_twin: None,
        }
    }
}
