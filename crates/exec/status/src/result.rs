//! Turns the ledger's records into a run's result, as `publish-result.json` holds it.

use std::{collections::HashSet, path::Path};

use chrono::SubsecRound;
use handoff_protocol::{EffectId, SlotState};
use handoff_schemas::{
    FORMAT, Status,
    plan::effect_key,
    result::{Line, RunResult, Scope, StepResult, StepStatus},
    text,
};

use crate::{
    PlannedEffect, RunContext, RunError,
    checks::scope_on_opening,
    item_guard::withheld,
    progress::{EffectProgress, Unsendable},
};

const STEPS_LISTED_MAX: usize = 10;

/// What an executor knows of a run that the ledger does not.
pub struct ExecutionOutcome {
    pub stop: Option<RunError>,
    pub stopped_at: Option<EffectId>,
    pub unsendable: Unsendable,
    pub scope: Scope,
}

impl ExecutionOutcome {
    pub fn new(context: &RunContext<'_>, stop: Option<RunError>) -> Self {
        Self { stop, stopped_at: None, unsendable: Unsendable::new(), scope: scope_on_opening(context) }
    }

    pub fn into_result(mut self, context: &RunContext<'_>, slot: &SlotState) -> RunResult {
        for (effect, error) in withheld(&context.run, slot) {
            self.unsendable.entry(effect).or_insert(error);
        }
        let plan = context.plan();
        let steps: Vec<_> =
            PlannedEffect::all(plan).map(|planned| self.step_result(context, &planned, slot)).collect();
        let stop = self.stop.as_ref().map(|stop| stop.to_problem(&context.name()));
        let mut error = stop.or_else(|| steps.iter().find_map(|step| step.error.clone()));
        if let Some(problem) = &mut error {
            problem.message.push('.');
            let summary = what_was_sent(slot, &steps);
            if !summary.is_empty() {
                problem.message += &format!("\n  {summary}");
            }
        }
        let status = match &error {
            Some(problem) => problem.code.status(),
            None if steps.is_empty() => Status::Skipped,
            None if steps.iter().all(|step| step.status == StepStatus::Published) => Status::Published,
            None => Status::Sealed,
        };
        let receipt = self.stop.as_ref().and_then(RunError::receipt).map(str::to_owned);
        let mut checks = self.scope;
        let holds = slot.steps().filter_map(|(effect, record)| Some((effect, record.held_by?)));
        checks.checked.extend(holds.map(|(effect, by)| {
            format!("`once_per`: `{effect}` was held back, since the slot {by} had that effect or may have")
        }));
        if status == Status::Published {
            checks.checked.push("each destination's answer against the plan's `result`".into());
            checks.not_checked.push("what each destination did after it answered".into());
        }
        RunResult {
            format: FORMAT,
            job: plan.job.clone(),
            run: plan.run,
            seal: context.run.id().seal,
            status,
            url: receipt.or_else(|| steps.iter().find_map(|step| step.url.clone())),
            error,
            written_at: context.world.now().trunc_subsecs(0),
            steps,
            checks,
        }
    }

    fn step_result(
        &self,
        context: &RunContext<'_>,
        planned: &PlannedEffect<'_>,
        slot: &SlotState,
    ) -> StepResult {
        let stop = if self.stopped_at.as_ref() == Some(&planned.id) { self.stop.as_ref() } else { None };
        let progress = EffectProgress::of(&context.run, planned, slot, &self.unsendable, stop);
        StepResult {
            step: planned.id.to_string(),
            to: planned.effect.to.clone(),
            key: effect_key(&context.job.name, context.slot(), &planned.id),
            status: progress.status,
            url: progress.url,
            error: progress.error.map(|error| error.to_problem(&context.name())),
            attempts: progress.attempts,
        }
    }
}

/// The line that a command prints for a result.
pub fn line_of(folder: &Path, result: RunResult) -> Line {
    Line { url: result.url, error: result.error, ..Line::new(folder, result.status) }
}

/// Tells an operator what has been sent.  It may be empty.
pub fn what_was_sent(slot: &SlotState, steps: &[StepResult]) -> String {
    let some_of = |label: &str, names: Vec<&str>| match names.len() {
        0 => String::new(),
        count if count > STEPS_LISTED_MAX => format!(" {label}: {count} steps."),
        _ => format!(" {label}: {}.", text::list(names)),
    };
    // The error names only one.
    let failed = steps.iter().filter(|step| step.status == StepStatus::Failed).map(|step| step.step.as_str());
    let failed =
        some_of("Failed", Some(failed.collect::<Vec<_>>()).filter(|all| all.len() > 1).unwrap_or_default());
    if !slot.has_acted() {
        return format!("Nothing has been sent.{failed}");
    }
    let unstarted =
        steps.iter().filter(|step| step.status == StepStatus::NotStarted).map(|step| step.step.as_str());
    // A step that a repair sent with other content is done in the slot, and not started in this run.
    let (by_others, unstarted): (Vec<_>, Vec<_>) = unstarted.partition(|&step| slot.step(step).is_done());
    let not_ours: HashSet<_> = by_others.iter().collect();
    let done =
        slot.steps().filter(|(_, record)| record.is_done() && record.held_by.is_none()).map(|(id, _)| &**id);

    let summary = some_of("Done", done.filter(|id| !not_ours.contains(id)).collect())
        + &some_of("Done by another run of this slot", by_others)
        + &failed
        + &some_of("Not started", unstarted);
    summary.trim_start().to_owned()
}
