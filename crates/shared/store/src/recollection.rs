//! What a job's `history` tells its model of one earlier run: what it did, or what its reviewers refused.

use std::{collections::BTreeMap, path::Path};

use handoff_protocol::RunState;
use handoff_schemas::{
    Name, Problem,
    decision::Effect,
    placeholder::param_text,
    plan::{ArtifactKind, Plan, artifact_file},
    result::{ResultFile, StepResult, StepStatus},
    text::{on_one_line, shorten},
};
use handoff_sys::disk::Disk;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::read_report;

const EFFECTS_MAX: usize = 30;
const TEXT_CHARS_MAX: usize = 200;
const REJECTION_CHARS_MAX: usize = 1000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Recollection {
    /// The first of those that were done or, in a run that was rejected, of those that were refused.
    pub effects: Vec<PastEffect>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub more_effects: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rejection: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PastEffect {
    step: Name,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    params: BTreeMap<Name, Value>,
    /// How a message opens. An article has its title.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    url: Option<String>,
}

impl Recollection {
    /// Whether a run with this result did anything, or was refused by a reviewer.
    pub(crate) fn is_wanted(stored: &ResultFile) -> bool {
        is_rejected(stored) || stored.result.steps.iter().any(|step| was_sent(stored, step))
    }

    pub(crate) fn read(
        disk: &dyn Disk,
        folder: &Path,
        plan: &Plan,
        stored: &ResultFile,
    ) -> Result<Self, Problem> {
        let told = plan.decision.steps.iter().zip(&stored.result.steps);
        let told: Vec<_> = told.filter(|(_, step)| was_sent(stored, step) != is_rejected(stored)).collect();
        let effects = told.iter().take(EFFECTS_MAX).map(|(effect, step)| {
            Ok(PastEffect {
                step: effect.id.clone(),
                params: effect.params.iter().map(|(name, value)| (name.clone(), shortened(value))).collect(),
                text: opening(disk, folder, plan, effect)?,
                url: step.url.clone(),
            })
        });
        let rejection = stored.result.error.as_ref().filter(|_| is_rejected(stored));
        Ok(Self {
            effects: effects.collect::<Result<_, Problem>>()?,
            more_effects: told.len().checked_sub(EFFECTS_MAX).filter(|count| *count > 0),
            rejection: rejection
                .and_then(|problem| problem.message.lines().next())
                .map(|why| shorten(why, REJECTION_CHARS_MAX)),
        })
    }
}

fn is_rejected(stored: &ResultFile) -> bool {
    RunState::recorded(&stored.result) == RunState::Rejected
}

fn was_sent(stored: &ResultFile, step: &StepResult) -> bool {
    step.status == StepStatus::Published && !stored.held_back.contains_key(&step.step)
}

fn shortened(value: &Value) -> Value {
    let text = param_text(value);
    if text.len() > TEXT_CHARS_MAX { shorten(&text, TEXT_CHARS_MAX).into() } else { value.clone() }
}

fn opening(disk: &dyn Disk, folder: &Path, plan: &Plan, effect: &Effect) -> Result<Option<String>, Problem> {
    let Some(message) = plan.sent_by(effect).filter(|artifact| artifact.kind == ArtifactKind::Message) else {
        return Ok(None);
    };
    // By its name, since the path in a plan that is not verified could lead anywhere.
    let bytes = read_report(disk, folder, &artifact_file(&message.name))?;
    Ok(bytes.map(|bytes| shorten(&on_one_line(&String::from_utf8_lossy(&bytes)), TEXT_CHARS_MAX)))
}
