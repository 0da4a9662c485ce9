//! What a reviewer may change in a run, what the checks find in their change, and what has become of it.

use chrono::{DateTime, Utc};
use handoff_approvals::{Corrections, CountedCorrection, Verdict};
use handoff_protocol::{RunState, SlotState};
use handoff_schemas::{
    Code, Digest, Name, Problem,
    correction::{Correction, RepairOrigin},
    job::Frame,
    plan::artifact_file,
};
use handoff_store::{SealedRun, unverified_plan};
use serde::Serialize;

use super::{Change, ReviewStatus, ReviewTarget, difference, items::RunItems, obstacle};

/// One text, as it is offered for editing.
#[derive(Debug)]
pub struct EditableText {
    pub name: Name,
    pub title: Option<String>,
    /// The title is the job's.
    pub is_title_fixed: bool,
    /// Without the job's own words. It is empty for an item's text that could not be written.
    pub body: String,
    pub frame: Frame,
    pub language: Option<String>,
    /// Its item's place in the description's `items`.
    pub item: Option<usize>,
}

/// Neither has what a step has sent, or may have.
#[derive(Debug, Default)]
pub struct Editable {
    pub texts: Vec<EditableText>,
    /// The instances of the steps that the job does not require.
    pub droppable: Vec<String>,
}

/// A correction that was saved for this run.
#[derive(Debug, Serialize)]
pub struct SavedCorrection {
    pub sha256: Digest,
    pub by: String,
    pub at: DateTime<Utc>,
    pub fate: CorrectionFate,
    pub changes: Vec<Change>,
    #[serde(skip)]
    pub correction: Correction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CorrectionFate {
    Pending,
    Sealed,
    /// Another correction, or another repair, was sealed or will be.
    LeftOut,
    Replaced,
}

/// What a correction would do.
pub struct Findings {
    pub changes: Vec<Change>,
    /// With any of these it cannot be saved.
    pub faults: Vec<String>,
    pub flags: Vec<String>,
}

impl EditableText {
    pub fn title_after<'a>(&'a self, correction: Option<&'a Correction>) -> Option<&'a str> {
        correction.and_then(|it| it.titles.get(&*self.name)).or(self.title.as_ref()).map(String::as_str)
    }

    pub fn body_after<'a>(&'a self, correction: Option<&'a Correction>) -> &'a str {
        correction
            .and_then(|it| it.texts.get(&*self.name))
            .map_or(&self.body, |body| body[self.frame.inside(body)].trim_end())
    }
}

impl Editable {
    pub fn is_empty(&self) -> bool {
        self.texts.is_empty() && self.droppable.is_empty()
    }
}

impl SavedCorrection {
    /// Goes on from "The edit by NAME".
    pub fn fate_in_words(&self) -> &'static str {
        match self.fate {
            CorrectionFate::Pending => "is saved, and the planner has yet to seal it",
            CorrectionFate::Sealed => "is sealed as the repair",
            CorrectionFate::LeftOut => "is left out of the repair",
            CorrectionFate::Replaced => "was replaced by a later one",
        }
    }
}

pub(super) fn editable(target: &ReviewTarget<'_>, status: &ReviewStatus, items: &RunItems) -> Editable {
    let is_too_late =
        matches!(status.apparent, RunState::Overtaken | RunState::Outdated | RunState::AlreadySent);
    if is_too_late || obstacle(target, &status.line, Verdict::Reject).is_some() {
        return Editable::default();
    }
    let (run, slot) = (target.run(), SlotState::of(&status.records));
    let plan = run.plan();
    let (sent, unsent): (Vec<_>, Vec<_>) =
        plan.effects().partition(|(_, expected)| slot.step(&expected.step).has_acted());
    let is_unsent = |name: &Name| sent.iter().all(|(effect, _)| effect.send.as_ref() != Some(name));
    let texts = plan.decision.content.iter().filter(|(name, _)| is_unsent(name)).map(|(name, content)| {
        let body = run
            .files()
            .get(&artifact_file(name))
            .map(|bytes| String::from_utf8_lossy(bytes))
            .unwrap_or_default();
        let frame = plan.frame(name);
        EditableText {
            name: name.clone(),
            title: content.title.clone(),
            is_title_fixed: plan.text_rules(name).title.is_some(),
            body: body[frame.inside(&body)].trim_end().to_owned(),
            frame,
            language: content.language.as_ref().map(ToString::to_string),
            item: items.of_text.get(name).copied(),
        }
    });
    let is_optional = |id: &Name| {
        let listed = plan.decision.steps.iter().filter(|effect| effect.id == *id).count();
        plan.constraints.steps.iter().any(|step| step.id == *id && step.times().least() < listed)
    };
    let optional: Vec<_> =
        plan.constraints.steps.iter().map(|step| &step.id).filter(|id| is_optional(id)).collect();
    let droppable = unsent.iter().filter(|(effect, _)| optional.contains(&&effect.id));
    Editable {
        texts: texts.collect(),
        droppable: droppable.map(|(_, expected)| expected.step.clone()).collect(),
    }
}

