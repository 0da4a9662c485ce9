//! Reads pinned inputs again, so that a run does not act on a world that has moved on.

use handoff_schemas::{Code, Problem, Slot, job::Job, plan::input_file, result::Scope};
use handoff_status::RunError;
use handoff_store::SealedRun;

use crate::SendingWorld;

/// Compares texts, not a hash from the plan, which whoever sealed it could have chosen.
pub(crate) fn require_pins(
    world: &dyn SendingWorld,
    job: &Job,
    run: &SealedRun,
    scope: &mut Scope,
) -> Result<(), RunError> {
    let plan = run.plan();
    for (name, _) in job.inputs.iter().filter(|(_, input)| input.pin) {
        let since = plan.inputs.iter().find(|input| input.name == *name).and_then(|input| input.since);
        let text = world.input(job, name, plan.run.slot, since.map(Slot::at)).map_err(|problem| {
            // An input that is down says nothing against the run, so the run is deferred and does not fail.
            let code = if problem.code == Code::Auth { Code::Auth } else { Code::Unavailable };
            Problem { code, ..problem }.about(format!("the pinned input `{name}` could not be read again"))
        })?;
        if run.files().get(&input_file(name)).is_none_or(|sealed| sealed != text.as_bytes()) {
            return Err(RunError::PinChanged { job: job.name.clone(), input: name.clone() });
        }
        scope.checked.push(format!("the pinned input `{name}` had not changed"));
    }
    Ok(())
}
