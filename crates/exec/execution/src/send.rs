//! Sends one effect: asks `handoff_protocol::decide` for the next move, makes it, and asks again.

use std::time::Duration;

use handoff_destinations::{Dispatch, PreparedSend, Search};
use handoff_ledger::{LedgerError, LockedSlot, OpenIntent};
use handoff_protocol::{Attempted, EffectId, EffectRecord, Finding, SlotState, StepAction, StepFacts};
use handoff_schemas::{
    Code, Problem,
    job::Job,
    journal::{Event, Outcome, Witness},
};
use handoff_status::{PlannedEffect, RunContext, RunError, step::PreparedStep};
use handoff_sys::disk::crash_point;

use crate::{SendingWorld, result_writer::ResultWriter};

pub(crate) struct StepSender<'a> {
    world: &'a dyn SendingWorld,
    job: &'a Job,
    pub step: PreparedStep<dyn PreparedSend + 'a>,
}

impl<'a> StepSender<'a> {
    /// `None` when the current job file no longer has the destination.
    pub fn new(
        world: &'a dyn SendingWorld,
        context: &'a RunContext<'_>,
        planned: &PlannedEffect<'_>,
        slot: &SlotState,
    ) -> Option<Self> {
        let job = &*context.job;
        let prepare = |to, delivery| world.prepare(job, to, delivery);
        let step = PreparedStep::new(context, &context.run, planned, slot, &prepare)?;
        Some(Self { world, job, step })
    }

    pub fn of_doubt(
        world: &'a dyn SendingWorld,
        context: &'a RunContext<'_>,
        effect: &EffectId,
        slot: &SlotState,
    ) -> Result<Self, RunError> {
        let job = &*context.job;
        let prepare = |to, delivery| world.prepare(job, to, delivery);
        let step = PreparedStep::of_doubt(context, effect, slot, &prepare)?;
        Ok(Self { world, job, step })
    }

    /// Goes on until the effect is no longer in doubt. It sends only to repeat a keyed request.
    pub fn settle(&self, slot: &mut LockedSlot<'_>, writer: &mut ResultWriter<'_>) -> Result<(), RunError> {
        self.drive(slot, writer, EffectRecord::is_in_doubt)
    }

    /// Goes on until the effect is done or has failed.
    pub fn finish(&self, slot: &mut LockedSlot<'_>, writer: &mut ResultWriter<'_>) -> Result<(), RunError> {
        self.drive(slot, writer, |_| true)
    }

    fn drive(
        &self,
        slot: &mut LockedSlot<'_>,
        writer: &mut ResultWriter<'_>,
        goes_on: fn(&EffectRecord) -> bool,
    ) -> Result<(), RunError> {
        let id = self.step.id();
        let mut facts = StepFacts::default();
        let mut last_search = None;
        while goes_on(slot.state().step(id)) {
            let record = slot.state().step(id);
            let action = self.step.next_action(record, facts, self.world.now());
            tracing::debug!(?action, strategy = ?self.step.strategy(), "{id}: deciding what to do next");
            match action {
                StepAction::Nothing => break,
                StepAction::Send => {
                    let attempted = self.send(slot, writer)?;
                    facts.note_attempt(attempted);
                }
                StepAction::Wait(time) => {
                    self.wait(time);
                    facts.note_wait();
                }
                StepAction::Search => {
                    let search = self.step.prepared.search();
                    facts.finding = Some(finding(&search));
                    last_search = Some(search);
                }
                StepAction::Settle { done } => {
                    let url = if let Some(Search::Present { url }) = last_search.take() { url } else { None };
                    let event = Event::Settled { step: id.to_string(), by: Witness::Search, done, url };
                    let unrecorded = format!("the answer for step `{id}` could not be recorded");
                    slot.append(event, self.world.now())
                        .map_err(|error| Problem::from(error).about(unrecorded))?;
                }
                StepAction::Defer => {
                    let failure = if let Some(Search::Unreachable(cause)) = &last_search {
                        Some(&**cause)
                    } else {
                        None
                    };
                    return Err(self.step.deferred(record, failure));
                }
                StepAction::InDoubt => {
                    let unclear =
                        if let Some(Search::Unclear(cause)) = &last_search { Some(&**cause) } else { None };
                    return Err(self.step.in_doubt(
                        record,
                        facts.attempted == Some(Attempted::Refused),
                        unclear,
                    ));
                }
            }
        }
        Ok(())
    }

