//! Each effect of a plan, in words. Nothing here knows one kind of destination from another.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use handoff_protocol::{Delivery, Envelope, RecoveryStrategy, SlotState};
use handoff_schemas::{
    Name,
    decision::Effect,
    job::{Destination, Identity, OnFailure},
    journal::Sealed,
    placeholder::{self, Placeholder},
    plan::{Plan, StoredPlan},
    result::{SentRequest, StepStatus},
    text::{self, shell_word},
};
use handoff_store::SealedRun;
use serde::Serialize;

use super::{items::RunItems, status::ReviewStatus, target::ReviewTarget};
use crate::{
    PlannedEffect, RunContext, RunError, item_guard::withheld, once_per::period_of, step::StepPreview,
};

#[derive(Debug, Serialize)]
pub struct EffectView {
    pub step: String,
    pub to: Name,
    pub status: StepStatus,
    /// Such as `will publish "This week" to devto (forem, https://dev.to)`.
    pub summary: String,
    /// It has not been sent, and will be once nothing holds the run back.
    pub is_ahead: bool,
    pub runs_a_program: bool,
    /// It cannot be retried if it is interrupted.
    pub is_blind: bool,
    /// Its parameters, what it was chosen from, and what it waits for.
    pub notes: Vec<String>,
    pub url: Option<String>,
    /// Its item's place in `items`.
    pub item: Option<usize>,
    /// What will leave, or what left at its last attempt. Null where that cannot be known.
    pub envelope: Option<Envelope>,
    /// Whether it has had an attempt, so that `envelope` is of the past.
    pub was_tried: bool,
}

impl EffectView {
    pub fn needs_care(&self) -> bool {
        self.runs_a_program || self.is_blind
    }

    pub fn sign(&self) -> char {
        match self.status {
            StepStatus::Published => '=',
            StepStatus::Failed => 'x',
            StepStatus::InDoubt => '?',
            StepStatus::NotStarted | StepStatus::Deferred if !self.is_ahead => '-',
            StepStatus::NotStarted | StepStatus::Deferred if self.needs_care() => '!',
            StepStatus::NotStarted | StepStatus::Deferred => '+',
        }
    }
}

