//! Lints `review`, `approvers` and `approvals`.

use super::{LintError, LintResult, require};
use crate::job::{Job, ReviewPolicy};

pub(super) fn job(job: &Job) -> LintResult {
    if job.review_policy == ReviewPolicy::IfFlagged {
        all_can_be_flagged(job)?;
    }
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

/// Otherwise a model's own words would go out unread, under a setting that says that they were checked.
fn all_can_be_flagged(job: &Job) -> LintResult {
    for name in job.artifacts.keys() {
        require(
            job.text_rules(name).has_sources(),
            "review",
            format!("`if_flagged` needs `sources` on every text, and `{name}` has none"),
            format!(r#"add sources = "quoted" or "cited" to artifacts.{name}, or set review = "required""#),
        )?;
    }
    if let Some(name) = job.edits.keys().next() {
        let cause = format!("`if_flagged` allows no edit, since nothing could flag `{name}`");
        return Err(LintError::new(
            "review",
            cause,
            r#"set review = "required", or "none" if a pull request is read anyway"#,
        ));
    }
    for (index, step) in job.steps.iter().enumerate() {
        for (name, param) in &step.params {
            require(
                !param.is_free_text(),
                &format!("steps[{index}].params.{name}"),
                "`if_flagged` allows no parameter of free text, since nothing could flag it",
                r#"limit it with `enum` or `from`, or set review = "required""#,
            )?;
        }
    }
    Ok(())
}
