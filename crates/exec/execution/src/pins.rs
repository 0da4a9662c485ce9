//! Reads pinned inputs again, so that a run does not act on a world that has moved on.

use handoff_schemas::{Code, Problem, Slot, plan::input_file, result::Scope};

use crate::case::Case;

impl Case<'_> {
    /// Compares texts, not a hash from the plan, which whoever sealed it could have chosen.
    pub(crate) fn require_pins(&self, scope: &mut Scope) -> Result<(), Problem> {
        let plan = self.plan();
        for name in self.job.inputs.iter().filter(|(_, input)| input.pin).map(|(name, _)| name) {
            let since = plan.inputs.iter().find(|input| input.name == *name).and_then(|input| input.since);
            let text =
                self.world.input(&self.job, name, plan.run.slot, since.map(Slot::at)).map_err(|problem| {
                    let code = if problem.code == Code::Auth { Code::Auth } else { Code::Unavailable };
                    Problem { code, ..problem }
                        .about(format!("the pinned input `{name}` could not be read again"))
                })?;
            if self.run.files().get(&input_file(name)).is_none_or(|sealed| sealed != text.as_bytes()) {
                return Err(Problem::new(
                    Code::Stale,
                    format!("the pinned input `{name}` has changed since the run was sealed"),
                    format!("plan from what it is now: `planner plan {}`", self.job.name),
                ));
            }
            scope.checked.push(format!("the pinned input `{name}` had not changed"));
        }
        Ok(())
    }
}
