//! Why a file in `approvals/` counts for nothing. Such a file is listed as ignored, and stops no run.

use std::io;

use chrono::{DateTime, Utc};
use handoff_schemas::{
    Digest, Name, RunId,
    text::{quote, shorten, time},
};

use crate::NAMESPACE;

#[derive(Debug, thiserror::Error)]
pub(crate) enum VerdictError {
    #[error("it cannot be read: {0}")]
    Unreadable(io::Error),
    #[error("it cannot be read as a verdict: {}", shorten(.0, 200))]
    Malformed(String),
    #[error("it is for another run, {job}/{run}")]
    OtherRun { job: Name, run: RunId },
    #[error("it is for other bytes, with seal {}", .0.short())]
    OtherSeal(Digest),
    #[error("its signature cannot be read: {0}")]
    MalformedSignature(ssh_key::Error),
    #[error("it was signed for the namespace {}, not \"{NAMESPACE}\"", quote(.0))]
    OtherNamespace(String),
    /// A signature with no statement after it.
    #[error("its signature is not over an approval of this run: it is forged, or copied from another run")]
    BadBareSignature,
    #[error("its signature does not match its text: it is forged, or was changed after it was signed")]
    BadSignature,
    #[error("it is not signed, and the job names `approvers`")]
    Unsigned,
    #[error("its key, {fingerprint}, is not in {list}")]
    UnlistedKey { fingerprint: String, list: String },
    #[error("by {list}, {cause}")]
    RefusedKey { list: String, cause: KeyError },
}

/// Why a line of `allowed_signers` that lists a key does not allow it. `who` is the line's names.
#[derive(Debug, thiserror::Error)]
pub(crate) enum KeyError {
    #[error("the key of {} may not sign in the namespace \"{NAMESPACE}\"", quote(.who))]
    Namespace { who: String },
    #[error("the key of {} is not valid until {}", quote(.who), time(*.start))]
    NotYetValid { who: String, start: DateTime<Utc> },
    #[error("the key of {} expired at {}", quote(.who), time(*.end))]
    Expired { who: String, end: DateTime<Utc> },
    #[error("{} names nobody", quote(.who))]
    Nobody { who: String },
    #[error("its certificate names none of {}", quote(.who))]
    CertificateOfOthers { who: String },
    #[error("its certificate is a host's, not a person's")]
    HostCertificate,
    #[error("its certificate has expired, is not yet valid, or is forged")]
    InvalidCertificate,
}
