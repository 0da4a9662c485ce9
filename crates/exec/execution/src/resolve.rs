//! `executor resolve`: a person tells the ledger what became of an effect in doubt. It sends nothing.

use std::path::Path;

use handoff_ledger::LeasePolicy;
use handoff_protocol::{SlotState, StepState};
use handoff_schemas::{
    Code, Name, Problem, RunId,
    journal::{Event, Witness},
    result::Line,
    text,
};
use handoff_status::{Hint, NextCommand, RunContext, observe, slot_reader, trace_file};

use crate::{SendingWorld, amend::amend_ledger, lock::require_no_running_command};

#[derive(Clone, Debug)]
pub enum Resolution {
    Done { url: Option<String> },
    NotDone,
}

/// Records what a person saw at the destination.
pub fn resolve(
    world: &dyn SendingWorld,
    folder: &Path,
    step: &str,
    resolution: Resolution,
    lease_policy: LeasePolicy,
) -> Line {
    if let Err(problem) = resolution.require_address() {
        return Line::stopped(Some(folder), problem);
    }
    amend_ledger(world, folder, lease_policy, |context, slot| {
        slot_reader::require_journals_known(context, slot.log())?;
        let record = slot.state().step(step);
        let planned = || context.plan().result.iter().map(|expected| expected.step.as_str());
        if !record.is_in_doubt() && !planned().any(|name| name == step) {
            let message = format!("the run has no step {}", text::quote(step));
            return Err(Problem::new(Code::Usage, message, text::suggest(step, planned())));
        }
        require_no_running_command(world, context, &step.into())
            .map_err(|error| error.to_problem(&context.name()))?;
        let (done, url) = match (resolution, record.state_for(context.run.id())) {
            (Resolution::NotDone, StepState::Done) => {
                let message = format!("step `{step}` is done, and a step that is done is never opened again");
                return Err(Problem::new(
                    Code::Usage,
                    message,
                    Hint::new("to send once more, plan a new slot: ")
                        .mention(NextCommand::Plan(context.job.name.clone(), None)),
                ));
            }
            (Resolution::Done { url: None }, StepState::Done)
            | (Resolution::NotDone, StepState::NotSent { .. }) => return Ok(()),
            (Resolution::Done { url }, _) => (true, url),
            (Resolution::NotDone, StepState::MaybeSent { .. } | StepState::Failed) => (false, None),
        };
        let was_never_tried = record.attempts == 0 && !record.is_done();
        // A step that was done by hand has no intent to name its items.
        if !slot.state().has_acted() {
            slot.set_pending_items(context.plan().items_of_whole_run());
        }
        slot.set_item_marks(context.plan().item_marks());
        slot.append(Event::Settled { step: step.into(), by: Witness::Operator, done, url }, world.now())?;
        if was_never_tried {
            tracing::warn!(
                "warning: the ledger has no attempt to send step `{step}`. It is now recorded as done by hand, \
                 and will never be sent"
            );
        }
        Ok(())
    })
}

/// Answers a doubt whose run cannot be opened, because its folder or its job is gone or broken.
/// `None` if the ledger has no doubt about that step.
pub fn resolve_lost(
    world: &dyn SendingWorld,
    job: &Name,
    run: RunId,
    step: &str,
    resolution: Resolution,
    lease_policy: LeasePolicy,
) -> Result<Option<Line>, Problem> {
    let folder = world.runs().run(job, run);
    let ledger = world.ledger(job);
    let is_in_doubt = |state: &SlotState| state.step(step).is_in_doubt();
    if RunContext::open(world, &folder).is_ok()
        || !is_in_doubt(&SlotState::of(ledger.read(run.slot)?.records()))
    {
        return Ok(None);
    }
    resolution.require_address()?;
    let mut slot = ledger.lock_with(run.slot, lease_policy)?;
    let trace = trace_file(&ledger, job, run.slot, &step.into());
    if let Some(pid) = world.running_command(&trace) {
        let message = format!("the command of step `{step}` is still running as process {pid}");
        return Err(Problem::new(Code::Locked, message, "wait for it or end it, then look again"));
    }
    if is_in_doubt(slot.state()) {
        let (done, url) = match resolution {
            Resolution::Done { url } => (true, url),
            Resolution::NotDone => (false, None),
        };
        slot.append(Event::Settled { step: step.into(), by: Witness::Operator, done, url }, world.now())?;
    }
    drop(slot);
    tracing::info!("recorded. Nothing was sent");
    handoff_store::wake(world.disk(), &world.runs());
    Ok(Some(observe(world, &folder).line))
}

impl Resolution {
    fn require_address(&self) -> Result<(), Problem> {
        match self {
            Self::Done { url: Some(url) } if !handoff_destinations::is_web_address(url) => Err(Problem::new(
                Code::Usage,
                "--url is not an http or https address",
                "give the whole address",
            )),
            Self::Done { .. } | Self::NotDone => Ok(()),
        }
    }
}
