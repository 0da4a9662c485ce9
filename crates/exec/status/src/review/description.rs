//! The answer to "what happens if I approve?". Making it runs no command and writes nothing.

use std::path::Path;

use chrono::{DateTime, Utc};
use handoff_approvals::{Tally, Verdict};
use handoff_protocol::{RunState, SlotState};
use handoff_schemas::{
    Code, Digest, Name, Problem, RunId, Status,
    correction::Correction,
    plan::PLAN_FILE,
    result::{Line, Scope},
    transcript::Call,
};
use handoff_store::RepairRequests;
use serde::Serialize;

use super::{
    CorrectionFate, Data, Difference, Editable, EffectView, SavedCorrection, ShownInput, ShownItem, Text,
    TimelineEvent, difference, editing, effects, items, material, status::ReviewStatus, target::ReviewTarget,
    timeline, verdicts,
};
use crate::{Hint, NextCommand, World};

#[derive(Debug, Serialize)]
pub struct Description {
    #[serde(flatten)]
    pub line: Line,
    /// What to do about the error in `line`, for a page to word.
    #[serde(skip)]
    pub hint: Option<Hint>,
    pub job: Name,
    pub id: RunId,
    /// The run as it is typed in a command.
    #[serde(skip)]
    pub name: String,
    pub seal: Digest,
    pub title: String,
    /// The slot, in the job's zone.
    pub slot: String,
    pub expires_at: DateTime<Utc>,
    #[serde(serialize_with = "super::state_name")]
    pub state: RunState,
    /// Such as `waiting for approval, expires in 2 days`.
    pub standing: String,
    pub is_being_sent: bool,
    /// The current job file cannot be read, as it is for a copy on another machine.
    pub is_copy: bool,
    /// Why it cannot, for a run that is in its own home.
    pub job_problem: Option<Problem>,
    /// Once a step has left: what a rejection cannot recall, and what it stops.
    pub reach_of_a_rejection: Option<String>,
    /// The edits that reviewers have saved for it.
    pub corrections: Vec<SavedCorrection>,
    /// Whether the planner's tick is to repair it.
    pub is_being_repaired: bool,
    /// Why a tick could not.
    pub repair_problem: Option<Problem>,
    #[serde(skip)]
    pub editable: Editable,
    /// Why the plan is what it is.
    pub reason: String,
    /// What the texts' sources do not bear out.
    pub flags: Vec<String>,
    pub effects: Vec<EffectView>,
    /// What the effects and the texts are about, where they name an item.
    pub items: Vec<ShownItem>,
    pub texts: Vec<Text>,
    pub data: Vec<Data>,
    /// How this repair differs from the run before it.
    pub replaces: Option<Difference>,
    pub replaced_by: Option<RunId>,
    pub review: Tally,
    /// Whether a yes is wanted now.
    pub can_approve: bool,
    /// Whether a no would still stop anything.
    pub can_reject: bool,
    pub must_sign_approval: bool,
    pub must_sign_rejection: bool,
    pub checks: Scope,
    pub timeline: Vec<TimelineEvent>,
    /// The start of `plan.json`, for the page. A program reads the file itself.
    #[serde(skip)]
    pub plan: String,
    pub inputs: Vec<ShownInput>,
    /// Empty when no model made the plan.
    pub transcript: Vec<Call>,
    /// The sealed files.
    pub files: Vec<String>,
}

