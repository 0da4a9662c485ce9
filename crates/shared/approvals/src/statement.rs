//! What a reviewer says, and of exactly which bytes.

use chrono::{DateTime, SubsecRound, Utc};
use handoff_schemas::{Code, Digest, Name, Problem, RunId};
use handoff_store::SealedRun;
use serde::{Deserialize, Serialize};

use crate::error::VerdictError;

const NAME_CHARS_MAX: usize = 200;
const REASON_CHARS_MAX: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Approve,
    Reject,
}

impl Verdict {
    /// As it opens "… by someone".
    pub fn done(self) -> &'static str {
        match self {
            Self::Approve => "Approved",
            Self::Reject => "Rejected",
        }
    }
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// One line of JSON. The order of the first four keys is fixed: a bare signature is checked against them.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Statement {
    pub verdict: Verdict,
    pub job: Name,
    pub run: RunId,
    pub seal: Digest,
    /// The reviewer's own word. Only a signature proves who it was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    /// By the reviewer's clock, so it decides nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<DateTime<Utc>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Statement {
    pub fn new(
        verdict: Verdict,
        run: &SealedRun,
        by: &str,
        reason: &str,
        now: DateTime<Utc>,
    ) -> Result<Self, Problem> {
        for (what, text, chars_max) in [("name", by, NAME_CHARS_MAX), ("reason", reason, REASON_CHARS_MAX)] {
            if text.chars().count() > chars_max {
                let message = format!("the {what} is longer than the limit of {chars_max} characters");
                return Err(Problem::new(Code::Usage, message, "shorten it"));
            }
        }
        let given = |text: &str| Some(text.trim().replace("\r\n", "\n")).filter(|text| !text.is_empty());
        if verdict == Verdict::Reject && given(reason).is_none() {
            let hint = "say what is wrong, with --reason; `planner repair` passes it on to the model";
            return Err(Problem::new(Code::Usage, "a rejection needs a reason", hint));
        }
        let at = Some(now.trunc_subsecs(0));
        Ok(Self { verdict, by: given(by), at, reason: given(reason), ..Self::bare_approval(run) })
    }

    /// What a signature with no statement after it is taken to sign.
    pub(crate) fn bare_approval(run: &SealedRun) -> Self {
        let job = run.plan().job.clone();
        let id = run.id();
        Self { verdict: Verdict::Approve, job, run: id.run, seal: id.seal, by: None, at: None, reason: None }
    }
}

pub(crate) fn require_about(
    run: &SealedRun,
    job: &Name,
    id: RunId,
    seal: Digest,
) -> Result<(), VerdictError> {
    if (job, id) != (&run.plan().job, run.id().run) {
        Err(VerdictError::OtherRun { job: job.clone(), run: id })
    } else if seal != run.id().seal {
        Err(VerdictError::OtherSeal(seal))
    } else {
        Ok(())
    }
}
