//! Drives one step: asks the protocol for the next move, makes it, and asks again.

mod stops;

use std::time::Duration;

use handoff_destinations::{Delivery, Dispatch, PreparedSend, Search};
use handoff_ledger::{LockedSlot, OpenIntent};
use handoff_protocol::{
    Attempted, Finding, RecoveryStrategy, SlotState, StepAction, StepFacts, StepRecord, decide,
};
use handoff_schemas::{
    Code, Digest, Problem,
    decision::Effect,
    journal::{Event, Intent, Outcome, Witness},
};
use handoff_store::SealedRun;
use handoff_sys::disk::crash_point;

pub(crate) use stops::AS_IT_WAS;

use crate::case::Case;

const REPEAT_REFUSED: &str = "the destination refused the repeat, which says nothing of the first request";

/// A step that stopped the run.
pub(crate) struct Stopped {
    pub problem: Problem,
    /// The address of an effect that happened but could not be recorded.
    pub receipt: Option<String>,
}

impl From<Problem> for Stopped {
    fn from(problem: Problem) -> Self {
        Self { problem, receipt: None }
    }
}

pub(crate) struct Step<'a> {
    case: &'a Case<'a>,
    name: &'a str,
    delivery: Delivery,
    prepared: Box<dyn PreparedSend + 'a>,
    intent: Intent,
    class: RecoveryStrategy,
    timeout: Duration,
    /// Why the step cannot be settled, if it is treated as blind.
    blind_because: &'static str,
}

impl<'a> Step<'a> {
    /// `run` is the case's own, or the earlier run whose attempt is in doubt.
    /// `None` when today's job no longer has the destination.
    pub fn new(
        case: &'a Case<'a>,
        run: &SealedRun,
        effect: &Effect,
        name: &'a str,
        state: &SlotState,
    ) -> Option<Self> {
        let to = case.job.destinations.get(&effect.to)?;
        let delivery = case.delivery(run, effect, name, state);
        let prepared = case.world.prepare(&case.job, to, delivery.clone());
        let intent = Intent {
            by: run.id(),
            key: delivery.key,
            to: effect.to.clone(),
            identity: to.identity().hash(),
            content: run.content_hash(effect),
            sent: Digest::of(prepared.envelope().payload),
        };
        // A search or a key speaks only for the same bytes at the same place.
        let record = state.step(name);
        let (class, blind_because) = match prepared.class() {
            _ if record.is_in_doubt() && record.intent.as_ref() != Some(&intent) => {
                (RecoveryStrategy::Blind, "its destination has changed since")
            }
            _ if record.is_in_doubt() && record.has_rival_attempts() => (
                RecoveryStrategy::Blind,
                "an adopted journal shows that more than one version of it may have been sent",
            ),
            class => (class, "its destination is not marked `idempotent`, and cannot be searched"),
        };
        Some(Self {
            case,
            name,
            delivery,
            prepared,
            intent,
            class,
            timeout: to.timing().timeout,
            blind_because,
        })
    }

    pub fn prepared(&self) -> &dyn PreparedSend {
        &*self.prepared
    }

    pub fn class(&self) -> RecoveryStrategy {
        self.class
    }

    /// Whether the artifact has tags, and the envelope would be the same without them.
    pub fn drops_tags(&self) -> bool {
        if self.delivery.tags.is_empty() {
            return false;
        }
        let Case { world, job, .. } = self.case;
        let untagged = Delivery { tags: Vec::new(), ..self.delivery.clone() };
        let without = world.prepare(job, &job.destinations[&self.intent.to], untagged).envelope();
        let with = self.prepared.envelope();
        with.fields == without.fields && with.payload == without.payload
    }

    /// Why the step's last attempt was put off, if it was.
    pub fn last_delay(&self, state: &SlotState) -> Option<Problem> {
        let record = state.step(self.name);
        let is_ours = record.intent.as_ref().is_some_and(|intent| intent.by == self.intent.by);
        let was_put_off = matches!(record.outcome, Some(Outcome::NotSent { .. })) && !record.is_in_doubt();
        (is_ours && was_put_off).then(|| self.deferred(record, None))
    }

    /// Leaves a keyed doubt to a person. See `may_repeat_unasked`.
    pub fn forbid_repeat(&mut self, is_overtaken: bool) {
        if let RecoveryStrategy::Keyed { .. } = self.class {
            self.class = RecoveryStrategy::Blind;
            self.blind_because = if is_overtaken {
                "a newer slot has acted since. `executor run` repeats it all the same, with the same key"
            } else {
                REPEAT_REFUSED
            };
        }
    }

    /// Goes on until the step is no longer in doubt. It sends only to repeat a keyed request.
    pub fn settle(&self, slot: &mut LockedSlot<'_>) -> Result<(), Stopped> {
        self.drive(slot, StepRecord::is_in_doubt)
    }

    /// Goes on until the step is done or has failed.
    pub fn finish(&self, slot: &mut LockedSlot<'_>) -> Result<(), Stopped> {
        self.drive(slot, |_| true)
    }

    /// Why the step would stop before it did anything.
    pub fn first_stop(&self, state: &SlotState) -> Option<Problem> {
        let record = state.step(self.name);
        match self.next(record, StepFacts::default()) {
            StepAction::InDoubt => Some(self.in_doubt(record, StepFacts::default(), None)),
            next if next == StepAction::Defer || record.is_in_doubt() => Some(self.deferred(record, None)),
            _ => None,
        }
    }

