//! One effect as it would be sent now, and why it would stop.

use std::time::Duration;

use chrono::{DateTime, Utc};
use handoff_protocol::{
    Delivery, EffectId, EffectRecord, Envelope, RecoveryStrategy, SendPreview, SlotState, StepAction,
    StepFacts, decide,
};
use handoff_schemas::{
    Code, Digest, Name, Problem,
    job::Destination,
    journal::{Intent, Outcome},
    result::SentRequest,
    text,
};
use handoff_store::SealedRun;

use crate::{
    InDoubt, NoRetry, PlannedEffect, RunContext, RunError,
    delivery::{delivery_of, is_address_needed},
    review::EXCERPT_CHARS_MAX,
};

/// Puts a delivery in its destination's envelope. A reader's gives a preview, and a sender's can also send.
pub type Prepare<'p, 'a, P> = &'p dyn Fn(&'a Destination, Delivery) -> Box<P>;

pub type StepPreview<'a> = PreparedStep<dyn SendPreview + 'a>;

pub struct PreparedStep<P: ?Sized> {
    /// The job's step that this effect is an instance of.
    pub step_id: Name,
    pub delivery: Delivery,
    pub prepared: Box<P>,
    pub intent: Intent,
    /// What leaves, as it is kept for the record.
    pub request: SentRequest,
    is_address_needed: bool,
    pub timeout: Duration,
    strategy: RecoveryStrategy,
    /// For when `strategy` is blind.
    why_no_retry: NoRetry,
}

impl<'a> StepPreview<'a> {
    /// `None` when the current job file no longer has the destination.
    pub fn preview(
        context: &'a RunContext<'_>,
        planned: &PlannedEffect<'_>,
        slot: &SlotState,
    ) -> Option<Self> {
        let preview = |to, delivery| context.world.preview(&context.job, to, delivery);
        Self::new(context, &context.run, planned, slot, &preview)
    }

    pub fn preview_doubt(
        context: &'a RunContext<'_>,
        id: &EffectId,
        slot: &SlotState,
    ) -> Result<Self, RunError> {
        let preview = |to, delivery| context.world.preview(&context.job, to, delivery);
        Self::of_doubt(context, id, slot, &preview)
    }
}

