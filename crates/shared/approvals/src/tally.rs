//! What a run's verdicts add up to.

use chrono::{DateTime, Utc};
use handoff_schemas::Problem;
use handoff_store::SealedRun;
use handoff_sys::disk::Disk;
use serde::Serialize;

use crate::{Policy, Verdict, corrections, folder, policy::Reviewer, signature};

/// Of faults, and of the rejections that go into the ledger.
const LISTED_MAX: usize = 10;

#[derive(Clone, Debug, Serialize)]
pub struct Tally {
    /// How many different people have approved.
    pub approvals: u32,
    pub approvals_needed: u32,
    pub counted: Vec<Counted>,
    pub ignored: Vec<Ignored>,
    /// What is wrong with the `approvers` file itself.
    pub faults: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Counted {
    pub file: String,
    pub verdict: Verdict,
    pub by: String,
    /// The fingerprint of the key that signed it.
    pub key: Option<String>,
    /// The name comes from the `approvers` file, and not from the reviewer.
    pub is_proven: bool,
    /// An approval by someone who is already counted.
    pub is_repeat: bool,
    pub at: Option<DateTime<Utc>>,
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Ignored {
    pub file: String,
    pub why: String,
}

impl Counted {
    /// What the name is worth.
    pub fn proof(&self) -> String {
        let proof = match &self.key {
            Some(key) if self.is_proven => format!("signed with {key}"),
            Some(key) => format!("signed with {key}, which was not checked against a list"),
            None => "not signed".into(),
        };
        if self.is_repeat { format!("{proof}; this person counts once") } else { proof }
    }
}

impl Tally {
    pub fn read(
        disk: &dyn Disk,
        run: &SealedRun,
        policy: &Policy,
        now: DateTime<Utc>,
    ) -> Result<Self, Problem> {
        let mut counted = Vec::new();
        let mut ignored = Vec::new();
        let mut people: Vec<Vec<Reviewer>> = Vec::new();
        for (file, bytes) in folder::read(disk, run)? {
            let opened = bytes.and_then(|bytes| signature::open(&bytes, run));
            let judged = opened.and_then(|opened| Ok((policy.judge(&opened, now)?, opened.statement)));
            let (reviewer, statement) = match judged {
                Ok(judged) => judged,
                // `Corrections` says what is wrong with it, if anything.
                Err(_) if file.starts_with(corrections::PREFIX) => continue,
                Err(error) => {
                    tracing::debug!("approvals/{file} is ignored: {error}");
                    ignored.push(Ignored { file, why: error.to_string() });
                    continue;
                }
            };
            let mut verdict = Counted {
                file,
                verdict: statement.verdict,
                by: reviewer.names[0].clone(),
                key: reviewer.key.clone(),
                is_proven: reviewer.is_proven,
                at: statement.at,
                reason: statement.reason,
                is_repeat: false,
            };
            if statement.verdict == Verdict::Approve {
                verdict.is_repeat = join(&mut people, reviewer);
            }
            counted.push(verdict);
        }
        Ok(Self {
            approvals: people.len() as u32,
            approvals_needed: policy.approvals,
            counted,
            ignored,
            faults: policy.faults().take(LISTED_MAX).cloned().collect(),
        })
    }

    pub fn approvals_missing(&self) -> u32 {
        self.approvals_needed.saturating_sub(self.approvals)
    }

    /// Who rejected the run and why, if anyone did. One rejection outweighs any number of approvals.
    pub fn rejection(&self) -> Option<String> {
        let word = |Counted { by, reason, .. }: &Counted| {
            let reason = reason.as_ref().map(|reason| format!(" (\"{reason}\")")).unwrap_or_default();
            // On one line, so that none of it can pass for a line of ours.
            format!("the run was rejected by {by}{reason}").replace('\n', " ")
        };
        let rejections = self.counted.iter().filter(|counted| counted.verdict == Verdict::Reject);
        rejections.take(LISTED_MAX).map(word).reduce(|all, next| format!("{all}; {next}"))
    }
}

/// Adds an approver to the group of those who may be the same person, and says whether there was one.
fn join(people: &mut Vec<Vec<Reviewer>>, reviewer: Reviewer) -> bool {
    let same = people.extract_if(.., |group| group.iter().any(|other| other.may_be(&reviewer)));
    let mut group: Vec<_> = same.flatten().collect();
    let is_repeat = !group.is_empty();
    group.push(reviewer);
    people.push(group);
    is_repeat
}
