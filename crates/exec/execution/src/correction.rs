//! `edit`: records a reviewer's correction, and the rejection that goes with it. The planner seals it.

use std::{fs::File, iter, path::Path};

use handoff_approvals::{CorrectionStatement, Statement, Verdict};
use handoff_schemas::{Code, Problem, correction::RepairOrigin};
use handoff_status::{
    RunContext, World,
    review::{self, CorrectionRequest, ReviewStatus, ReviewTarget, VerdictRequest},
};
use handoff_store::{Pause, RepairRequests, unverified_plan};

use crate::verdict::{RecordedVerdict, record_signed, require_open, signing_key};

pub fn record_correction(
    world: &dyn World,
    folder: &Path,
    request: &CorrectionRequest<'_>,
) -> Result<RecordedVerdict, Problem> {
    let target = ReviewTarget::open(world, folder)?;
    let run = target.run();
    require_open(&target, &request.verdict)?;
    let correction = request.correction.clone().tidied(run.plan(), run.files());
    if correction.is_empty() {
        return Err(Problem::new(
            Code::Usage,
            "the edit changes nothing, so nothing was saved",
            "to send the run as it is, approve it",
        ));
    }
    let status = ReviewStatus::of(&target, &target.tally()?)?;
    let faults = review::findings(&target, &status, &correction).faults;
    if !faults.is_empty() {
        let message = format!("the edit was not saved:\n  {}", faults.join("\n  "));
        return Err(Problem::new(Code::CheckFailed, message, "mend that, and save it again"));
    }

    let reason = format!("Edited by hand: {correction}. {}", request.verdict.reason);
    let rejection = VerdictRequest { verdict: Verdict::Reject, reason: &reason, ..request.verdict };
    // It is made first, so that a name or a reason that is too long leaves no correction behind.
    let by = Statement::new(Verdict::Reject, run, rejection.by, &reason, world.now())?.by;
    let key = signing_key(&target, &rejection)?;
    let statement =
        CorrectionStatement::new(correction.clone(), run, by, request.replaces.to_vec(), world.now());
    let file = statement.to_file(key.as_ref(), run, &target.policy())?;
    {
        let _turn = File::open(folder)
            .and_then(|folder| folder.lock().map(|()| folder))
            .map_err(|error| handoff_store::unavailable(folder, &error))?;
        let saved = review::corrections_of(&target, run)?;
        // As after a double tap on Save.
        let is_saved_already = saved.standing().next().is_some_and(|first| first.correction == correction);
        if !is_saved_already {
            review::require_none_unseen(&saved, request.replaces)?;
            // Before the rejection, or a tick might see that alone and ask the model.
            file.save(run)?;
        }
    }
    let mut recorded = record_signed(&target, &rejection, key.as_ref())?;
    if let Some(context) = target.context() {
        // Without the request, `planner repair` still seals it, and the executor asks again when it records the rejection.
        let _ =
            RepairRequests::of(world.disk(), &world.runs(), &context.job.name).ask(run.id().run, world.now());
        recorded.outcome = format!(
            "The planner's next tick checks it again and seals it as a repair, which needs its own approval. \
             To do that now: planner repair {}",
            target.name()
        );
        // One that cannot be read is among the job's alerts.
        if let Ok(Some(pause)) = Pause::on_job(world.disk(), &world.runs(), &context.job) {
            recorded.outcome += &format!("\nwarning: no tick does so yet, since {}", pause.problem().message);
        }
    } else if target.broken_job().is_none() {
        recorded.outcome += " Send the `correction` file that is beside it too, or the edit is lost.";
    }
    Ok(recorded)
}

/// Whether ticks have made fewer new tries for the slot than the job's `repairs`.
pub(crate) fn has_tries_left(RunContext { world, job, run, .. }: &RunContext<'_>) -> bool {
    // The planner does not count a run that it cannot read either.
    let plans = iter::successors(Some(run.id().run), |id| id.previous())
        .filter_map(|id| unverified_plan(world.disk(), &world.runs().run(&job.name, id)).ok()?);
    job.repairs > 0
        && plans.filter(|plan| plan.origin == Some(RepairOrigin::Tick)).count() < job.repairs as usize
}

/// Has the planner's tick look at a rejected run, if there is something that it would do.
pub(crate) fn ask_for_repair(context: &RunContext<'_>) {
    let RunContext { world, job, run, .. } = context;
    let requests = RepairRequests::of(world.disk(), &world.runs(), &job.name);
    let has_correction = || {
        handoff_approvals::Corrections::read(world.disk(), run, &context.policy(), world.now())
            .is_ok_and(|all| !all.counted.is_empty())
    };
    if (has_tries_left(context) || has_correction())
        && requests.get(run.id().run).is_ok_and(|known| known.is_none())
    {
        // The rejection stands either way, and its hint names the command that repairs it.
        let _ = requests.ask(run.id().run, world.now());
    }
}