    fn next(&self, record: &StepRecord, facts: StepFacts) -> StepAction {
        decide(record.state_for(self.intent.by), self.class, facts, self.case.world.now())
    }

    fn drive(&self, slot: &mut LockedSlot<'_>, goes_on: fn(&StepRecord) -> bool) -> Result<(), Stopped> {
        let (mut facts, mut found) = (StepFacts::default(), None);
        while goes_on(slot.state().step(self.name)) {
            let record = slot.state().step(self.name);
            match self.next(record, facts) {
                StepAction::Nothing => break,
                StepAction::Send => facts.note_attempt(self.send(slot)?),
                StepAction::Wait(time) => {
                    self.wait(time);
                    facts.note_wait();
                }
                StepAction::Search => facts.finding = Some(finding(found.insert(self.prepared.search()))),
                StepAction::Settle { done } => {
                    let url = if let Some(Search::Present { url }) = found.take() { url } else { None };
                    let event = Event::Settled { step: self.name.into(), by: Witness::Search, done, url };
                    let unrecorded = format!("the answer for step `{}` could not be recorded", self.name);
                    slot.append(event, self.case.world.now()).map_err(|problem| problem.about(unrecorded))?;
                }
                StepAction::Defer => return Err(self.deferred(record, found.as_ref()).into()),
                StepAction::InDoubt => return Err(self.in_doubt(record, facts, found.as_ref()).into()),
            }
        }
        Ok(())
    }

    fn wait(&self, time: Duration) {
        let (name, to) = (self.name, &self.intent.to);
        tracing::info!(
            "{name}: waiting {time:.0?}, in case an earlier request is still on its way to `{to}`"
        );
        self.case.world.wait(time);
    }

    /// Sign in, durable intent, act, durable outcome.
    fn send(&self, slot: &mut LockedSlot<'_>) -> Result<Attempted, Stopped> {
        // Nothing that goes wrong with a repeat may be told as if there had been no first request.
        let is_repeat = slot.state().step(self.name).is_in_doubt();
        let unsent = |problem| if is_repeat { self.unsettled(problem) } else { self.not_sent(problem) };
        if !is_repeat {
            self.require_condition()?;
        }
        let outcome = match self.prepared.connect() {
            Ok(dispatch) => {
                let intent = slot.begin(self.name, self.intent.clone(), self.timeout, self.case.world.now());
                let outcome = self.dispatch(dispatch, intent.map_err(unsent)?);
                slot.append(self.outcome_event(&outcome), self.case.world.now())
                    .map_err(|problem| self.unrecorded(&outcome, is_repeat, &problem))?;
                outcome
            }
            Err(error) => {
                // It counts as an attempt, so that its wait is obeyed. One write leaves no moment of doubt.
                let outcome = Outcome::from(error);
                let intent = Event::Intent { step: self.name.into(), intent: self.intent.clone() };
                let now = self.case.world.now();
                slot.append_all([(intent, now), (self.outcome_event(&outcome), now)]).map_err(unsent)?;
                outcome
            }
        };
        Ok(if matches!(outcome, Outcome::Failed { .. }) { Attempted::Refused } else { Attempted::Otherwise })
    }

    fn dispatch(&self, dispatch: Dispatch<'_>, intent: OpenIntent<'_>) -> Outcome {
        let Self { case, name, .. } = self;
        // The folder learns of the intent first, so that it can stand in for a ledger that is lost.
        let copied = case.copy_journal(intent.lines());
        match copied.and_then(|()| intent.start()) {
            Err(problem) => Outcome::not_sent(problem),
            Ok(intent) => {
                crash_point(format_args!("before send {name}"));
                let outcome = dispatch(intent);
                crash_point(format_args!("after send {name}"));
                outcome
            }
        }
    }

    fn outcome_event(&self, outcome: &Outcome) -> Event {
        Event::Outcome { step: self.name.into(), outcome: outcome.clone() }
    }

    fn require_condition(&self) -> Result<(), Problem> {
        let job = &self.case.job;
        let id = self.name.split('[').next().unwrap_or_default();
        let Some(argv) = job.step(id).and_then(|step| step.when.as_ref()) else { return Ok(()) };
        self.case.world.condition(job, argv, &self.delivery).map_err(|cause| {
            self.not_sent(Problem::new(
                Code::Condition,
                format!("its `when` does not hold: {cause}"),
                "wait until it does",
            ))
        })
    }
}

impl Case<'_> {
    /// Fails while a command that a killed executor started for this step is still running.
    pub fn require_no_command(&self, step: &str) -> Result<(), Problem> {
        let trace = self.trace_of(step);
        let Some(pid) = self.world.running_command(&trace) else {
            // A leftover only takes up room, and the next attempt writes over it.
            let _ = self.world.disk().remove(&trace);
            return Ok(());
        };
        let message = format!(
            "the command of step `{step}` is still running as process {pid}, though its executor has gone"
        );
        Err(Problem::new(
            Code::Locked,
            message,
            format!("wait for it or end it, then run `executor run {}`", self.name()),
        ))
    }
}

fn finding(search: &Search) -> Finding {
    match search {
        Search::Present { .. } => Finding::Present,
        Search::Absent => Finding::Absent,
        Search::Unreachable(_) => Finding::Unreachable,
        Search::Unclear(_) => Finding::Unclear,
    }
}