pub fn describe(world: &dyn World, folder: &Path) -> Result<Description, Problem> {
    let target = ReviewTarget::open(world, folder)?;
    let run = target.run();
    let zone = target.zone();
    let review = target.tally()?;
    let plan = run.plan();
    let policy = target.policy();
    let review_status = ReviewStatus::of(&target, &review)?;
    let state = SlotState::of(&review_status.records);
    // A step that is under way comes before the rejection in the run's state, and hides it there.
    let has_rejection = review.rejection().is_some() || state.refusal(run.id()).is_some();
    let is_open =
        !has_rejection && verdicts::obstacle(&target, &review_status.line, Verdict::Approve).is_none();
    let (mut review, checks) = target.as_it_was(&review_status)?.unwrap_or((review, None));
    let corrections = editing::corrections_of(&target, run)?;
    review.ignored.extend(corrections.ignored.iter().cloned());
    let request = RepairRequests::of(world.disk(), &world.runs(), &plan.job)
        .get(plan.run)?
        .filter(|_| target.repair().is_none());
    let can_approve = is_open && target.needs_review() && review.approvals_missing() > 0;
    let is_rejected = review_status.code() == Some(Code::Rejected);
    let items = items::of(run);
    Ok(Description {
        job: plan.job.clone(),
        id: plan.run,
        name: target.name(),
        seal: run.id().seal,
        title: material::title(run),
        slot: zone.describe(plan.run.slot.time()),
        expires_at: target.expiry(),
        state: review_status.state,
        standing: review_status.in_words(&target, &review),
        is_being_sent: review_status.is_being_sent,
        is_copy: target.context().is_none(),
        job_problem: target.broken_job().cloned(),
        reach_of_a_rejection: review_status
            .reach_of_a_rejection()
            .filter(|_| review_status.apparent != RunState::Published && target.repair().is_none()),
        corrections: editing::saved(
            run,
            &corrections,
            editing::origin_of_repair(&target)?.as_ref().map(Option::as_ref),
        ),
        is_being_repaired: request.as_ref().is_some_and(|request| request.due_at.is_some()),
        repair_problem: request.and_then(|request| request.problem),
        editable: editing::editable(&target, &review_status, &items),
        reason: plan.decision.reason.clone(),
        flags: target.flags(),
        effects: effects::effect_views(
            &target,
            &review_status,
            &state,
            &items,
            is_open && review_status.line.status != Status::Failed,
        ),
        texts: material::texts(&target, &items),
        items: items.all,
        data: material::data(run),
        replaces: difference::from_earlier(&target, &state),
        replaced_by: target.repair(),
        can_approve,
        can_reject: !is_rejected
            && verdicts::obstacle(&target, &review_status.line, Verdict::Reject).is_none(),
        must_sign_approval: policy.needs_signature(Verdict::Approve),
        must_sign_rejection: policy.needs_signature(Verdict::Reject),
        checks: checks.unwrap_or_else(|| target.scope(&review_status)),
        timeline: timeline::of(run, &review, &review_status.records, &zone),
        plan: material::excerpt(run, PLAN_FILE),
        inputs: material::inputs(run),
        transcript: material::transcript(run),
        files: run.files().keys().cloned().collect(),
        hint: review_status
            .hint
            .or_else(|| review_status.line.error.as_ref().map(|problem| Hint::new(&problem.hint))),
        line: review_status.line,
        review,
    })
}

impl Description {
    pub fn whose_reason(&self) -> &str {
        let was_asked = self.transcript.iter().any(|call| call.purpose == "decision");
        if was_asked { "The model's reason" } else { "The plan's reason" }
    }

    /// With the whole seal, since whoever writes two plans can make their first few digits agree.
    pub fn approve_command(&self) -> String {
        format!("{} --seal {}", NextCommand::Approve(self.name.clone()), self.seal)
    }

    pub fn reject_command(&self) -> String {
        format!("{} --seal {}", NextCommand::Reject(self.name.clone()), self.seal)
    }

    pub fn edit_command(&self) -> String {
        format!("{} --seal {}", NextCommand::Edit(self.name.clone()), self.seal)
    }

    /// The edit that the planner is to seal.
    pub fn pending_correction(&self) -> Option<&Correction> {
        self.corrections
            .iter()
            .find(|saved| saved.fate == CorrectionFate::Pending)
            .map(|saved| &saved.correction)
    }

    pub fn has_rejection(&self) -> bool {
        self.state == RunState::Rejected || self.review.rejection().is_some()
    }

    /// Whether it is a repair that gives the same data, only because it was made from the same inputs.
    pub fn needs_rereading(&self) -> bool {
        let is_same = |difference: &Difference| {
            difference.has_same_inputs && difference.changes.as_ref().is_some_and(Vec::is_empty)
        };
        !self.data.is_empty() && self.replaces.as_ref().is_some_and(is_same)
    }
}
