//! Finds a parameter that would be chosen and shown to a reviewer, and then do nothing.

use super::{LintError, LintResult};
use crate::{
    Name,
    job::{Job, Step},
    placeholder::{self, Placeholder},
};

pub(in crate::job) fn dropped_params(job: &Job) -> LintResult {
    for (index, step) in job.steps.iter().enumerate() {
        let dropping = |name: &Name| step.to.iter().find(|to| !job.destinations[*to].takes_param(name));
        let mut unused = step
            .params
            .keys()
            .filter(|name| !is_used_by_step(step, name) && !is_told_to_writer(job, step, name));
        let Some((to, name)) = unused.find_map(|name| Some((dropping(name)?, name))) else { continue };
        if job.destinations[to].takes_params() {
            let cause = format!("`{to}` would drop this parameter: its request has no {{{name}}}");
            return Err(LintError::new(
                format!("steps[{index}].params.{name}"),
                cause,
                "use it there, or remove it",
            ));
        }
        let kind = job.destinations[to].kind();
        return Err(LintError::new(
            format!("steps[{index}].params.{name}"),
            format!("`{to}` would drop this parameter: {kind} is sent none"),
            format!(
                "remove it, or send it to a webhook or a command. If it only names the step, list it in `key`; \
                 if it is for `when`, pass it there as {{{name}}}"
            ),
        ));
    }
    Ok(())
}

fn is_told_to_writer(job: &Job, step: &Step, name: &Name) -> bool {
    step.send.as_ref().is_some_and(|sent| job.each(sent).is_some()) && !step.params[name].is_free_text()
}

/// Whether a parameter names the step's instances, or is read by its `when`.
fn is_used_by_step(step: &Step, name: &Name) -> bool {
    let is_in_key = if step.key.is_empty() { step.times().most() > 1 } else { step.key.contains(name) };
    let reads_it = |word: &String| {
        word.contains("HANDOFF_PARAMS")
            || placeholder::find_in_argument(word).any(|(_, found)| found == Placeholder::Param(name.clone()))
    };
    is_in_key || step.when.iter().flat_map(|argv| argv.iter()).any(reads_it)
}
