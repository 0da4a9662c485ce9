//! The artifacts of a run. Each is named by the plan, then produced, checked and written, in [`write_all`].
//!
//! To add a kind, give it a file beside `text.rs` and a variant of [`RunArtifact`]. Only this module can make
//! [`CheckedFiles`], and nothing else is written, so a kind cannot skip its checks.

mod data;
mod text;

pub(crate) use data::ComputedData;
use data::DataOutput;
use handoff_schemas::{Name, Problem, check::Files, plan::Plan};
use handoff_store::Draft;
pub(crate) use text::TextArtifact;

use crate::{author::Author, context::PlanContext};

/// One artifact that a plan calls for.
enum RunArtifact<'p> {
    /// Computed from the inputs by skills.
    Data(DataOutput<'p>),
    /// An article or a message, by the run's author.
    Text(TextArtifact<'p>),
}

/// The files of one artifact, which have passed the checks of its kind.
pub(crate) struct CheckedFiles(Files);

/// Puts every artifact of the plan into the draft. `plan.json` must be there already.
pub(crate) fn write_all(
    plan: &Plan,
    context: PlanContext<'_>,
    mut data: ComputedData,
    author: &mut dyn Author,
    draft: &mut Draft<'_>,
) -> Result<(), Problem> {
    for artifact in RunArtifact::all_in(plan) {
        let CheckedFiles(files) = match artifact {
            RunArtifact::Data(output) => data.take(output)?,
            RunArtifact::Text(text) => author.write(context, text, draft)?,
        };
        for (file, bytes) in files {
            tracing::debug!(artifact = %artifact.name(), file, bytes = bytes.len(), "adding a file to the run");
            draft.append(&file, &bytes)?;
        }
    }
    Ok(())
}

impl<'p> RunArtifact<'p> {
    /// Data comes first, so that a run which it makes too large fails before a model writes anything.
    fn all_in(plan: &'p Plan) -> impl Iterator<Item = Self> {
        let decision = &plan.decision;
        let data = plan.constraints.data.iter().map(|(name, limits)| Self::Data(DataOutput { name, limits }));
        let texts = decision.content.keys().map(move |name| Self::Text(TextArtifact { name, decision }));
        data.chain(texts)
    }

    fn name(&self) -> &'p Name {
        match self {
            Self::Data(output) => output.name,
            Self::Text(text) => text.name,
        }
    }
}
