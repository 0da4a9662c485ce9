//! `executor run`: the only path on which anything is sent.

use std::path::Path;

use handoff_ledger::LockedSlot;
use handoff_protocol::SlotState;
use handoff_schemas::{
    Problem,
    job::OnFailure,
    result::{Line, StepStatus},
};
use handoff_store::{Pause, SealedRun};

use crate::{
    World,
    admission::Verdict,
    case::Case,
    report::Ending,
    step::{Step, Stopped},
};

/// Runs a sealed folder, or resumes it.
pub fn run(world: &dyn World, folder: &Path) -> Line {
    let attempt = || {
        let case = Case::open(world, folder)?;
        let mut slot = case.lock()?;
        let mut ending = Ending::new(&case);
        ending.stopped = case.act(&mut slot, &mut ending).err();
        Ok(case.report(&slot, ending))
    };
    attempt().unwrap_or_else(|problem| Line::stopped(Some(folder), problem))
}

impl Case<'_> {
    fn act(&self, slot: &mut LockedSlot<'_>, ending: &mut Ending) -> Result<(), Stopped> {
        loop {
            match self.verdict(slot.state())? {
                Verdict::Conclude => return Ok(()),
                Verdict::Stop(problem) => return Err(problem.into()),
                Verdict::Record(event) => slot.append(event, self.world.now())?,
                Verdict::Settle { step } => {
                    self.require_no_pause()?;
                    self.require_no_command(&step)?;
                    self.step_in_doubt(&step, slot.state())?.settle(slot)?;
                }
                Verdict::Act => {
                    self.require_no_pause()?;
                    ending.scope = self.check_fully()?;
                    if !slot.state().has_acted() {
                        self.require_pins(&mut ending.scope)?;
                    }
                    return self.send_steps(slot, ending);
                }
            }
        }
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
            let stops = self.job.step(&effect.id).is_none_or(|step| step.on_failure == OnFailure::Stop);
            match result.status {
                StepStatus::Failed if stops => break,
                StepStatus::Published if !is_done => {
                    self.world.note(
                        format!("{name}: sent to `{}` {}", effect.to, result.url.unwrap_or_default())
                            .trim_end(),
                    );
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(crate) fn require_no_pause(&self) -> Result<(), Problem> {
        Pause::require_none(self.world.disk(), &self.world.runs(), &self.job.name)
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
            self.in_doubt(name, record, because, "look for it at the destination that the job had then")
        })
    }
}
