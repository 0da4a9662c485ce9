//! What a decision and a text must pass before they go into a run, whoever their author is.

use handoff_schemas::{
    Name, Problem,
    check::{self, Faults},
    decision::{Choice, Decision},
    json,
};

use crate::context::PlanContext;

#[derive(Debug, thiserror::Error)]
pub(crate) enum CheckError {
    /// The text broke a rule, and its author may try again.
    #[error("{0}")]
    Failed(Faults),
    /// The job's own `check` command did not start or did not finish, so no text could pass.
    #[error(transparent)]
    BrokenCommand(Problem),
}

pub(crate) fn resolve_choice(context: PlanContext<'_>, choice: Choice) -> Result<Decision, Faults> {
    let decision = choice.resolve(context.job, &context.inputs.texts)?;
    context.memory.require_new_title(&decision)?;
    require_no_secret(context, &json::line(&decision))?;
    Ok(decision)
}

/// The job's own `check` command comes last, since it costs the most.
pub(crate) fn check_text(
    context: PlanContext<'_>,
    decision: &Decision,
    name: &Name,
    body: &str,
) -> Result<(), CheckError> {
    let PlanContext { home, job, slot, inputs, .. } = context;
    require_no_secret(context, body).map_err(CheckError::Failed)?;
    check::artifact(job, decision, name, body, &inputs.texts).map_err(CheckError::Failed)?;
    let ran = home.operator_check(job, slot, name, &decision.content[name], body);
    ran.map_err(CheckError::BrokenCommand)?.map_err(CheckError::Failed)
}

fn require_no_secret(context: PlanContext<'_>, text: &str) -> Result<(), Faults> {
    if context.home.secrets.appear_in(text) {
        return Err(Faults::one("it holds one of the job's secrets"));
    }
    Ok(())
}