/// `correction` must be [tidied](Correction::tidied). Where the job cannot be read, the checks are left to the planner.
pub fn findings(target: &ReviewTarget<'_>, status: &ReviewStatus, correction: &Correction) -> Findings {
    let (run, slot) = (target.run(), SlotState::of(&status.records));
    let sent = run.plan().effects().filter(|(_, expected)| slot.step(&expected.step).has_acted());
    let changed = sent.filter(|(effect, expected)| {
        let is_changed =
            |name: &Name| correction.texts.contains_key(&**name) || correction.titles.contains_key(&**name);
        correction.drop.contains(&expected.step) || effect.send.as_ref().is_some_and(is_changed)
    });
    let mut faults: Vec<_> = changed
        .map(|(_, expected)| {
            format!("step `{}` has been sent, or may have been, and cannot be changed", expected.step)
        })
        .collect();
    let mut flags = Vec::new();
    match target.context().map(|context| correction.apply(&context.job, run.plan(), run.files(), "")) {
        Some(Ok(corrected)) => flags = corrected.flags,
        Some(Err(found)) => faults.extend(found.iter().map(ToString::to_string)),
        None => {}
    }
    Findings { changes: difference::of_correction(run, correction), faults, flags }
}

pub fn corrections_of(target: &ReviewTarget<'_>, run: &SealedRun) -> Result<Corrections, Problem> {
    Corrections::read(target.world.disk(), run, &target.policy_of(run), target.world.now())
}

/// `repair` is the origin of the run's repair, once it has one.
pub(super) fn saved(
    run: &SealedRun,
    all: &Corrections,
    repair: Option<Option<&RepairOrigin>>,
) -> Vec<SavedCorrection> {
    let first = all.standing().next().map(|counted| counted.sha256);
    let shown = |CountedCorrection { sha256, by, at, correction, is_replaced }: &CountedCorrection| {
        let fate = match repair {
            Some(Some(RepairOrigin::Correction { sha256: sealed, .. })) if sealed == sha256 => {
                CorrectionFate::Sealed
            }
            _ if *is_replaced => CorrectionFate::Replaced,
            None if first == Some(*sha256) => CorrectionFate::Pending,
            _ => CorrectionFate::LeftOut,
        };
        let changes = if fate == CorrectionFate::Sealed {
            Vec::new()
        } else {
            difference::of_correction(run, correction)
        };
        SavedCorrection {
            sha256: *sha256,
            by: by.clone(),
            at: *at,
            fate,
            changes,
            correction: correction.clone(),
        }
    };
    all.counted.iter().map(shown).collect()
}

/// The outer `None` is a run that has no repair.
pub(super) fn origin_of_repair(target: &ReviewTarget<'_>) -> Result<Option<Option<RepairOrigin>>, Problem> {
    let Some(folder) = target.repair().and_then(|repair| target.relative(repair)) else { return Ok(None) };
    Ok(Some(unverified_plan(target.world.disk(), &folder)?.and_then(|plan| plan.origin)))
}

/// Refuses an edit whose author has not seen one that is saved already.
pub fn require_none_unseen(all: &Corrections, seen: &[Digest]) -> Result<(), Problem> {
    let Some(other) = all.standing().find(|counted| !seen.contains(&counted.sha256)) else { return Ok(()) };
    let message = format!("{} has saved an edit of this run meanwhile: {}", other.by, other.correction);
    let hint = "wait until the planner has sealed it, and edit that repair. Or put yours in its place, with --replace";
    Err(Problem::new(Code::Stale, message, hint))
}