    /// Signs in, makes the intent durable, sends, and makes the outcome durable.
    fn send(&self, slot: &mut LockedSlot<'_>, writer: &mut ResultWriter<'_>) -> Result<Attempted, RunError> {
        let step = &self.step;
        let id = step.id();
        // If a repeat fails, "was not sent" would be false: the first request may have arrived.
        let is_repeat = slot.state().step(id).is_in_doubt();
        let unsent = |error: LedgerError| {
            if is_repeat { step.unsettled(error.into()) } else { step.not_sent(error.into()) }
        };
        if !is_repeat {
            self.require_condition()?;
        }
        let outcome = match step.prepared.connect() {
            Ok(dispatch) => {
                let intent =
                    slot.begin(id, step.intent.clone(), step.timeout, self.world.now()).map_err(unsent)?;
                writer.note_sent(id, &step.request);
                let outcome = send_request(id, dispatch, intent, writer);
                let event = Event::Outcome { step: id.to_string(), outcome: outcome.clone() };
                if let Err(cause) = slot.append(event, self.world.now()) {
                    return Err(RunError::Unrecorded {
                        effect: id.clone(),
                        outcome: Box::new(outcome),
                        is_repeat,
                        cause: Box::new(cause),
                    });
                }
                outcome
            }
            Err(error) => {
                // A refused sign-in counts as an attempt, so that its `Retry-After` is obeyed. The intent and the
                // outcome are one write, or a kill between them would leave a doubt about a request never made.
                let outcome = Outcome::from(error);
                let intent = Event::Intent { step: id.to_string(), intent: step.intent.clone() };
                let answer = Event::Outcome { step: id.to_string(), outcome: outcome.clone() };
                let now = self.world.now();
                slot.append_all([(intent, now), (answer, now)]).map_err(unsent)?;
                outcome
            }
        };
        Ok(if matches!(outcome, Outcome::Failed { .. }) { Attempted::Refused } else { Attempted::Otherwise })
    }

    fn wait(&self, time: Duration) {
        let id = self.step.id();
        let to = &self.step.intent.to;
        tracing::info!("{id}: waiting {time:.0?}, in case an earlier request is still on its way to `{to}`");
        self.world.wait(time);
    }

    fn require_condition(&self) -> Result<(), RunError> {
        let Some(argv) = self.job.step(&self.step.step_id).and_then(|step| step.when.as_ref()) else {
            return Ok(());
        };
        self.world.condition(self.job, argv, &self.step.delivery).map_err(|cause| {
            let message = format!("its `when` does not hold: {cause}");
            self.step.not_sent(Problem::new(Code::Condition, message, "wait until it does"))
        })
    }
}

/// The one place where a run's request is sent.
fn send_request(
    id: &EffectId,
    dispatch: Dispatch<'_>,
    intent: OpenIntent<'_>,
    writer: &mut ResultWriter<'_>,
) -> Outcome {
    // The folder learns of the intent first, so that it can stand in for a ledger that is lost.
    if let Err(problem) = writer.copy_journal(intent.log()) {
        return Outcome::not_sent(problem);
    }
    let intent = match intent.start() {
        Ok(intent) => intent,
        Err(error) => return Outcome::not_sent(error.into()),
    };
    crash_point(format_args!("before send {id}"));
    let outcome = dispatch(intent);
    crash_point(format_args!("after send {id}"));
    outcome
}

fn finding(search: &Search) -> Finding {
    match search {
        Search::Present { .. } => Finding::Present,
        Search::Absent => Finding::Absent,
        Search::Unreachable(_) => Finding::Unreachable,
        Search::Unclear(_) => Finding::Unclear,
    }
}
