//! Lints `review`, `approvers` and `approvals`.

use super::{Linted, require};
use crate::job::Job;

pub(super) fn job(job: &Job) -> Linted {
    require(
        job.approvals > 0,
        "approvals",
        "expected 1 or more",
        r#"to need no approval, set review = "none""#,
    )
}
