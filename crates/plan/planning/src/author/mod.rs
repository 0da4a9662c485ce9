//! Whoever decides and writes: a model, or a person.

mod manual;
mod model;
mod tasks;

use handoff_schemas::{Problem, decision::Decision};
pub(crate) use manual::ManualAuthor;
pub use model::lacks_prompt;
pub(crate) use model::{ModelAuthor, require_prompt};

use crate::{
    artifact::{CheckedText, TextArtifact},
    context::PlanContext,
    model_chain::Transcript,
};

pub(crate) trait Author {
    /// Returns a decision that passed [`resolve_choice`](crate::checks::resolve_choice), or a skip.
    fn decide(
        &mut self,
        context: PlanContext<'_>,
        transcript: &mut dyn Transcript,
    ) -> Result<Decision, Problem>;

    fn write(
        &mut self,
        context: PlanContext<'_>,
        artifact: TextArtifact<'_>,
        transcript: &mut dyn Transcript,
    ) -> Result<CheckedText, Problem>;

    /// Called once every text is written.
    fn release_model(&mut self) {}
}
