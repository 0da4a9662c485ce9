//! Drives one step: asks the protocol for the next move, makes it, and asks again.

use std::time::Duration;

use handoff_destinations::{Delivery, Parcel, Search};
use handoff_disk::crash_point;
use handoff_ledger::LockedSlot;
use handoff_protocol::{Attempted, Class, Facts, Finding, Next, SlotState, StepRecord, decide};
use handoff_schemas::{
    Code, Digest, Problem,
    decision::Effect,
    journal::{Event, Intent, JOURNAL_FILE, Outcome, Witness},
    text::{self, shell_word},
};
use handoff_store::SealedRun;

use crate::case::Case;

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
    parcel: Box<dyn Parcel + 'a>,
    intent: Intent,
    class: Class,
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
        let parcel = case.world.wrap(&case.job, to, delivery.clone());
        let intent = Intent {
            by: run.id(),
            key: delivery.key,
            to: effect.to.clone(),
            identity: to.identity().hash(),
            content: run.plan().content_hash(effect, run.files()),
            sent: Digest::of(parcel.envelope().payload),
        };
        // A search or a key speaks only for the same bytes at the same place.
        let record = state.step(name);
        let (class, blind_because) = match parcel.class() {
            _ if record.is_in_doubt() && record.intent.as_ref() != Some(&intent) => {
                (Class::Blind, "its destination has changed since")
            }
            _ if record.is_in_doubt() && record.has_rival_attempts() => {
                (Class::Blind, "an adopted journal shows that more than one version of it may have been sent")
            }
            class => (class, "its destination is not marked `idempotent`, and cannot be searched"),
        };
        Some(Self { case, name, delivery, parcel, intent, class, blind_because })
    }

    pub fn parcel(&self) -> &dyn Parcel {
        &*self.parcel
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
        match self.next(record, Facts::default()) {
            Next::InDoubt => Some(self.in_doubt(record, Facts::default(), None)),
            next if next == Next::Defer || record.is_in_doubt() => Some(self.deferred(record, None)),
            _ => None,
        }
    }

    fn next(&self, record: &StepRecord, facts: Facts) -> Next {
        decide(record.state_for(self.intent.by), self.class, facts, self.case.world.now())
    }

    fn drive(&self, slot: &mut LockedSlot<'_>, goes_on: fn(&StepRecord) -> bool) -> Result<(), Stopped> {
        let (mut facts, mut found) = (Facts::default(), None);
        while goes_on(slot.state().step(self.name)) {
            let record = slot.state().step(self.name);
            match self.next(record, facts) {
                Next::Nothing => break,
                Next::Send => facts.note_attempt(self.send(slot)?),
                Next::Wait(time) => {
                    self.wait(time);
                    facts.note_wait();
                }
                Next::Search => facts.finding = Some(finding(found.insert(self.parcel.search()))),
                Next::Settle { done } => {
                    let url = if let Some(Search::Present { url }) = found.take() { url } else { None };
                    let event = Event::Settled { step: self.name.into(), by: Witness::Search, done, url };
                    let unrecorded = format!("the answer for step `{}` could not be recorded", self.name);
                    slot.append(event, self.case.world.now()).map_err(|problem| problem.about(unrecorded))?;
                }
                Next::Defer => return Err(self.deferred(record, found.as_ref()).into()),
                Next::InDoubt => return Err(self.in_doubt(record, facts, found.as_ref()).into()),
            }
        }
        Ok(())
    }

    fn wait(&self, time: Duration) {
        let (name, to) = (self.name, &self.intent.to);
        self.case.world.note(&format!(
            "{name}: waiting {time:.0?}, in case an earlier request is still on its way to `{to}`"
        ));
        self.case.world.wait(time);
    }

    /// Durable intent, act, durable outcome.
    fn send(&self, slot: &mut LockedSlot<'_>) -> Result<Attempted, Stopped> {
        let Self { case, name, .. } = self;
        // Nothing that goes wrong with a repeat may be told as if there had been no first request.
        let is_repeat = slot.state().step(name).is_in_doubt();
        if !is_repeat {
            self.require_condition()?;
        }
        let intent = slot
            .begin(name, self.intent.clone(), case.world.now())
            .map_err(|problem| if is_repeat { self.unsettled(problem) } else { self.not_sent(problem) })?;
        // The folder learns of the intent first, so that it can stand in for a ledger that is lost.
        let outcome = match case.run.write_report(case.world.disk(), JOURNAL_FILE, intent.lines().bytes()) {
            Err(problem) => Outcome::not_sent(problem),
            Ok(()) => {
                crash_point(format_args!("before send {name}"));
                let outcome = self.parcel.send(intent);
                crash_point(format_args!("after send {name}"));
                outcome
            }
        };
        let event = Event::Outcome { step: (*name).into(), outcome: outcome.clone() };
        slot.append(event, case.world.now())
            .map_err(|problem| self.unrecorded(&outcome, is_repeat, &problem))?;
        Ok(if matches!(outcome, Outcome::Failed { .. }) { Attempted::Refused } else { Attempted::Otherwise })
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

    fn not_sent(&self, problem: Problem) -> Problem {
        let hint = format!("{}\n  to resume: executor run {}", problem.hint, self.case.name());
        Problem {
            hint,
            ..problem.about(format!("step `{}` was not sent to `{}`", self.name, self.intent.to))
        }
    }

    fn unrecorded(&self, outcome: &Outcome, is_repeat: bool, problem: &Problem) -> Stopped {
        let (what, flags, receipt) = match outcome {
            Outcome::Done { url: Some(url) } => {
                (format!("is done, at {url}"), format!("--done --url {}", shell_word(url)), Some(url.clone()))
            }
            Outcome::Done { url: None } => ("is done".into(), "--done".into(), None),
            Outcome::NotSent { .. } | Outcome::Failed { .. } if is_repeat => {
                let what = "may have been done by an earlier request. Its repeat had no effect";
                (what.into(), "--done or --not-done".into(), None)
            }
            Outcome::NotSent { .. } | Outcome::Failed { .. } => {
                ("had no effect this time".into(), "--not-done".into(), None)
            }
            Outcome::MaybeSent { cause, .. } => {
                (format!("may have been done ({cause})"), "--done or --not-done".into(), None)
            }
        };
        let message = format!("step `{}` {what}, but that could not be recorded: {problem}", self.name);
        let (run, step) = (self.case.name(), shell_word(self.name));
        let hint = format!(
            "free some space and run `executor run {run}`. If it is still in doubt:\n  executor resolve {run} --step {step} {flags}"
        );
        Stopped { problem: Problem::new(Code::InDoubt, message, hint), receipt }
    }

    fn deferred(&self, record: &StepRecord, found: Option<&Search>) -> Problem {
        let until = record
            .retry_at()
            .map(|at| format!(". It asked for no retry before {}", text::time(at)))
            .unwrap_or_default();
        let mut problem = match &record.outcome {
            Some(Outcome::NotSent { problem, .. }) => problem.clone(),
            _ => Problem::new(Code::Unavailable, last_cause(record), "check that the destination works"),
        };
        problem.message += &until;
        if !record.is_in_doubt() {
            return self.not_sent(problem);
        }
        if let Some(Search::Unreachable(cause)) = found {
            problem.message += &format!(". The search for it failed: {cause}");
        }
        self.unsettled(problem)
    }

    fn unsettled(&self, problem: Problem) -> Problem {
        let hint = format!(
            "{}. The next run settles it by itself, and cannot send it twice:\n  executor run {}",
            problem.hint,
            self.case.name()
        );
        Problem {
            hint,
            ..problem.about(format!("step `{}` may have reached `{}`", self.name, self.intent.to))
        }
    }

    fn in_doubt(&self, record: &StepRecord, facts: Facts, found: Option<&Search>) -> Problem {
        let because = match (found, self.class) {
            (Some(Search::Unclear(cause)), _) => cause,
            (_, Class::Keyed { .. }) if facts.attempted == Some(Attempted::Refused) => {
                "the destination refused the repeat, which says nothing of the first request"
            }
            (_, Class::Keyed { .. }) => "the destination may no longer remember its key",
            _ => self.blind_because,
        };
        self.case.in_doubt(self.name, record, because, &self.parcel.where_to_look())
    }
}

impl Case<'_> {
    pub fn in_doubt(&self, step: &str, record: &StepRecord, because: &str, where_to_look: &str) -> Problem {
        let to = text::list(record.intent.iter().map(|intent| &intent.to));
        let when = record.doubt().map(|doubt| format!(" at {}", text::time(doubt.first))).unwrap_or_default();
        let message = format!(
            "step `{step}` may have reached {to}{when}: {}. It is not sent again, because {because}",
            last_cause(record)
        );
        let resolve = format!("executor resolve {} --step {}", self.name(), shell_word(step));
        let hint = format!("{where_to_look}, then run one of:\n  {resolve} --done\n  {resolve} --not-done");
        Problem::new(Code::InDoubt, message, hint)
    }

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

fn last_cause(record: &StepRecord) -> String {
    match &record.outcome {
        Some(Outcome::MaybeSent { cause, .. }) => cause.clone(),
        Some(Outcome::NotSent { problem, .. } | Outcome::Failed { problem }) => {
            format!("on a later try, {problem}")
        }
        Some(Outcome::Done { .. }) | None => "no answer was recorded".into(),
    }
}
