//! Gathers the facts on which `handoff_protocol::admit` admits a run, and says what its answer asks for.

mod items;
mod order;

use chrono::{DateTime, Utc};
use handoff_approvals::Tally;
use handoff_protocol::{Admission, EffectId, RunFacts, SlotState, admit};
use handoff_schemas::{Name, Problem, RunId, Slot, journal::Sealed, plan::Items, sources::SourcesFile, text};
use handoff_store::{SEAL_FILE, unavailable};
pub(crate) use items::ItemsInRuns;
use items::RepeatedItems;
pub use order::overtaking_slot;

use crate::{PlannedEffect, RunContext, RunError, progress::Progress};

/// What an executor that holds the lock must do next.
#[derive(Debug)]
pub enum NextAction {
    /// Nothing is left to send: the steps' records give the status.
    Conclude,
    Settle(EffectId),
    /// Record that this repair has the slot, then ask again.
    TakeOver,
    /// Record this refusal permanently, then ask again.
    Refuse(RunError),
    /// The same, with the items that were already sent, so that the planner counts them as seen.
    RefuseRepeats(RunError, Items),
    Stop(RunError),
    Act,
}

impl NextAction {
    /// For a log. It leaves out the error, which may quote a reviewer or a service.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Conclude => "nothing is left to send",
            Self::Settle(_) => "a doubt must be settled",
            Self::TakeOver => "this repair takes the slot over",
            Self::Refuse(_) | Self::RefuseRepeats(..) => "it is refused permanently",
            Self::Stop(_) => "it may not act",
            Self::Act => "it is admitted",
        }
    }
}

/// The facts about a run, with what they were read from.
pub struct Findings<'a> {
    pub facts: RunFacts,
    pub progress: Progress<'a>,
    pub(crate) tally: Option<Tally>,
    newer_slot: Option<Slot>,
    repeats: RepeatedItems,
}

impl<'a> Findings<'a> {
    pub fn gather(context: &'a RunContext<'_>, slot: &SlotState) -> Result<Self, Problem> {
        let RunContext { run, job, checked, .. } = context;
        let progress = Progress::of(context, slot);
        let steps =
            PlannedEffect::all(run.plan()).map(|planned| (planned.id, run.content_hash(planned.effect)));
        let mut facts = RunFacts {
            id: run.id(),
            steps: steps.collect(),
            is_valid: checked.is_ok(),
            is_repaired: false,
            is_expired: context.world.now() >= run.plan().expiry_under(job),
            is_overtaken: false,
            is_rejected: false,
            awaits_review: checked.as_ref().is_ok_and(|checked| checked.needs_review),
            has_failed: progress.failure.is_some(),
            repeats_items: false,
        };
        // The rest read other files, so each is looked up only when the answer may turn on it.
        let is_decided = |facts: &RunFacts| {
            use Admission::*;
            matches!(admit(slot, facts), Finished | AlreadyRefused | Replaced | Settle { .. })
        };
        if !is_decided(&facts) {
            facts.is_repaired = is_repaired(context)?;
        }
        let mut tally = None;
        if !is_decided(&facts) && !facts.steps.is_empty() {
            let verdicts = context.tally()?;
            facts.is_rejected = verdicts.rejection().is_some();
            facts.awaits_review &= verdicts.approvals_missing() > 0;
            tally = Some(verdicts);
        }
        let mut newer_slot = None;
        if tally.is_some() || slot.first_doubt().is_some() {
            newer_slot = overtaking_slot(context)?;
            facts.is_overtaken = newer_slot.is_some();
        }
        let mut repeats = RepeatedItems::default();
        if matches!(admit(slot, &facts), Admission::TakeOver | Admission::Waiting | Admission::Act) {
            repeats = RepeatedItems::find(context)?;
            facts.repeats_items = !repeats.items.is_empty();
        }
        Ok(Self { facts, progress, tally, newer_slot, repeats })
    }

