//! Whose word counts, and how many must approve.
//!
//! Both the current job file and the sealed one bind an approval, so neither an edit nor a resealed folder can
//! loosen the other. Keys come only from the executor's home.

use std::path::{Component, Path, PathBuf};

use chrono::{DateTime, Utc};
use handoff_schemas::{
    job::{Job, SealedJob},
    plan::JOB_FILE,
    text,
};
use handoff_store::SealedRun;
use ssh_key::public::KeyData;
use wildmatch::WildMatch;

use crate::{
    Verdict,
    error::VerdictError,
    signature::{SignedStatement, fingerprint},
    signers::Signers,
};

pub struct Policy {
    pub(crate) approvals: u32,
    today: Option<Signers>,
    /// The list that the sealed job names, when it is another file than today's.
    sealed: Option<Signers>,
    /// Signatures are needed, but the list is on another machine.
    is_list_elsewhere: bool,
}

/// Someone whose verdict counts.
pub(crate) struct Reviewer {
    /// Never empty. From the list if there is one, where each may be a pattern.
    pub names: Vec<String>,
    pub key: Option<String>,
    pub is_proven: bool,
}

impl Policy {
    /// `in_home` finds a job's path, and `runs` is where the planner can write.
    pub fn new(job: &Job, run: &SealedRun, in_home: impl Fn(&Path) -> PathBuf, runs: &Path) -> Self {
        let then = sealed_job(run);
        let read = |name: &Path| Signers::read(name, &in_home(name));
        let sealed = then.approvers.filter(|name| job.approvers.as_ref() != Some(name)).map(|name| {
            let stays_inside =
                name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
            let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
            if stays_inside && !real(&in_home(&name)).starts_with(real(runs)) {
                return read(&name);
            }
            let cause = "only the sealed job names it, and it is not one of the operator's files in the home";
            Signers::nobody(&name.display().to_string(), cause)
        });
        Self {
            approvals: job.approvals.max(then.approvals),
            today: job.approvers.as_deref().map(read),
            sealed,
            is_list_elsewhere: false,
        }
    }

    /// What can be told from a copy of the folder alone. Nothing may be sent on the strength of it.
    pub fn of_copy(run: &SealedRun) -> Self {
        let then = sealed_job(run);
        Self {
            approvals: then.approvals.max(1),
            today: None,
            sealed: None,
            is_list_elsewhere: then.approvers.is_some(),
        }
    }

    pub fn needs_signature(&self, verdict: Verdict) -> bool {
        self.is_list_elsewhere || self.lists(verdict).next().is_some()
    }

    /// What is wrong with the lists themselves.
    pub(crate) fn faults(&self) -> impl Iterator<Item = &String> {
        self.lists(Verdict::Approve).flat_map(|list| &list.faults)
    }

    /// A sealed job can make it harder to send, but never harder to stop.
    fn lists(&self, verdict: Verdict) -> impl Iterator<Item = &Signers> {
        let sealed = match verdict {
            Verdict::Approve => self.sealed.as_ref(),
            Verdict::Reject => None,
        };
        self.today.iter().chain(sealed)
    }

    /// The names of a key, which must be on every list. There are none when there is no list.
    pub(crate) fn names_of(
        &self,
        signer: &KeyData,
        verdict: Verdict,
        now: DateTime<Utc>,
    ) -> Result<Vec<String>, VerdictError> {
        let names: Result<Vec<_>, _> = self.lists(verdict).map(|list| list.names_of(signer, now)).collect();
        Ok(names?.concat())
    }

    /// Who gave a verdict, if it counts.
    pub(crate) fn judge(
        &self,
        SignedStatement { statement, signer }: &SignedStatement,
        now: DateTime<Utc>,
    ) -> Result<Reviewer, VerdictError> {
        self.reviewer(signer.as_ref(), statement.verdict, statement.by.as_deref(), now)
    }

    /// `by` is the name that they gave themselves.
    pub(crate) fn reviewer(
        &self,
        signer: Option<&KeyData>,
        verdict: Verdict,
        by: Option<&str>,
        now: DateTime<Utc>,
    ) -> Result<Reviewer, VerdictError> {
        let mut names = match signer {
            Some(signer) => self.names_of(signer, verdict, now)?,
            None if self.needs_signature(verdict) => {
                return Err(VerdictError::Unsigned);
            }
            None => Vec::new(),
        };
        let is_proven = !names.is_empty();
        if !is_proven {
            names.push(text::shorten(by.unwrap_or("someone"), 200));
        }
        Ok(Reviewer { names, key: signer.map(fingerprint), is_proven })
    }
}

impl Reviewer {
    /// Two verdicts are one person's if they share a key, or if their names could be the same.
    pub fn may_be(&self, other: &Self) -> bool {
        let overlap = |a: &String, b: &String| {
            let is_pattern = |name: &String| name.contains(['*', '?']);
            (is_pattern(a) && is_pattern(b)) || WildMatch::new(a).matches(b) || WildMatch::new(b).matches(a)
        };
        match (&self.key, &other.key) {
            (Some(ours), Some(theirs)) if ours == theirs => true,
            (Some(_), Some(_)) if !self.is_proven => false,
            _ => self.names.iter().any(|a| other.names.iter().any(|b| overlap(a, b))),
        }
    }
}

fn sealed_job(run: &SealedRun) -> SealedJob {
    run.files().get(JOB_FILE).map(|bytes| SealedJob::read(bytes)).unwrap_or_default()
}