impl<P: SendPreview + ?Sized> PreparedStep<P> {
    /// `run` is the context's own, or the earlier run whose attempt is in doubt.
    /// `None` when the current job file no longer has the destination.
    pub fn new<'a>(
        context: &'a RunContext<'_>,
        run: &SealedRun,
        planned: &PlannedEffect<'_>,
        slot: &SlotState,
        prepare: Prepare<'_, 'a, P>,
    ) -> Option<Self> {
        let effect = planned.effect;
        let to = context.job.destinations.get(&effect.to)?;
        let delivery = delivery_of(context, run, planned, slot);
        let prepared = prepare(to, delivery.clone());
        let Envelope { action, fields, payload } = prepared.envelope();
        let request = SentRequest {
            action,
            fields,
            sha256: Digest::of(&payload),
            payload: text::shorten(&payload, EXCERPT_CHARS_MAX),
        };
        let intent = Intent {
            by: run.id(),
            key: delivery.key,
            to: effect.to.clone(),
            identity: to.identity().hash(),
            content: run.content_hash(effect),
            sent: request.sha256,
        };
        let mut step = Self {
            step_id: effect.id.clone(),
            strategy: prepared.strategy(),
            why_no_retry: NoRetry::BlindDestination,
            timeout: to.timing().timeout,
            delivery,
            prepared,
            intent,
            request,
            is_address_needed: is_address_needed(&context.job, run, &effect.id),
        };
        // A search or a key speaks only for the same bytes at the same place. If the job now points at another
        // server, that server's "not here" says nothing of the first request.
        let record = slot.step(&planned.id);
        if record.is_in_doubt() && record.intent.as_ref() != Some(&step.intent) {
            step.treat_as_blind(NoRetry::DestinationChanged);
        } else if record.is_in_doubt() && record.has_rival_attempts() {
            step.treat_as_blind(NoRetry::RivalAttempts);
        }
        Some(step)
    }

    /// The effect in doubt, as the run that attempted it sent it.
    pub fn of_doubt<'a>(
        context: &'a RunContext<'_>,
        id: &EffectId,
        slot: &SlotState,
        prepare: Prepare<'_, 'a, P>,
    ) -> Result<Self, RunError> {
        let record = slot.step(id);
        let in_run =
            |run: &SealedRun| Self::new(context, run, &PlannedEffect::find(run.plan(), id)?, slot, prepare);
        let step = match &record.intent {
            Some(intent) if intent.by == context.run.id() => in_run(&context.run),
            Some(intent) => {
                let folders = context.folders_of(intent.by.run).into_iter();
                // A folder that cannot be opened is as good as gone, and the error below says so.
                let mut runs =
                    folders.filter_map(|folder| SealedRun::open(context.world.disk(), &folder).ok());
                runs.find(|run| run.id() == intent.by).and_then(|run| in_run(&run))
            }
            None => None,
        };
        step.ok_or_else(|| in_doubt(id, record, NoRetry::DestinationGone, None, false))
    }

    pub fn id(&self) -> &EffectId {
        &self.delivery.step
    }

    pub fn strategy(&self) -> RecoveryStrategy {
        self.strategy
    }

    /// Leaves a keyed doubt to a person. See `may_repeat_unasked`.
    pub fn forbid_repeat(&mut self, is_overtaken: bool) {
        if let RecoveryStrategy::Keyed { .. } = self.strategy {
            self.treat_as_blind(if is_overtaken { NoRetry::Overtaken } else { NoRetry::RepeatRefused });
        }
    }

    fn treat_as_blind(&mut self, why: NoRetry) {
        self.strategy = RecoveryStrategy::Blind;
        self.why_no_retry = why;
    }

    pub fn next_action(&self, record: &EffectRecord, facts: StepFacts, now: DateTime<Utc>) -> StepAction {
        decide(record.state_for(self.intent.by), self.strategy, facts, now)
    }

    /// Why the step would stop before it did anything.
    pub fn first_stop(&self, slot: &SlotState, now: DateTime<Utc>) -> Option<RunError> {
        let record = slot.step(self.id());
        match self.next_action(record, StepFacts::default(), now) {
            StepAction::InDoubt => Some(self.in_doubt(record, false, None)),
            next if next == StepAction::Defer || record.is_in_doubt() => Some(self.deferred(record, None)),
            _ => None,
        }
    }

    /// Why the step's last attempt was deferred, if it was.
    pub(crate) fn last_delay(&self, slot: &SlotState) -> Option<RunError> {
        let record = slot.step(self.id());
        let is_ours = record.intent.as_ref().is_some_and(|intent| intent.by == self.intent.by);
        let was_deferred = matches!(record.outcome, Some(Outcome::NotSent { .. })) && !record.is_in_doubt();
        (is_ours && was_deferred).then(|| self.deferred(record, None))
    }

    pub fn not_sent(&self, cause: Problem) -> RunError {
        RunError::NotSent { effect: self.id().clone(), to: self.intent.to.clone(), cause: cause.into() }
    }

    pub fn unsettled(&self, cause: Problem) -> RunError {
        RunError::Unsettled { effect: self.id().clone(), to: self.intent.to.clone(), cause: cause.into() }
    }

    /// The stop for [`StepAction::Defer`].
    pub fn deferred(&self, record: &EffectRecord, failed_search: Option<&str>) -> RunError {
        let mut cause = match &record.outcome {
            Some(Outcome::NotSent { problem, .. }) => problem.clone(),
            _ => Problem::new(Code::Unavailable, last_cause(record), "check that the destination works"),
        };
        if let Some(at) = record.retry_at() {
            cause.message += &format!(". It asked for no retry before {}", text::time(at));
        }
        if !record.is_in_doubt() {
            return self.not_sent(cause);
        }
        if let Some(failure) = failed_search {
            cause.message += &format!(". The search for it failed: {failure}");
        }
        self.unsettled(cause)
    }

    /// The stop for [`StepAction::InDoubt`].
    pub fn in_doubt(
        &self,
        record: &EffectRecord,
        was_repeat_refused: bool,
        unclear_search: Option<&str>,
    ) -> RunError {
        let why_no_retry = match (unclear_search, self.strategy) {
            (Some(cause), _) => NoRetry::UnclearSearch(cause.into()),
            (None, RecoveryStrategy::Keyed { .. }) if was_repeat_refused => NoRetry::RepeatRefused,
            (None, RecoveryStrategy::Keyed { .. }) => NoRetry::KeyForgotten,
            (None, RecoveryStrategy::Searchable { .. } | RecoveryStrategy::Blind) => {
                self.why_no_retry.clone()
            }
        };
        let has_moved = record.intent.as_ref().is_some_and(|sent| sent.identity != self.intent.identity);
        let where_to_look = if has_moved { None } else { Some(self.prepared.where_to_look()) };
        in_doubt(self.id(), record, why_no_retry, where_to_look, self.is_address_needed)
    }
}

fn in_doubt(
    id: &EffectId,
    record: &EffectRecord,
    why_no_retry: NoRetry,
    where_to_look: Option<String>,
    is_address_needed: bool,
) -> RunError {
    RunError::InDoubt(Box::new(InDoubt {
        effect: id.clone(),
        to: record.intent.as_ref().map(|intent| intent.to.clone()),
        since: record.doubt().map(|doubt| doubt.first),
        last_cause: last_cause(record),
        why_no_retry,
        where_to_look,
        is_address_needed,
    }))
}

fn last_cause(record: &EffectRecord) -> String {
    match &record.outcome {
        Some(Outcome::MaybeSent { cause, .. }) => cause.clone(),
        Some(Outcome::NotSent { problem, .. } | Outcome::Failed { problem }) => {
            format!("on a later try, {problem}")
        }
        Some(Outcome::Done { .. }) | None => "no answer was recorded".into(),
    }
}
