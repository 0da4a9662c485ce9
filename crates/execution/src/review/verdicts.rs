//! Records a reviewer's yes or no.
//!
//! The verdict's file is all that a reviewer must be able to write. A rejection also goes into the ledger
//! at once where it can, and otherwise when an executor next looks at the run.

use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use handoff_review::{Key, Statement, Verdict, VerdictFile};
use handoff_schemas::{Code, Digest, Problem, Status, result::Line, text};
use serde::Serialize;

use super::{standing::Standing, subject::Subject};
use crate::{World, admission, case::Case};

/// As many as `show` prints in its list of checks.
const SEAL_DIGITS_MIN: usize = 12;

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
    /// `sealed` when the run is now free to act, and otherwise `finished`.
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
    let subject = Subject::open(world, folder)?;
    let (run, policy, verdict) = (subject.run(), subject.policy(), answer.verdict);
    answer.seal.map(|read| require_seal(&subject, read)).transpose()?;
    if let Some(problem) = obstacle(&subject, &Standing::of(&subject, &subject.tally()?)?.line, verdict) {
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

    let (status, outcome) = match (subject.case(), verdict) {
        (None, _) => {
            let label = run.plan().label();
            let outcome = format!(
                "Its job is out of sight. If this is a copy, send {} back into {label}/approvals/.",
                file.display()
            );
            (Status::Finished, outcome)
        }
        (Some(_), Verdict::Approve) => after_approval(&subject)?,
        (Some(case), Verdict::Reject) => (Status::Finished, after_rejection(case, &file)?),
    };
    if subject.case().is_some() {
        handoff_store::wake(world.disk(), &world.runs());
    }
    Ok(Recorded { line: Line::new(folder, status), verdict, seal: run.id().seal, file, outcome })
}

/// Why a verdict would change nothing, or not what the reviewer thinks.
pub(super) fn obstacle(subject: &Subject<'_>, line: &Line, verdict: Verdict) -> Option<Problem> {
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
        _ if subject.repair().is_some() => subject.replaced(),
        (Status::Refused, Verdict::Approve) => line.error.clone(),
        // A run that is refused today may be allowed tomorrow, and its repair can use the reason.
        _ => line.error.clone().filter(|_| is_replaced),
    }
}

fn require_seal(subject: &Subject<'_>, read: &str) -> Result<(), Problem> {
    let seal = subject.run().id().seal;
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
    Err(Problem::new(Code::Tampered, message, format!("read it again: `executor show {}`", subject.name())))
}

fn after_approval(subject: &Subject<'_>) -> Result<(Status, String), Problem> {
    let tally = subject.tally()?;
    let line = Standing::of(subject, &tally)?.line;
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
        _ => (Status::Sealed, format!("The next tick sends it, or: executor run {}", subject.name())),
    })
}

fn after_rejection(case: &Case<'_>, file: &Path) -> Result<String, Problem> {
    let repair = format!("To have it written again: planner repair {}", case.name());
    // A ledger file made by anyone else, even root, would be closed to the executor.
    let owner = |path: &Path| path.metadata().ok().map(|found| found.uid());
    let ledger_owner = case.ledger.folder().ancestors().take(2).find_map(owner);
    if ledger_owner.is_some() && ledger_owner != owner(file) {
        return Ok(format!("The next executor to see it makes it last.\n{repair}"));
    }
    let line = match make_last(case) {
        Ok(line) => line,
        Err(problem) if problem.code == Code::Locked => {
            return Ok(format!(
                "An executor is working on this job. It starts no further step of this run, but one that is \
                 under way cannot be recalled: check with `executor show {}`.",
                case.name()
            ));
        }
        Err(problem) => {
            return Ok(format!("The next executor to see it makes it last ({problem}).\n{repair}"));
        }
    };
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
