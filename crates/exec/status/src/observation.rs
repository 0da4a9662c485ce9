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
    JobCache, RunContext, Teaser, World,
    result::line_of,
    run_status::RunStatus,
    unopened::{Unopened, observe_unopened},
};

#[derive(Clone, Debug)]
pub struct Observation {
    pub state: RunState,
    /// Its status and its error's code are those of `state`.
    pub line: Line,
    pub title: Option<String>,
    /// Only for a run that waits.
    pub teaser: Option<Teaser>,
    /// `None` when its folder or its job cannot be read.
    pub times: Option<RunTimes>,
    /// Since when its result, or the ledger, has told of this state. `None` until an executor has looked.
    pub recorded_at: Option<DateTime<Utc>>,
    pub has_done_step: bool,
    /// A step that another plan for this slot tried and has not done. That plan's folder may be lost.
    pub left_by_other_plan: Option<String>,
}

#[derive(Clone, Debug)]
pub struct RunTimes {
    pub id: Sealed,
    pub created_at: DateTime<Utc>,
    pub expires_at: DateTime<Utc>,
    /// When people approved it, or answered its doubts. It could not go before.
    pub released_at: Vec<DateTime<Utc>>,
    /// For a run that is being sent.
    pub attempt: Option<LastAttempt>,
}

#[derive(Clone, Copy, Debug)]
pub struct LastAttempt {
    pub is_retry: bool,
    /// When its destination's `timeout` runs out.
    pub times_out_at: DateTime<Utc>,
}

pub fn observe(world: &dyn World, folder: &Path) -> Observation {
    observe_with(world, folder, &|name| world.job(name).map(Rc::new), &JobCache::default())
}

pub(crate) fn observe_with(
    world: &dyn World,
    folder: &Path,
    job: &dyn Fn(&Name) -> Result<Rc<Job>, Problem>,
    cache: &JobCache,
) -> Observation {
    let run = match SealedRun::open(world.disk(), folder) {
        Ok(run) => run,
        Err(problem) => return observe_unopened(world, folder, Unopened::Folder(problem)),
    };
    let title = run.plan().decision.content.values().find_map(|content| content.title.clone());
    let observation = match job(&run.plan().job) {
        Ok(job) => {
            let context = RunContext::new(world, run, job, cache.clone());
            match RunStatus::read(&context) {
                Ok((log, status)) => Observation::of(&context, &log, status),
                Err(problem) => Observation::unread(folder, problem),
            }
        }
        Err(problem) => observe_unopened(world, folder, Unopened::Job(problem)),
    };
    Observation { title, ..observation }
}

impl LastAttempt {
    /// `None` unless the slot's last record is an intent.
    fn of(job: &Job, last: &Record, slot: &SlotState) -> Option<Self> {
        let Event::Intent { step, intent } = &last.event else { return None };
        let timeout = job.destinations.get(&intent.to).map(|to| to.timing().timeout).unwrap_or_default();
        Some(Self { is_retry: slot.step(step).attempts > 1, times_out_at: last.at + timeout })
    }
}

impl Observation {
    fn of(context: &RunContext<'_>, log: &SlotLog, status: RunStatus) -> Self {
        let is_answer =
            |record: &&Record| matches!(record.event, Event::Settled { by: Witness::Operator, .. });
        let answered_at = log.records().iter().filter(is_answer).map(|record| record.at);
        let slot = SlotState::of(log.records());
        let id = context.run.id();
        let times = RunTimes {
            attempt: log.records().last().and_then(|last| LastAttempt::of(&context.job, last, &slot)),
            id,
            created_at: context.plan().created_at,
            expires_at: context.plan().expiry_under(&context.job),
            released_at: answered_at.chain(status.approved_at).collect(),
        };
        let has_other_plan = slot.holder().is_some_and(|holder| holder.run == id.run && holder != id);
        let undone = slot.steps().find(|(_, step)| has_other_plan && !step.is_done());
        Self {
            left_by_other_plan: undone.map(|(effect, _)| effect.to_string()),
            state: status.state,
            line: line_of(context.run.folder(), status.result),
            teaser: (status.state == RunState::Waiting).then(|| Teaser::of(context)),
            title: None,
            times: Some(times),
            recorded_at: status.recorded_at,
            has_done_step: slot.steps().any(|(_, step)| step.is_done()),
        }
    }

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
            teaser: None,
            times: None,
            recorded_at: None,
            has_done_step: false,
            left_by_other_plan: None,
        }
    }
}
