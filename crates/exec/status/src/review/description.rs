//! The answer to "what happens if I approve?". Making it runs no command and writes nothing.

use std::path::Path;

use chrono::{DateTime, Utc};
use handoff_approvals::{Tally, Verdict};
use handoff_protocol::{RunState, SlotState};
use handoff_schemas::{
    Code, Digest, Name, Problem, RunId, Status,
    plan::PLAN_FILE,
    result::{Line, Scope},
    transcript::Call,
};
use serde::Serialize;

use super::{
    Data, Difference, EffectView, ShownInput, ShownItem, Text, TimelineEvent, difference, effects, items,
    material, status::ReviewStatus, target::ReviewTarget, timeline, verdicts,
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
    let is_open = verdicts::obstacle(&target, &review_status.line, Verdict::Approve).is_none();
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
        checks: target.scope(&review_status),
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
        NextCommand::Reject(self.name.clone()).to_string()
    }
}
