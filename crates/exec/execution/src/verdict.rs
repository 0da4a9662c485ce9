//! `approve` and `reject`: records a reviewer's verdict.
//!
//! The verdict's file is all that a reviewer must be able to write. A rejection also goes into the ledger
//! at once where it can, and otherwise when an executor next looks at the run.

use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use handoff_approvals::{Key, Statement, Verdict, VerdictFile};
use handoff_ledger::LedgerError;
use handoff_schemas::{Code, Digest, Problem, Status, result::Line, text};
use handoff_status::{
    RunContext, RunError, World,
    review::{NEXT_EXECUTOR, ReviewStatus, ReviewTarget, VerdictRequest, obstacle, other_hosts_warning},
};
use serde::Serialize;

use crate::{
    correction::{ask_for_repair, has_tries_left},
    refusal::{AfterRejection, reject_under_lock, reject_without_lock},
};

/// As many as `show` prints in its list of checks.
const SEAL_DIGITS_MIN: usize = 12;

#[derive(Debug, Serialize)]
pub struct RecordedVerdict {
    /// `sealed` when the run is now free to act, `deferred` for a rejection that should be given again, and
    /// otherwise `finished`.
    #[serde(flatten)]
    pub line: Line,
    pub verdict: Verdict,
    pub seal: Digest,
    pub file: PathBuf,
    /// What happens next, for a person.
    #[serde(skip)]
    pub outcome: String,
}

pub fn record_verdict(
    world: &dyn World,
    folder: &Path,
    request: &VerdictRequest<'_>,
) -> Result<RecordedVerdict, Problem> {
    if request.verdict == Verdict::Approve && !request.reason.trim().is_empty() {
        let message = "an approval takes no reason, and one was given";
        return Err(Problem::new(Code::Usage, message, "clear the reason to approve the run, or reject it"));
    }
    let target = ReviewTarget::open(world, folder)?;
    require_open(&target, request)?;
    // So that nobody is asked for a key, only to be refused.
    Statement::new(request.verdict, target.run(), request.by, request.reason, world.now())?;
    record_signed(&target, request, signing_key(&target, request)?.as_ref())
}

/// Fails unless the run is the one that the reviewer read, and their verdict would change something.
pub(crate) fn require_open(target: &ReviewTarget<'_>, request: &VerdictRequest<'_>) -> Result<(), Problem> {
    request.seal.map_or(Ok(()), |read| require_seal(target, read))?;
    obstacle(target, &ReviewStatus::of(target, &target.tally()?)?.line, request.verdict).map_or(Ok(()), Err)
}

pub(crate) fn signing_key(
    target: &ReviewTarget<'_>,
    request: &VerdictRequest<'_>,
) -> Result<Option<Key>, Problem> {
    let policy = target.policy();
    match request.key {
        Some(path) => Ok(Some(Key::File(path.into()))),
        None if request.may_sign && policy.needs_signature(request.verdict) => {
            Key::from_agent(&policy, request.verdict, target.world.now()).map(Some)
        }
        None => Ok(None),
    }
}

pub(crate) fn record_signed(
    target: &ReviewTarget<'_>,
    request: &VerdictRequest<'_>,
    key: Option<&Key>,
) -> Result<RecordedVerdict, Problem> {
    let (world, run, verdict) = (target.world, target.run(), request.verdict);
    let folder = run.folder();
    let statement = Statement::new(verdict, run, request.by, request.reason, world.now())?;
    let file = VerdictFile::new(&statement, key, run, &target.policy(), world.now())?.save(run)?;

    let finished = Line::new(folder, Status::Finished);
    let (line, outcome) = match (target.context(), verdict) {
        (None, _) if let Some(problem) = target.broken_job() => {
            (finished, format!("warning: no tick acts on it until its job's file is mended: {problem}"))
        }
        (None, _) => {
            let label = run.plan().label();
            let outcome = format!(
                "Its job file cannot be read here. If this is a copy, send {} back into {label}/approvals/.",
                file.display()
            );
            (finished, outcome)
        }
        (Some(_), Verdict::Approve) => {
            let (status, outcome) = after_approval(target)?;
            (Line::new(folder, status), outcome)
        }
        (Some(context), Verdict::Reject) => {
            let (unrecorded, outcome) = after_rejection(context, &file)?;
            ask_for_repair(context);
            let status = ReviewStatus::of(target, &target.tally()?)?;
            let outcome = status
                .reach_of_a_rejection()
                .filter(|_| status.is_under_way())
                .map(|reach| format!("{reach}\n"))
                .unwrap_or_default()
                + &outcome;
            (unrecorded.map_or(finished, |problem| Line::stopped(Some(folder), problem)), outcome)
        }
    };
    if target.context().is_some() {
        handoff_store::wake(world.disk(), &world.runs());
    }
    Ok(RecordedVerdict { line, verdict, seal: run.id().seal, file, outcome })
}

