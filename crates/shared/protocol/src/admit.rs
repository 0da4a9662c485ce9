//! Whether a run may act on its slot.
//!
//! The order is the point: a doubt is settled before anything else can end the run, since `refused` and
//! `waiting` both tell the operator that there is nothing to look for.

use handoff_schemas::{Digest, journal::Sealed};

use crate::SlotState;

/// What is known of a run from outside its slot's ledger.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RunFacts {
    pub id: Sealed,
    /// Each step's instance, with the hash of its content.
    pub steps: Vec<(String, Digest)>,
    /// The plan passes today's job.
    pub is_valid: bool,
    /// A sealed repair of this run exists.
    pub is_repaired: bool,
    pub is_expired: bool,
    /// A newer slot of the job is due and has acted, and the job does not catch up on all.
    pub is_overtaken: bool,
    /// A rejection that counts is in the run's folder.
    pub is_rejected: bool,
    pub awaits_review: bool,
    /// A step has failed, and the run has no other that it may send.
    pub has_failed: bool,
    /// Another slot has acted on one of the run's `unseen` items.
    pub repeats_items: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Admission {
    /// Every step of the run is done.
    Finished,
    /// The ledger holds a lasting refusal of this run.
    AlreadyRefused,
    /// Another run has the slot: a repair of this one, or a second plan that acted first.
    Replaced,
    Settle {
        step: String,
    },
    /// It stays a failure when the job is edited, the run expires or a newer slot acts.
    Failed,
    Invalid,
    /// The run is a repair that changes or drops a step that is done.
    ChangesFinished {
        step: String,
    },
    /// Record that this repair has the slot, then ask again.
    TakeOver,
    NothingToDo,
    Rejected,
    Expired,
    Stale,
    AlreadySent,
    Waiting,
    Act,
}

pub fn admit(slot: &SlotState, run: &RunFacts) -> Admission {
    let holder = slot.holder();
    let is_holder = holder == Some(run.id);
    let is_done_with = |step: &str, content: &Digest| slot.step(step).is_done_with(*content);
    let is_all_done =
        !run.steps.is_empty() && run.steps.iter().all(|(step, content)| is_done_with(step, content));
    let kept: std::collections::HashSet<_> = run
        .steps
        .iter()
        .filter(|(step, content)| is_done_with(step, content))
        .map(|(step, _)| step.as_str())
        .collect();
    let changed = slot.steps().find(|(step, record)| record.is_done() && !kept.contains(step));
    let is_superseded = holder.is_some_and(|holder| holder.run > run.id.run);
    let is_second_plan = holder.is_some_and(|holder| holder.run == run.id.run) && !is_holder;
    let is_stale = run.is_overtaken && !slot.has_acted();

    if is_superseded {
        // A repair may have sent the very same content. That does not make this run the one that was published.
        let mut senders = slot.steps().filter_map(|(_, record)| record.intent.as_ref());
        let did_it_all = is_all_done && senders.all(|intent| intent.by.run <= run.id.run);
        if did_it_all && run.is_valid { Admission::Finished } else { Admission::Replaced }
    } else if let Some(step) = slot.first_doubt() {
        Admission::Settle { step: step.to_owned() }
    } else if is_all_done && (is_holder || run.is_valid) {
        Admission::Finished
    } else if slot.refusal(run.id).is_some() {
        Admission::AlreadyRefused
    } else if run.is_repaired {
        Admission::Replaced
    } else if run.has_failed && is_holder && !run.is_rejected {
        Admission::Failed
    } else if !run.is_valid && run.is_rejected {
        // Otherwise an operator could restore the old job file, and the rejected run would be sent.
        Admission::Rejected
    } else if !run.is_valid {
        if is_stale { Admission::Stale } else { Admission::Invalid }
    } else if let Some((step, _)) = changed.filter(|_| !run.steps.is_empty()) {
        if is_second_plan {
            Admission::Replaced
        } else {
            Admission::ChangesFinished { step: step.to_owned() }
        }
    } else if run.id.run.previous().is_some() && !is_holder && !is_second_plan {
        Admission::TakeOver
    } else if run.steps.is_empty() {
        Admission::NothingToDo
    } else if is_second_plan && slot.has_acted() {
        Admission::Replaced
    } else if run.is_rejected {
        Admission::Rejected
    } else if is_stale {
        // Before expiry, or a run that was rightly passed over would turn into a failure a week later.
        Admission::Stale
    } else if run.is_expired {
        Admission::Expired
    } else if run.repeats_items {
        Admission::AlreadySent
    } else if run.awaits_review {
        Admission::Waiting
    } else {
        Admission::Act
    }
}
