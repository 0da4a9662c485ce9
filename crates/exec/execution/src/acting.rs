//! `executor run`: the only path on which anything is sent.

use std::path::Path;

use handoff_ledger::LockedSlot;
use handoff_protocol::{RunState, SlotState, may_repeat_unasked};
use handoff_schemas::{
    Code, Problem, Status,
    journal::{Event, Sealed},
    result::{Line, StepStatus},
};
use handoff_store::{Pause, SealedRun};

use crate::{
    World,
    admission::Verdict,
    case::Case,
    report::Ending,
    step::{AS_IT_WAS, Step, Stopped},
};

/// A person may finish a run that a newer slot has overtaken. A tick may not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Caller {
    Person,
    Tick,
    /// A tick that has put off a run which goes first. It records where this one stands, and begins no step.
    HeldTick,
}

/// Runs a sealed folder, or resumes it.
pub fn run(world: &dyn World, folder: &Path) -> Line {
    let line = Case::open(world, folder).and_then(|case| case.run_as(Caller::Person));
    line.unwrap_or_else(|problem| Line::stopped(Some(folder), problem))
}

impl<'w> Case<'w> {
    pub(crate) fn run_as(&self, caller: Caller) -> Result<Line, Problem> {
        let mut left_to_person = None;
        loop {
            let mut slot = self.lock()?;
            let mut ending = Ending::new(self);
            let older = match self.act(&mut slot, &mut ending, caller, left_to_person) {
                Ok(Some(older)) => older,
                acted => {
                    ending.stopped = acted.err();
                    return Ok(self.conclude(&slot, ending));
                }
            };
            // One lock covers all of the job's slots.
            drop(slot);
            match older.settle_doubts() {
                Ok(()) => {}
                // A doubt that has turned out to need a person blocks nothing.
                Err(cause) if cause.code == Code::InDoubt => left_to_person = Some(older.run.id()),
                Err(cause) => {
                    let slot = self.lock()?;
                    ending.stopped = Some(self.held_by(&older, &cause).into());
                    return Ok(self.conclude(&slot, ending));
                }
            }
        }
    }

