//! Records a reviewer's yes or no.
//!
//! The verdict's file is all that a reviewer must be able to write. A rejection also goes into the ledger
//! at once where it can, and otherwise when an executor next looks at the run.

use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use handoff_approvals::{Key, Statement, Verdict, VerdictFile};
use handoff_schemas::{
    Code, Digest, Problem, Status,
    journal::{Event, Record},
    result::Line,
    text,
};
use serde::Serialize;

use super::{standing::Standing, target::ReviewTarget};
use crate::{World, admission, case::Case};

/// As many as `show` prints in its list of checks.
const SEAL_DIGITS_MIN: usize = 12;
const NEXT_EXECUTOR: &str = "The next executor to see it makes it last";

pub struct Answer<'a> {
    pub verdict: Verdict,
    /// The seal that the reviewer read, or its first digits.
    pub seal: Option<&'a str>,
    pub by: &'a str,
    pub reason: &'a str,
    /// Without one, a job that needs a signature asks the SSH agent, if `may_sign`.
    pub key: Option<&'a Path>,
    pub may_sign: bool,
}

#[derive(Debug, Serialize)]
pub struct Recorded {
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

pub fn record(world: &dyn World, folder: &Path, answer: &Answer<'_>) -> Result<Recorded, Problem> {
    if answer.verdict == Verdict::Approve && !answer.reason.trim().is_empty() {
        let message = "an approval takes no reason, and this one says what is wrong. Reject the run, or clear the reason";
        return Err(Problem::new(Code::Usage, message, "give the verdict again"));
    }
    let target = ReviewTarget::open(world, folder)?;
    let (run, policy, verdict) = (target.run(), target.policy(), answer.verdict);
    answer.seal.map(|read| require_seal(&target, read)).transpose()?;
    if let Some(problem) = obstacle(&target, &Standing::of(&target, &target.tally()?)?.line, verdict) {
        return Err(problem);
    }
    let statement = Statement::new(verdict, run, answer.by, answer.reason, world.now())?;
    let key = match answer.key {
        Some(path) => Some(Key::File(path.into())),
        None if answer.may_sign && policy.needs_signature(verdict) => {
            Some(Key::from_agent(&policy, verdict, world.now())?)
        }
        None => None,
    };
    let file = VerdictFile::new(&statement, key.as_ref(), run, &policy, world.now())?.save(run)?;

    let finished = Line::new(folder, Status::Finished);
    let (line, outcome) = match (target.case(), verdict) {
        (None, _) => {
            let label = run.plan().label();
            let outcome = format!(
                "Its job is out of sight. If this is a copy, send {} back into {label}/approvals/.",
                file.display()
            );
            (finished, outcome)
        }
        (Some(_), Verdict::Approve) => {
            let (status, outcome) = after_approval(&target)?;
            (Line::new(folder, status), outcome)
        }
        (Some(case), Verdict::Reject) => {
            let (unrecorded, outcome) = after_rejection(case, &file)?;
            (unrecorded.map_or(finished, |problem| Line::stopped(Some(folder), problem)), outcome)
        }
    };
    if target.case().is_some() {
        handoff_store::wake(world.disk(), &world.runs());
    }
    Ok(Recorded { line, verdict, seal: run.id().seal, file, outcome })
}

/// Why a verdict would change nothing, or not what the reviewer thinks.
pub(super) fn obstacle(target: &ReviewTarget<'_>, line: &Line, verdict: Verdict) -> Option<Problem> {
    let too_late = |message: &str, hint: &str| Some(Problem::new(Code::Usage, message, hint));
    let is_replaced = line.error.as_ref().is_some_and(|problem| problem.code == Code::Replaced);
    match (line.status, verdict) {
        (Status::Published, _) => too_late(
            "this run is already published, so a verdict changes nothing",
            "what is out must be corrected at its destination",
        ),
        (Status::Skipped, _) => {
            too_late("this run sends nothing, so it takes no verdict", "nothing needs doing")
        }
        _ if target.repair().is_some() => target.replaced(),
        (Status::Refused, Verdict::Approve) => line.error.clone(),
        // A run that is refused today may be allowed tomorrow, and its repair can use the reason.
        _ => line.error.clone().filter(|_| is_replaced),
    }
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
    let line = Standing::of(target, &tally)?.line;
    Ok(match line.error {
        // A rejection may have come while this reviewer was signing.
        Some(problem) if line.status == Status::Refused => return Err(problem),
        Some(_) if line.status == Status::Waiting => {
            let (have, need) = (tally.approvals, tally.approvals_needed);
            (Status::Finished, format!("It has {have} of {need} approvals, and waits for another person."))
        }
        Some(problem) if line.status != Status::Deferred => {
            (Status::Finished, format!("It cannot go yet: {problem}"))
        }
        _ => (Status::Sealed, format!("The next tick sends it, or: executor run {}", target.name())),
    })
}

/// What a rejection has done. The problem is one that kept it from other hosts, and that may pass.
fn after_rejection(case: &Case<'_>, file: &Path) -> Result<(Option<Problem>, String), Problem> {
    let repair = format!("To have it written again: planner repair {}", case.name());
    // A ledger file made by anyone else, even root, would be closed to the executor.
    let owner = |path: &Path| path.metadata().ok().map(|found| found.uid());
    let ledger_owner = case.ledger.folder().ancestors().take(2).find_map(owner);
    let may_lock = ledger_owner.is_none() || ledger_owner == owner(file);
    let is_shared = case.ledger.is_shared();
    let recorded = match may_lock.then(|| make_last(case)) {
        None if is_shared => make_last_without_lock(case),
        Some(Err(problem)) if is_shared && problem.code == Code::Locked => make_last_without_lock(case),
        None => return Ok((None, format!("{NEXT_EXECUTOR}.\n{repair}"))),
        Some(recorded) => recorded,
    };
    match recorded {
        Ok(line) => Ok((None, once_recorded(case, line, &repair)?)),
        Err(cause) if is_shared => {
            let message = format!("the rejection is not in the ledger: {cause}");
            let outcome = format!("But {message}.\n{}", other_hosts_warning(case));
            // A reviewer with no access to the database has done all that they can.
            let may_pass = matches!(cause.code, Code::Locked | Code::Unavailable);
            Ok((may_pass.then(|| Problem::new(cause.code, message, other_hosts_warning(case))), outcome))
        }
        Err(problem) if problem.code == Code::Locked => {
            let outcome = format!(
                "An executor is working on this job. It starts no further step of this run from this folder, \
                 but one that is under way cannot be recalled: check with `executor show {}`.",
                case.name()
            );
            Ok((None, outcome))
        }
        Err(problem) => Ok((None, format!("{NEXT_EXECUTOR} ({problem}).\n{repair}"))),
    }
}

fn other_hosts_warning(case: &Case<'_>) -> String {
    format!(
        "It stops only executors that read this folder, and a host with its own copy can still send the run. \
         To stop every host, run `executor reject {} --reason TEXT` where the database can be reached.",
        case.name()
    )
}

/// What to tell a reviewer while a rejection is only a file in the run's folder.
pub fn unrecorded_rejection(world: &dyn World, folder: &Path) -> Result<Option<String>, Problem> {
    let target = ReviewTarget::open(world, folder)?;
    let tally = target.tally()?;
    let standing = Standing::of(&target, &tally)?;
    let is_refusal =
        |record: &Record| matches!(record.event, Event::Refused { of, .. } if of == target.run().id());
    let is_over = standing.line.status == Status::Published || standing.records.iter().any(is_refusal);
    let case = target.case().filter(|_| tally.rejection().is_some() && !is_over);
    Ok(case.map(|case| {
        let next =
            if case.ledger.is_shared() { other_hosts_warning(case) } else { format!("{NEXT_EXECUTOR}.") };
        format!("The rejection is saved in the run's folder, and is not in the ledger yet. {next}")
    }))
}

/// Words for a run as it stands once its rejection has been offered to the ledger.
fn once_recorded(case: &Case<'_>, line: Line, repair: &str) -> Result<String, Problem> {
    match line.error {
        None => {
            let hint = "what is out must be corrected at its destination";
            Err(Problem::new(
                Code::Usage,
                "the rejection came too late: the run has just been published",
                hint,
            ))
        }
        // Its first line only repeats the reason. The rest says what has gone out.
        Some(problem) if problem.code == Code::Rejected => {
            Ok(format!("{}\n{repair}", problem.message.split_once('\n').unwrap_or_default().1.trim()))
        }
        Some(problem) => Ok(format!("But {problem}\nTo see what to do: executor show {}", case.name())),
    }
}

/// Puts the rejection in the ledger and the result, and says where the run then stands.
fn make_last(case: &Case<'_>) -> Result<Line, Problem> {
    let mut slot = case.lock()?;
    loop {
        match case.verdict(slot.state())? {
            admission::Verdict::Record(event) => slot.append(event, case.world.now())?,
            // The doubt is still told first, but the rejection must not wait in a file that anyone can remove.
            admission::Verdict::Settle { .. } => break case.record_rejection(&mut slot).map(drop)?,
            _ => break,
        }
    }
    Ok(case.report(&slot, case.standing(slot.state())))
}

/// As [`make_last`] for a shared ledger whose job is busy. It leaves the run's result to the next executor.
fn make_last_without_lock(case: &Case<'_>) -> Result<Line, Problem> {
    // It refuses a ledger that is behind this folder.
    case.read_ledger()?;
    let mut slot = case.ledger.open_to_refuse(case.plan().run.slot)?;
    if !matches!(case.verdict(slot.state())?, admission::Verdict::Conclude) {
        case.record_rejection(&mut slot)?;
    }
    Ok(case.line(case.standing(slot.state())))
}