    pub fn next_action(&self, context: &RunContext<'_>, slot: &SlotState) -> NextAction {
        let id = context.run.id();
        let job = &context.job.name;
        let expires_at = context.plan().expiry_under(&context.job);
        let tally = || self.tally.as_ref().expect("the verdicts of an open run have been read");
        let refuse_for_good = |error| match slot.refusal(id) {
            Some(recorded) => NextAction::Stop(recorded.clone().into()),
            None => NextAction::Refuse(error),
        };
        match admit(slot, &self.facts) {
            Admission::Finished | Admission::NothingToDo | Admission::Failed => NextAction::Conclude,
            Admission::Settle { step } => NextAction::Settle(step),
            Admission::TakeOver => NextAction::TakeOver,
            Admission::Act => NextAction::Act,
            Admission::Replaced | Admission::AlreadyRefused => refuse_for_good(replaced(job, id, slot)),
            Admission::Expired => refuse_for_good(RunError::Expired { at: expires_at }),
            Admission::Rejected => {
                let rejected = rejection(context.plan().label(), tally());
                refuse_for_good(rejected.expect("`is_rejected` was read from it"))
            }
            Admission::AlreadySent => {
                NextAction::RefuseRepeats(self.repeats.error(job), self.repeats.items.clone())
            }
            Admission::Invalid => {
                let problem = context.checked.as_ref().expect_err("`is_valid` was read from it");
                NextAction::Stop(problem.clone().into())
            }
            Admission::ChangesFinished { step } => {
                NextAction::Stop(RunError::ChangesFinishedStep { effect: step })
            }
            Admission::Stale if self.newer_slot == Some(id.run.slot) => {
                NextAction::Stop(RunError::ActedUnderFormerName)
            }
            Admission::Stale => NextAction::Stop(RunError::Overtaken { by: self.newer_slot }),
            Admission::Waiting => {
                let sources = context.checked.iter().flat_map(|checked| checked.sources.values());
                NextAction::Stop(awaits_review(id.run, tally(), expires_at, sources))
            }
        }
    }

    /// Why no tick finishes a run that was overtaken after it had begun.
    pub fn unfinished(&self) -> RunError {
        RunError::Unfinished { by: self.newer_slot, is_expired: self.facts.is_expired }
    }
}

/// A repair that cannot be looked at is an error: the run may neither be sent nor be closed permanently.
fn is_repaired(context: &RunContext<'_>) -> Result<bool, Problem> {
    let Some(repair) = context.plan().run.next() else { return Ok(false) };
    for folder in context.folders_of(repair) {
        let seal = folder.join(SEAL_FILE);
        if context.world.disk().exists(&seal).map_err(|error| unavailable(&seal, &error))? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn replaced(job: &Name, id: Sealed, slot: &SlotState) -> RunError {
    match slot.holder().filter(|holder| holder.run >= id.run && *holder != id) {
        Some(other) if other.run == id.run => RunError::ReplacedByOtherPlan { seal: other.seal },
        holder => {
            let repair = holder.map(|holder| holder.run).or(id.run.next()).unwrap_or(id.run);
            RunError::ReplacedByRepair { job: job.clone(), repair }
        }
    }
}

/// The rejection that counts, if there is one.
pub fn rejection(label: String, tally: &Tally) -> Option<RunError> {
    Some(RunError::Rejected { label, reason: tally.rejection()? })
}

pub(crate) fn awaits_review<'s>(
    run: RunId,
    tally: &Tally,
    expires_at: DateTime<Utc>,
    sources: impl Iterator<Item = &'s SourcesFile>,
) -> RunError {
    let ignored = tally
        .ignored
        .iter()
        .map(|file| format!("{} counts for nothing: {}", text::quote(&file.file), file.why));
    RunError::AwaitsReview {
        is_repair: run.previous().is_some(),
        approvals: tally.approvals,
        needed: tally.approvals_needed,
        expires_at,
        flags: sources
            .flat_map(|text| text.flags.iter().map(|flag| (text.file.clone(), flag.clone())))
            .collect(),
        remarks: tally.faults.iter().cloned().chain(ignored).collect(),
    }
}