    /// Goes as far as it can. Returns an older run if that one's doubt must be settled first.
    fn act(
        &self,
        slot: &mut LockedSlot<'_>,
        ending: &mut Ending,
        caller: Caller,
        left_to_person: Option<Sealed>,
    ) -> Result<Option<Case<'w>>, Stopped> {
        loop {
            let findings = self.findings(slot.state())?;
            let is_overtaken = findings.facts.is_overtaken;
            match self.verdict_on(slot.state(), &findings) {
                Verdict::Conclude => {
                    ending.unsendable = findings.progress.unsendable;
                    return Ok(None);
                }
                Verdict::Stop(problem) => return Err(problem.into()),
                Verdict::Record(Event::Refused { problem, .. })
                    if problem.code == Code::Expired && is_overtaken && caller != Caller::Person =>
                {
                    return Err(self.unfinished(&findings).into());
                }
                Verdict::Record(event) => slot.append(event, self.world.now())?,
                Verdict::RefuseRepeats(repeats) => {
                    let event =
                        Event::Refused { of: self.run.id(), problem: repeats.problem(&self.job.name) };
                    slot.append_with_items([(event, self.world.now(), repeats.items)])?;
                }
                Verdict::Settle { step } => self.settle(slot, &step, caller, is_overtaken)?,
                Verdict::Act if findings.progress.failure.is_some() => {
                    ending.unsendable = findings.progress.unsendable;
                    return Ok(None);
                }
                Verdict::Act if is_overtaken && caller != Caller::Person => {
                    return Err(self.unfinished(&findings).into());
                }
                Verdict::Act if caller == Caller::HeldTick => {
                    let message = "another run of this job goes first, and has been put off";
                    return Err(
                        Problem::new(Code::Locked, message, "a tick sends this one in its turn").into()
                    );
                }
                Verdict::Act => {
                    self.require_no_pause()?;
                    if let Some(older) =
                        self.older_doubt()?.filter(|older| Some(older.run.id()) != left_to_person)
                    {
                        return Ok(Some(older));
                    }
                    ending.scope = self.check_fully()?;
                    if !slot.state().has_acted() {
                        self.require_pins(&mut ending.scope)?;
                    }
                    if !slot.lines().has_items_of(self.run.id()) {
                        slot.act_on(self.plan().items());
                    }
                    return self.send_steps(slot, ending).map(|()| None);
                }
            }
        }
    }

    fn settle(
        &self,
        slot: &mut LockedSlot<'_>,
        name: &str,
        caller: Caller,
        is_overtaken: bool,
    ) -> Result<(), Stopped> {
        self.require_no_command(name)?;
        let mut step = self.step_in_doubt(name, slot.state())?;
        if caller != Caller::Person && !may_repeat_unasked(slot.state().step(name), is_overtaken) {
            step.forbid_repeat(is_overtaken);
        }
        // A doubt that needs a person is told through a pause too.
        if let Some(doubt) = step.first_stop(slot.state()).filter(|stop| stop.code == Code::InDoubt) {
            return Err(doubt.into());
        }
        self.require_no_pause()?;
        step.settle(slot)
    }

    /// Settles the slot's doubts for a newer run's sake, and starts no other step.
    fn settle_doubts(&self) -> Result<(), Problem> {
        let mut slot = self.lock()?;
        let is_overtaken = self.overtaking_slot()?.is_some();
        while let Some(step) = slot.state().first_doubt().map(str::to_owned) {
            if let Err(stopped) = self.settle(&mut slot, &step, Caller::Tick, is_overtaken) {
                let problem = stopped.problem.clone();
                self.conclude(&slot, Ending { stopped: Some(stopped), ..Ending::new(self) });
                return Err(problem);
            }
        }
        self.report(&slot, self.standing(slot.state()));
        Ok(())
    }

    /// Writes the result of an attempt.
    fn conclude(&self, slot: &LockedSlot<'_>, ending: Ending) -> Line {
        let mut result = self.result(slot.state(), ending);
        // "Put off" promises that a tick will go on. For an overtaken run, or a refused repeat, none will.
        if result.status == Status::Deferred
            && slot.state().has_acted()
            && let Ok(present) = self.present_after(slot.state(), Some(result.clone()), false)
            && matches!(present.state, RunState::Unfinished | RunState::InDoubt)
        {
            let cause = result.error.as_ref().and_then(|problem| problem.message.lines().next());
            tracing::info!("{}", cause.unwrap_or_default());
            result = present.result;
        }
        self.report(slot, result)
    }

    fn send_steps(&self, slot: &mut LockedSlot<'_>, ending: &mut Ending) -> Result<(), Stopped> {
        for (effect, expected) in self.plan().effects() {
            let name = &expected.step;
            let is_done = slot.state().step(name).is_done();
            if !is_done {
                self.require_no_pause()?;
                self.require_no_rejection(slot)?;
            }
            if !is_done && let Err(problem) = self.require_urls(effect, name, slot.state()) {
                ending.unsendable.insert(name.clone(), problem);
            } else if !is_done && let Some(step) = Step::new(self, &self.run, effect, name, slot.state()) {
                step.finish(slot).inspect_err(|_| ending.stopped_at = Some(name.clone()))?;
            }
            let result = self.step_result(effect, expected, slot.state(), ending);
            match result.status {
                StepStatus::Failed if self.stops_on_failure(effect) => break,
                StepStatus::Published if !is_done => {
                    tracing::info!(
                        "{}",
                        format!("{name}: sent to `{}` {}", effect.to, result.url.unwrap_or_default())
                            .trim_end()
                    );
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(crate) fn require_no_pause(&self) -> Result<(), Problem> {
        Pause::require_none(self.world.disk(), &self.world.runs(), &self.job)
    }

    /// The step in doubt, as the run that attempted it sent it.
    pub fn step_in_doubt<'a>(&'a self, name: &'a str, state: &SlotState) -> Result<Step<'a>, Problem> {
        let record = state.step(name);
        let in_run = |run: &SealedRun| {
            let (effect, _) = run.plan().effects().find(|(_, expected)| expected.step == name)?;
            Step::new(self, run, effect, name, state)
        };
        let step = record.intent.as_ref().and_then(|intent| {
            if intent.by == self.run.id() {
                return in_run(&self.run);
            }
            let mut found = self
                .places_of(intent.by.run)
                .into_iter()
                .filter_map(|folder| SealedRun::open(self.world.disk(), &folder).ok());
            in_run(&found.find(|run| run.id() == intent.by)?)
        });
        step.ok_or_else(|| {
            let because = "the run that sent it, or its destination, is gone";
            self.in_doubt(name, record, because, AS_IT_WAS)
        })
    }
}
