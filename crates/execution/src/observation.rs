//! Where a run stands, for every reader. It takes no lock, writes nothing and sends nothing.

use std::{path::Path, rc::Rc};

use chrono::{DateTime, Utc};
use handoff_ledger::Lines;
use handoff_protocol::{RunState, SlotState};
use handoff_schemas::{
    Code, Name, Problem, RunId, Status,
    job::Job,
    journal::{Event, JOURNAL_FILE, Record, Sealed, Witness},
    result::Line,
    text::{self, shell_word},
};
use handoff_store::{SealedRun, read_report, stored_result, unavailable};

use crate::{
    World,
    case::{Case, Lookups},
    standing::Present,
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
    pub fn look(&self) -> Result<(Lines, Present), Problem> {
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

    fn observation(&self, lines: &Lines, present: Present) -> Observation {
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

    fn bare(state: RunState, line: Line) -> Self {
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

/// What could not be opened.
pub(crate) enum Gap {
    Folder(Problem),
    Job(Problem),
}

/// The ledger still speaks for such a run, so that a broken job or a lost folder hides no doubt.
pub(crate) fn unopened(world: &dyn World, folder: &Path, gap: Gap) -> Observation {
    let by_ledger = match place_in_home(world, folder) {
        Some((job, run)) => by_ledger(world, folder, &job, run, &gap),
        None => Ok(None),
    };
    let (Gap::Folder(problem) | Gap::Job(problem)) = gap;
    match by_ledger {
        Ok(Some(observation)) => observation,
        Ok(None) => Observation::unread(folder, problem),
        Err(of_ledger) => Observation::unread(folder, of_ledger),
    }
}

fn by_ledger(
    world: &dyn World,
    folder: &Path,
    job: &Name,
    run: RunId,
    gap: &Gap,
) -> Result<Option<Observation>, Problem> {
    let disk = world.disk();
    let ledger = world.ledger(job);
    let lines = ledger.read(run.slot)?;
    let slot = SlotState::of(lines.records());
    let is_gone = !disk.exists(folder).map_err(|error| unavailable(folder, &error))?;
    let cause = match gap {
        Gap::Folder(_) if is_gone => "its folder is gone".to_owned(),
        Gap::Folder(problem) | Gap::Job(problem) => problem.message.clone(),
    };
    let stopped = |problem: Problem| Observation {
        recorded_at: lines.records().last().map(|record| record.at),
        ..Observation::bare(RunState::stopped_by(problem.code), Line::stopped(Some(folder), problem))
    };

    if let Some(step) = slot.first_doubt() {
        let is_open = lines.records().last().is_some_and(|last| matches!(last.event, Event::Intent { .. }));
        if is_open && ledger.is_sending(run.slot) {
            return Ok(Some(Observation::bare(RunState::Sending, Line::new(folder, Status::Sealed))));
        }
        let to = text::list(slot.step(step).intent.iter().map(|intent| &intent.to));
        let message = format!("step `{step}` may have reached {to}, and no tick can settle that: {cause}");
        let resolve = format!("executor resolve {job}/{run} --step {}", shell_word(step));
        let hint =
            format!("mend that, or look at {to} and run one of:\n  {resolve} --done\n  {resolve} --not-done");
        return Ok(Some(stopped(Problem::new(Code::InDoubt, message, hint))));
    }
    match gap {
        Gap::Job(_) => {
            let journal = Lines::parse(read_report(disk, folder, JOURNAL_FILE)?.unwrap_or_default()).0;
            let result = stored_result(disk, folder)?.filter(|_| lines.bytes().starts_with(journal.bytes()));
            let ended = result.filter(|result| RunState::recorded(result).is_over());
            Ok(ended.map(|result| {
                let state = RunState::recorded(&result);
                let line = Line { url: result.url, error: result.error, ..Line::new(folder, result.status) };
                Observation { recorded_at: Some(result.written_at), ..Observation::bare(state, line) }
            }))
        }
        Gap::Folder(_) if !is_gone => Ok(None),
        Gap::Folder(_) => {
            // A run that never tried to send is named by its refusal alone.
            let mut named = lines.records().iter().rev().filter_map(|record| record.event.run());
            let own = slot.holder().or(named.find(|sealed| sealed.run == run));
            let refusal = own.and_then(|sealed| slot.refusal(sealed));
            let unsent = slot.steps().find(|(_, record)| !record.is_done());
            Ok(match (refusal, unsent) {
                (Some(refusal), _) => Some(stopped(refusal.clone())),
                (None, Some((step, _))) => Some(stopped(Problem::new(
                    Code::Unsealed,
                    format!("the ledger shows that step `{step}` was tried and is not done, and {cause}"),
                    format!(
                        "restore the folder, or plan the slot again: planner plan {job} --slot {}",
                        run.slot
                    ),
                ))),
                (None, None) if slot.has_acted() => {
                    Some(Observation::bare(RunState::Published, Line::new(folder, Status::Published)))
                }
                (None, None) => None,
            })
        }
    }
}

/// The job and the run that a folder's place names. A copy elsewhere may belong to another ledger.
fn place_in_home(world: &dyn World, folder: &Path) -> Option<(Name, RunId)> {
    let label = folder.strip_prefix(world.runs()).ok()?.to_str()?;
    let (job, run) = label.split_once('/')?;
    job.parse().ok().zip(run.parse().ok())
}