fn require_seal(target: &ReviewTarget<'_>, read: &str) -> Result<(), Problem> {
    let seal = target.run().id().seal;
    if read.len() < SEAL_DIGITS_MIN || !read.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        let message = format!("{} is not a seal's id", text::quote(read));
        let hint =
            format!("give at least its first {SEAL_DIGITS_MIN} hex digits, as `executor show` prints them");
        return Err(Problem::new(Code::Usage, message, hint));
    }
    if seal.to_string().starts_with(&read.to_ascii_lowercase()) {
        return Ok(());
    }
    let message = format!("this is not the run that you read: its seal is {seal}. No verdict was recorded");
    Err(Problem::new(Code::Tampered, message, format!("read it again: `executor show {}`", target.name())))
}

fn after_approval(target: &ReviewTarget<'_>) -> Result<(Status, String), Problem> {
    let tally = target.tally()?;
    let line = ReviewStatus::of(target, &tally)?.line;
    Ok(match line.error {
        // A rejection may have come while this reviewer was signing.
        Some(problem) if line.status == Status::Refused => return Err(problem),
        Some(_) if line.status == Status::Waiting => {
            let have = tally.approvals;
            let need = tally.approvals_needed;
            (Status::Finished, format!("It has {have} of {need} approvals, and waits for another person."))
        }
        Some(problem) if line.status != Status::Deferred => {
            (Status::Finished, format!("It cannot go yet: {problem}"))
        }
        _ => (Status::Sealed, format!("The next tick sends it, or: executor run {}", target.name())),
    })
}

fn way_to_a_repair(context: &RunContext<'_>) -> String {
    let command = format!("planner repair {}", context.name());
    if has_tries_left(context) {
        format!("A tick has it written again. To do that now: {command}")
    } else if context.job.repairs > 0 {
        format!("The job's `repairs` are used up. For one more: {command}")
    } else if context.plan().constraints.data.is_empty() {
        format!("To have it written again: {command}")
    } else {
        format!("Once its inputs are mended: {command} --reread")
    }
}

/// What a rejection has done. The problem is one that kept it from other hosts, and that may pass.
fn after_rejection(context: &RunContext<'_>, file: &Path) -> Result<(Option<Problem>, String), Problem> {
    let repair = way_to_a_repair(context);
    // A ledger file made by anyone else, even root, would be closed to the executor.
    let owner = |path: &Path| path.metadata().ok().map(|found| found.uid());
    let ledger_owner = context.ledger.folder().ancestors().take(2).find_map(owner);
    let may_lock = ledger_owner.is_none() || ledger_owner == owner(file);
    let is_shared = context.ledger.is_shared();
    if !may_lock && !is_shared {
        return Ok((None, format!("{NEXT_EXECUTOR}.\n{repair}")));
    }
    let mut recorded = if may_lock { reject_under_lock(context) } else { reject_without_lock(context) };
    if may_lock && is_shared && matches!(recorded, Err(RunError::Ledger(LedgerError::Locked(_)))) {
        recorded = reject_without_lock(context);
    }
    match recorded {
        Ok(after) => Ok((None, once_recorded(context, after, &repair)?)),
        Err(error) if is_shared => {
            let cause = error.to_problem(&context.name());
            let message = format!("the rejection is not in the ledger: {cause}");
            let outcome = format!("But {message}.\n{}", other_hosts_warning(context));
            if !is_worth_rejecting_again(&error) {
                return Ok((None, outcome));
            }
            Ok((Some(Problem::new(cause.code, message, other_hosts_warning(context))), outcome))
        }
        Err(RunError::Ledger(LedgerError::Locked(_))) => {
            let outcome = format!(
                "An executor is working on this job. It starts no further step of this run from this folder, \
                 but one that is under way cannot be recalled: check with `executor show {}`.",
                context.name()
            );
            Ok((None, outcome))
        }
        Err(error) => {
            let cause = error.to_problem(&context.name());
            Ok((None, format!("{NEXT_EXECUTOR} ({cause}).\n{repair}")))
        }
    }
}

/// A reviewer who is denied access to the database has done all that they can, so that is not retried.
fn is_worth_rejecting_again(error: &RunError) -> bool {
    match error {
        RunError::Ledger(error) => matches!(error, LedgerError::Locked(_) | LedgerError::Unavailable(_)),
        // A read of the run's folder or its slot failed.
        RunError::Worded(problem) => problem.code == Code::Unavailable,
        _ => false,
    }
}

/// Words for a run as it stands once its rejection has been offered to the ledger.
fn once_recorded(context: &RunContext<'_>, after: AfterRejection, repair: &str) -> Result<String, Problem> {
    match after.line.error {
        None => {
            let hint = "what is out must be corrected at its destination";
            Err(Problem::new(
                Code::Usage,
                "the rejection came too late: the run has just been published",
                hint,
            ))
        }
        Some(problem) if problem.code == Code::Rejected => Ok(format!("{}\n{repair}", after.what_was_sent)),
        Some(problem) => Ok(format!("But {problem}\nTo see what to do: executor show {}", context.name())),
    }
}
