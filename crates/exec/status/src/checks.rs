//! What has been checked of a run, and what has not.

use handoff_schemas::{
    plan::{artifact_file, patch_file},
    result::Scope,
};
use handoff_store::SealedRun;

use crate::{RunContext, RunError};

/// Runs each artifact's `check`, and returns all that has now been checked.
pub fn check_fully(context: &RunContext<'_>) -> Result<Scope, RunError> {
    let checked = context.checked.as_ref().map_err(Clone::clone)?;
    let mut scope = scope_on_opening(context);
    let texts = checked.bodies.iter().map(|(name, body)| (name, artifact_file(name), body));
    for (name, file, body) in
        texts.chain(checked.patches.iter().map(|(name, patch)| (name, patch_file(name), patch)))
    {
        let Some(argv) = context.job.check_of(name) else { continue };
        if let Err(faults) = context.world.operator_check(&context.job, context.plan(), name, body)? {
            return Err(RunError::CheckRefused { file, faults: faults.to_string() });
        }
        scope.checked.push(format!("{file}: the job's own check, {}", argv.program()));
    }
    let mut scope = scope.with_items_together();
    if checked.needs_review {
        context.tally()?.add_to(&mut scope);
    }
    Ok(scope)
}

/// The seal, and the checks that run no command.
pub(crate) fn scope_on_opening(context: &RunContext<'_>) -> Scope {
    let of_plan = context.checked.as_ref().map(|checked| checked.scope.clone());
    with_seal(&context.run, of_plan.unwrap_or_default())
}

/// Adds what the seal proves, and what it does not.
pub(crate) fn with_seal(run: &SealedRun, mut scope: Scope) -> Scope {
    scope.checked.insert(0, format!("seal {} ({} files)", run.id().seal.short(), run.files().len()));
    scope.not_checked.push("who sealed it".into());
    scope
}
