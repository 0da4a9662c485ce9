//! A reviewer's correction, as a second file beside their rejection. It counts where a rejection by them would.

use chrono::{DateTime, SubsecRound, Utc};
use handoff_schemas::{Code, Digest, Name, Problem, RunId, correction::Correction, json};
use handoff_store::SealedRun;
use handoff_sys::disk::Disk;
use serde::{Deserialize, Serialize};

use crate::{Ignored, Key, Policy, Verdict, VerdictFile, error::VerdictError, folder, signature, statement};

/// Starts the name of each such file.
pub(crate) const PREFIX: &str = "correction";
const FILES_MAX: usize = 100;
const FILE_BYTES_MAX: usize = 2 << 20;

/// One line of JSON.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CorrectionStatement {
    correction: Correction,
    job: Name,
    run: RunId,
    seal: Digest,
    by: Option<String>,
    at: DateTime<Utc>,
    /// The corrections that the reviewer had seen, and means to replace.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    replaces: Vec<Digest>,
}

#[derive(Clone, Debug)]
pub struct CountedCorrection {
    /// Of its line.
    pub sha256: Digest,
    pub by: String,
    pub at: DateTime<Utc>,
    pub correction: Correction,
    /// A later correction has taken its place.
    pub is_replaced: bool,
}

#[derive(Debug, Default)]
pub struct Corrections {
    /// Oldest first.
    pub counted: Vec<CountedCorrection>,
    pub ignored: Vec<Ignored>,
}

impl Corrections {
    pub fn read(
        disk: &dyn Disk,
        run: &SealedRun,
        policy: &Policy,
        now: DateTime<Utc>,
    ) -> Result<Self, Problem> {
        let (mut all, mut replaced) = (Self::default(), Vec::new());
        for (file, bytes) in folder::read_named(disk, run, PREFIX, FILES_MAX, FILE_BYTES_MAX)? {
            match bytes.and_then(|bytes| open(&bytes, run, policy, now)) {
                Ok((statement, sha256, by)) => {
                    let CorrectionStatement { correction, at, replaces, .. } = statement;
                    replaced.extend(replaces);
                    all.counted.push(CountedCorrection { sha256, by, at, correction, is_replaced: false });
                }
                Err(error) => all.ignored.push(Ignored { file, why: error.to_string() }),
            }
        }
        all.counted.sort_by_key(|counted| (counted.at, counted.sha256));
        all.counted.dedup_by_key(|counted| counted.sha256);
        all.counted.iter_mut().for_each(|counted| counted.is_replaced = replaced.contains(&counted.sha256));
        Ok(all)
    }

    /// The first is the one that the planner seals. There are more only if they were made on copies of the folder.
    pub fn standing(&self) -> impl Iterator<Item = &CountedCorrection> {
        self.counted.iter().filter(|counted| !counted.is_replaced)
    }
}

/// The statement, its hash, and whose it is.
fn open(
    bytes: &[u8],
    run: &SealedRun,
    policy: &Policy,
    now: DateTime<Utc>,
) -> Result<(CorrectionStatement, Digest, String), VerdictError> {
    let (armour, line) = signature::split(bytes)?;
    let statement: CorrectionStatement =
        json::read(line.as_bytes()).map_err(|error| VerdictError::Malformed(error.to_string()))?;
    statement::require_about(run, &statement.job, statement.run, statement.seal)?;
    let signer = signature::signer(&armour, &line)?;
    let mut reviewer = policy.reviewer(signer.as_ref(), Verdict::Reject, statement.by.as_deref(), now)?;
    Ok((statement, Digest::of(line), reviewer.names.swap_remove(0)))
}

impl CorrectionStatement {
    pub fn new(
        correction: Correction,
        run: &SealedRun,
        by: Option<String>,
        replaces: Vec<Digest>,
        now: DateTime<Utc>,
    ) -> Self {
        let (job, id) = (run.plan().job.clone(), run.id());
        Self { correction, job, run: id.run, seal: id.seal, by, at: now.trunc_subsecs(0), replaces }
    }

    /// Refuses to make one that would count for nothing.
    pub fn to_file(
        &self,
        key: Option<&Key>,
        run: &SealedRun,
        policy: &Policy,
    ) -> Result<VerdictFile, Problem> {
        let line = json::line(self);
        let text = key.map(|key| key.sign(&line)).transpose()?.unwrap_or_default() + &line;
        if text.len() > FILE_BYTES_MAX {
            let message = format!("the edit is larger than the limit of {} MiB", FILE_BYTES_MAX >> 20);
            return Err(Problem::new(Code::Usage, message, "use `planner repair RUN --from DIR`"));
        }
        let (_, sha256, by) =
            open(text.as_bytes(), run, policy, self.at).map_err(|cause| folder::uncounted(&cause, policy))?;
        Ok(VerdictFile::named(PREFIX, &by, sha256, key.is_some(), text))
    }
}
