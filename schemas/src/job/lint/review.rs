//! Lints `review`, `approvers` and `approvals`.

use super::{LintResult, require};
use crate::job::Job;

pub(super) fn job(job: &Job) -> LintResult {
    require(
        job.approvals > 0,
        "approvals",
        "expected 1 or more",
        r#"to need no approval, set review = "none""#,
    )?;
    require(
        job.approvals == 1 || job.approvers.is_some(),
        "approvals",
        "only signatures can tell two people apart",
        r#"name a file of their keys, such as approvers = "allowed_signers""#,
    )
}