pub(super) fn effect_views(
    target: &ReviewTarget<'_>,
    review_status: &ReviewStatus,
    state: &SlotState,
    items: &RunItems,
    is_open: bool,
) -> Vec<EffectView> {
    let plan = target.run().plan();
    let context = target.context().filter(|context| context.checked.is_ok());
    let withheld = withheld(target.run(), state);
    let sent = sent_requests(target, state);
    let view = |(index, planned): (usize, PlannedEffect<'_>)| {
        let effect = planned.effect;
        let record = state.step(&planned.id);
        let is_left_to_repair = record.intent.as_ref().is_some_and(|intent| intent.by.run > plan.run);
        let result = review_status.steps.get(index).filter(|_| !is_left_to_repair);
        let status = result.map_or(StepStatus::NotStarted, |result| result.status);
        let (withheld, held_by) = (withheld.get(&planned.id), state.step(&planned.id).held_by);
        let is_ahead =
            is_open && withheld.is_none() && matches!(status, StepStatus::NotStarted | StepStatus::Deferred);
        let tense = match status {
            _ if is_left_to_repair => "left it to a repair to",
            _ if withheld.is_some() => "will not",
            _ if held_by.is_some() => "was held back, and did not",
            StepStatus::Published => "did",
            StepStatus::Failed => "failed to",
            StepStatus::InDoubt if review_status.is_being_sent => "is trying to",
            StepStatus::InDoubt => "is in doubt: it tried to",
            StepStatus::NotStarted | StepStatus::Deferred if is_ahead => "will",
            StepStatus::NotStarted | StepStatus::Deferred => "will not",
        };
        let step = context
            .filter(|_| withheld.is_none() && held_by.is_none())
            .and_then(|context| StepPreview::preview(context, &planned, state));
        // Today's job says nothing of an attempt that it would make otherwise.
        let tried = record.intent.as_ref().filter(|_| !is_ahead && status != StepStatus::NotStarted);
        let step = step.filter(|step| {
            tried.is_none_or(|intent| {
                (intent.sent, intent.identity) == (step.intent.sent, step.intent.identity)
            })
        });
        let as_sent = tried.and_then(|intent| {
            sent.get(&intent.by)?.get(&*planned.id).filter(|request| request.sha256 == intent.sent)
        });
        let request = as_sent.or(step.as_ref().map(|step| &step.request)).cloned();
        let is_blind = step.as_ref().is_some_and(|step| step.prepared.strategy() == RecoveryStrategy::Blind);
        let identity = plan.constraints.destinations.get(&effect.to);
        let mut notes = notes(plan, effect);
        if let Some(intent) = tried.filter(|_| request.is_none()) {
            notes.push(format!(
                "its request was not kept, and today's job would make another; it had the SHA-256 {}",
                intent.sent.short()
            ));
        }
        let to = target
            .context()
            .and_then(|context| context.job.destinations.get(&effect.to))
            .filter(|_| tried.is_none() || step.is_some());
        if !effect.params.is_empty() && to.is_some_and(|to| !to.takes_params()) {
            notes.push(format!("its parameters are not sent to {}", effect.to));
        }
        let dropped = effect
            .params
            .keys()
            .filter(|name| to.is_some_and(|to| to.takes_params() && !to.takes_param(name)));
        notes.extend(dropped.map(|name| format!("`{name}` is not sent to {}", effect.to)));
        if to.is_some_and(Destination::drops_title)
            && step.as_ref().is_some_and(|step| step.delivery.title.is_some())
        {
            notes.push(format!("its title is not sent to {}", effect.to));
        }
        if context.zip(step.as_ref()).is_some_and(|(context, step)| drops_tags(context, step)) {
            notes.push(format!("its tags are not sent to {}", effect.to));
        }
        let period = period_of(&effect.id, plan, context.map(|context| &*context.job));
        notes.extend(match (withheld, held_by) {
            (Some(RunError::Unwritten { cause, .. }), _) => {
                Some(format!("its text could not be written: {cause}"))
            }
            (Some(RunError::ItemStopped { by, .. }), _) => {
                Some(format!("`{by}` comes first, and is not sent"))
            }
            (_, Some(slot)) => {
                Some(format!("the slot {slot} had this effect within `once_per`, or may have"))
            }
            _ => period
                .filter(|_| is_ahead)
                .map(|period| format!("held back if it was done in the last {period}")),
        });
        if is_blind && is_ahead {
            notes.push("not retried if interrupted".into());
        }
        EffectView {
            step: planned.id.to_string(),
            to: effect.to.clone(),
            status,
            summary: format!("{tense} {}", describe_action(plan, effect, identity)),
            is_ahead,
            is_blind,
            runs_a_program: identity.is_some_and(|identity| identity.argv.is_some()),
            notes,
            url: result.and_then(|result| result.url.clone()),
            item: items.of_effect.get(&*planned.id).copied(),
            envelope: request.map(|SentRequest { action, fields, payload, .. }| Envelope {
                action,
                fields,
                payload,
            }),
            was_tried: tried.is_some(),
        }
    };
    PlannedEffect::all(plan).enumerate().map(view).collect()
}

/// Those of this run, and of each earlier one that made a step's latest attempt.
fn sent_requests(
    target: &ReviewTarget<'_>,
    state: &SlotState,
) -> HashMap<Sealed, BTreeMap<String, SentRequest>> {
    let (disk, own) = (target.world.disk(), target.run());
    let senders: BTreeSet<_> =
        state.steps().filter_map(|(_, record)| Some(record.intent.as_ref()?.by.run)).collect();
    // If they cannot be read, each request is made again and held against the ledger.
    let of_run = |run: &SealedRun| (run.id(), run.sent_requests(disk).unwrap_or_default());
    let earlier =
        senders.range(..own.id().run).filter_map(|id| SealedRun::open(disk, &target.relative(*id)?).ok());
    earlier.map(|run| of_run(&run)).chain([of_run(own)]).collect()
}

