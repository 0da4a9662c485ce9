//! Whether a reviewer's verdict would count, and how far a rejection has got.

use std::path::Path;

use handoff_approvals::Verdict;
use handoff_schemas::{
    Code, Digest, Problem, Status,
    correction::Correction,
    journal::{Event, Record},
    result::Line,
};

use super::{ReviewStatus, ReviewTarget};
use crate::{RunContext, World};

pub const NEXT_EXECUTOR: &str = "The next executor to see it makes it last";

/// A verdict as a reviewer gives it. `handoff_execution::record_verdict` records it.
#[derive(Clone, Copy)]
pub struct VerdictRequest<'a> {
    pub verdict: Verdict,
    /// The seal that the reviewer read, or its first digits.
    pub seal: Option<&'a str>,
    pub by: &'a str,
    pub reason: &'a str,
    /// Without one, a job that needs a signature asks the SSH agent, if `may_sign`.
    pub key: Option<&'a Path>,
    pub may_sign: bool,
}

/// An edit as a reviewer gives it. `handoff_execution::record_correction` records it.
pub struct CorrectionRequest<'a> {
    /// The rejection that goes with it. Its reason may be empty.
    pub verdict: VerdictRequest<'a>,
    pub correction: &'a Correction,
    /// The saved corrections that the reviewer has seen, and means to replace.
    pub replaces: &'a [Digest],
}

/// Why a verdict would change nothing, or not what the reviewer thinks.
pub fn obstacle(target: &ReviewTarget<'_>, line: &Line, verdict: Verdict) -> Option<Problem> {
    let too_late = |message: &str, hint: &str| Some(Problem::new(Code::Usage, message, hint));
    let is_replaced = line.error.as_ref().is_some_and(|problem| problem.code == Code::Replaced);
    match (line.status, verdict) {
        (Status::Published, _) => too_late(
            "this run is already published, so a verdict changes nothing",
            "what is already published must be corrected at its destination",
        ),
        (Status::Skipped, _) => {
            too_late("this run sends nothing, so it takes no verdict", "no action is needed")
        }
        _ if target.repair().is_some() => target.replaced(),
        (Status::Refused, Verdict::Approve) => line.error.clone(),
        _ if is_replaced => line.error.clone(),
        // A run that is refused today may be allowed tomorrow, and its repair can use the reason.
        _ => None,
    }
}

pub fn other_hosts_warning(context: &RunContext<'_>) -> String {
    format!(
        "It stops only executors that read this folder, and a host with its own copy can still send the run. \
         To stop every host, run `executor reject {}` where the database can be reached.",
        context.name()
    )
}

/// What to tell a reviewer while a rejection is only a file in the run's folder.
pub fn unrecorded_rejection(world: &dyn World, folder: &Path) -> Result<Option<String>, Problem> {
    let target = ReviewTarget::open(world, folder)?;
    let tally = target.tally()?;
    let review_status = ReviewStatus::of(&target, &tally)?;
    let is_refusal =
        |record: &Record| matches!(record.event, Event::Refused { of, .. } if of == target.run().id());
    let is_over =
        review_status.line.status == Status::Published || review_status.records.iter().any(is_refusal);
    if is_over || tally.rejection().is_none() {
        return Ok(None);
    }
    Ok(target.context().map(|context| {
        let next = if context.ledger.is_shared() {
            other_hosts_warning(context)
        } else {
            format!("{NEXT_EXECUTOR}.")
        };
        format!("The rejection is saved in the run's folder, and is not in the ledger yet. {next}")
    }))
}
