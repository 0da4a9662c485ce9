//! The artifacts of a run. Each is named by the plan, then produced, checked and written, in [`write_all`].
//!
//! To add a kind, give it a file beside `text.rs` and a loop in `write_all`. Only this module can make
//! [`CheckedFiles`] or a [`CheckedText`], and nothing else is written, so a kind cannot skip its checks.

mod data;
mod text;

pub(crate) use data::ComputedData;
use data::DataOutput;
use handoff_schemas::{
    Problem,
    check::Files,
    json,
    plan::{StoredPlan, artifact_file, sources_file},
};
use handoff_store::Draft;
use indexmap::IndexMap;
pub(crate) use text::{CheckedText, TextArtifact, UncheckedText};

use crate::{author::Author, context::PlanContext, judge::Judge};

/// The files of a data artifact, which have passed their checks.
pub(crate) struct CheckedFiles(Files);

/// Puts every artifact of the plan into the draft. `plan.json` must be there already.
pub(crate) fn write_all(
    plan: &StoredPlan,
    context: PlanContext<'_>,
    mut data: ComputedData,
    author: &mut dyn Author,
    mut judge: Option<Judge<'_>>,
    draft: &mut Draft<'_>,
) -> Result<(), Problem> {
    // Data comes first, so that a run which it makes too large fails before a model writes anything.
    for (name, limits) in &plan.constraints.data {
        let CheckedFiles(files) = data.take(DataOutput { name, limits })?;
        files.iter().try_for_each(|(file, bytes)| add(draft, file, bytes))?;
    }

    let mut texts = IndexMap::new();
    for name in plan.decision.content.keys() {
        let text = author.write(context, TextArtifact { name, plan, earlier: &texts }, draft)?;
        add(draft, &artifact_file(name), text.body().as_bytes())?;
        texts.insert(name.clone(), text);
    }

    // The judge comes last, so that two embedded models are never in memory together.
    author.release_model();
    for (name, text) in &texts {
        let Some(mut sources) = text.sources().cloned() else { continue };
        if let Some(judge) = &mut judge {
            let artifact = TextArtifact { name, plan, earlier: &texts };
            judge.add_verdicts(context, artifact, text.body(), &mut sources, draft)?;
        }
        add(draft, &sources_file(name), json::pretty(&sources).as_bytes())?;
    }
    Ok(())
}

fn add(draft: &mut Draft<'_>, file: &str, bytes: &[u8]) -> Result<(), Problem> {
    tracing::debug!(file, bytes = bytes.len(), "adding a file to the run");
    draft.append(file, bytes)
}