/// Whether the artifact has tags, and the envelope would be the same without them.
fn drops_tags(context: &RunContext<'_>, step: &StepPreview<'_>) -> bool {
    if step.delivery.tags.is_empty() {
        return false;
    }
    let to = &context.job.destinations[&step.intent.to];
    let untagged = Delivery { tags: Vec::new(), ..step.delivery.clone() };
    let without = context.world.preview(&context.job, to, untagged).envelope();
    let with = step.prepared.envelope();
    with.action == without.action && with.fields == without.fields && with.payload == without.payload
}

/// Such as "3 steps, to `site`, `tracker`".
pub(super) fn gist(plan: &Plan) -> String {
    let places = text::list(plan.constraints.destinations.keys());
    format!("{}, to {places}", super::counted(plan.decision.steps.len() as u64, "step"))
}

/// What the effect does, as it follows "will".
pub(super) fn describe_action(plan: &Plan, effect: &Effect, identity: Option<&Identity>) -> String {
    let title = effect.send.as_ref().and_then(|name| plan.decision.content.get(name)?.title.as_ref());
    let sent =
        title.map(|title| format!("\"{title}\"")).or_else(|| effect.send.as_ref().map(ToString::to_string));
    if let Some(Identity { argv: Some(argv), env, .. }) = identity {
        let filled = |word: &String| {
            placeholder::fill_argument(word, |found| match found {
                Placeholder::Param(name) => effect.params.get(name).cloned(),
                Placeholder::StepUrl(_) => None,
            })
        };
        let variables = env.iter().map(|(name, value)| format!("{name}={}", shell_word(value)));
        let words: Vec<_> = variables.chain(argv.iter().map(|word| shell_word(&filled(word)))).collect();
        let input = sent.map(|sent| format!(", with {sent} as its input")).unwrap_or_default();
        return format!("run {}{input}", words.join(" "));
    }
    let place = format!("{} ({})", effect.to, identity.map(describe_identity).unwrap_or_default());
    match sent {
        Some(sent) if title.is_some() => format!("publish {sent} to {place}"),
        Some(sent) => format!("send {sent} to {place}"),
        None => format!("call {place}"),
    }
}

/// All that a destination is known by. Every field is named, so that a new one cannot go unshown.
fn describe_identity(
    Identity { kind, address, account, recipients, visibility, argv: _, env: _ }: &Identity,
) -> String {
    let parts = [
        Some(kind.clone()),
        address.as_ref().map(ToString::to_string),
        account.as_ref().map(|account| format!("as {account}")),
        (!recipients.is_empty()).then(|| format!("for {}", recipients.join(" "))),
        visibility.clone(),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

pub(super) fn notes(plan: &StoredPlan, effect: &Effect) -> Vec<String> {
    let mut notes: Vec<_> = effect.params.iter().map(|(name, value)| format!("{name} = {value}")).collect();
    // A command's are in its command line.
    let request = plan.constraints.destinations.get(&effect.to).filter(|identity| identity.argv.is_none());
    let settings = request.into_iter().flat_map(|identity| &identity.env);
    notes.extend(settings.map(|(name, template)| format!("{name}: {template}")));
    let Some(step) = plan.constraints.steps.iter().find(|step| step.id == effect.id) else { return notes };
    if step.to.0.len() > 1 {
        notes.push(format!(
            "chosen from: {}",
            step.to.0.iter().map(|to| &**to).collect::<Vec<_>>().join(", ")
        ));
    }
    notes.extend(step.when.as_ref().map(|argv| format!("waits until `{}` succeeds", argv.join(" "))));
    let rules = plan.step_rules(&effect.id);
    notes.extend(rules.reply_to.as_ref().map(|step| format!("as a reply to the post of `{step}`")));
    notes.extend(
        rules
            .pull_request
            .as_ref()
            .map(|step| format!("as a pull request from the branch that `{step}` pushes")),
    );
    if rules.skips_item {
        notes.push("if it fails, only the other items go on".into());
    } else if step.on_failure != OnFailure::Stop {
        notes.push("later steps go on if it fails".into());
    }
    notes
}
