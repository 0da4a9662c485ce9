//! Why the ledger could not be read or written.
//!
//! Callers decide on the variant of [`LedgerError`]. Its `From` for [`Problem`] gives it a code and a hint.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use handoff_schemas::{Code, Name, Problem, Slot, job::Secret, journal::FORMAT};

use crate::SLOT_BYTES_MAX;

#[derive(Clone, Debug, thiserror::Error)]
pub enum LedgerError {
    /// Another executor has the job, or may have.
    #[error(transparent)]
    Locked(#[from] Locked),
    /// The disk or the database failed. Trying again may work.
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
    /// The database's URL or login is wrong.
    #[error(transparent)]
    AccessDenied(#[from] AccessDenied),
    /// The records are in two places, and this one may lack some.
    #[error(transparent)]
    Behind(#[from] Behind),
    #[error(transparent)]
    NewerFormat(#[from] NewerFormat),
    #[error("{location}, line {line}: {cause}. Only this slot is stopped")]
    Damaged { location: SlotLocation, line: u32, cause: String },
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Locked {
    #[error("another executor is working on `{job}`; this one sent nothing")]
    ByExecutor { job: Name },
    /// Another host's intent has no outcome, and its lease has not ended.
    #[error(
        "an executor on {host} began to send a step of {job}/{slot}, and has not recorded its outcome. It may still be \
         sending for {seconds_left} s, so this one sent nothing"
    )]
    ByLease { job: Name, slot: String, host: String, seconds_left: i64 },
    #[error("this executor's claim on `{job}` has lapsed, and another may have had it since")]
    ClaimLost { job: Name },
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Unavailable {
    #[error("{}: {error}", path.display())]
    File { path: PathBuf, error: Arc<io::Error> },
    #[error("the slot's ledger is at its limit of {} MiB", SLOT_BYTES_MAX >> 20)]
    SlotFull,
    #[error("{age:.0?} passed after its intent was made, which is too long to send on")]
    IntentTooOld { age: Duration },
    #[error("the timer that ends a lease could not be set: {0}")]
    LeaseTimer(nix::Error),
    #[error("{1}")]
    Database(DatabaseFault, ServerMessage),
    #[error("{0}, while waiting for its synchronous standby")]
    AwaitingStandby(Box<Self>),
    /// An insert was sent, and no reply came.
    #[error("{0}. The record may have been stored anyway")]
    AppendUnconfirmed(Box<Self>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DatabaseFault {
    /// A connection or a statement failed, or timed out.
    Failed,
    BadTlsFile,
    NoAsyncRuntime,
    UnsupportedServer,
    TransactionPooler,
    FsyncOff,
    ReadOnly,
    MayNotAppend,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum AccessDenied {
    #[error("the ledger's database: {0}")]
    UnreadableSecret(Problem),
    #[error("the ledger's database, in {secret}: {cause}")]
    BadUrl { secret: Secret, cause: String },
    #[error("{0}")]
    Login(ServerMessage),
    #[error("{0}")]
    NoSuchDatabase(ServerMessage),
    #[error("{0}")]
    Privilege(ServerMessage),
    #[error("{0}")]
    Certificate(ServerMessage),
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Behind {
    #[error("{} says that this ledger has moved to PostgreSQL. Nothing was sent", marker.display())]
    MovedToDatabase { marker: PathBuf },
    #[error("{} holds records that have not been moved to PostgreSQL. Nothing was sent", folder.display())]
    NotImported { folder: PathBuf },
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum NewerFormat {
    #[error("{location} has format {format}, and this version reads up to {FORMAT}")]
    Record { location: SlotLocation, format: u64 },
    #[error("{0}")]
    Tables(ServerMessage),
}

/// What went wrong at a database server. It holds no secret.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the ledger, in {server}: {cause}")]
pub struct ServerMessage {
    pub server: String,
    pub cause: String,
}

/// Where one slot's records are.
#[derive(Clone, Debug, thiserror::Error)]
pub enum SlotLocation {
    #[error("{}", path.display())]
    File { job: Name, slot: Slot, path: PathBuf },
    #[error("the ledger of {job}/{slot}, in {server}")]
    Database { job: Name, slot: Slot, server: String },
}

impl LedgerError {
    pub(crate) fn file(path: &Path, error: io::Error) -> Self {
        Unavailable::File { path: path.to_owned(), error: Arc::new(error) }.into()
    }

    /// Whether the records were out of reach. Otherwise they were reached, and cannot be relied on.
    pub fn is_inaccessible(&self) -> bool {
        match self {
            Self::Locked(_) | Self::Unavailable(_) | Self::AccessDenied(_) => true,
            Self::Behind(_) | Self::NewerFormat(_) | Self::Damaged { .. } => false,
        }
    }

    pub fn code(&self) -> Code {
        match self {
            Self::Locked(_) => Code::Locked,
            Self::Unavailable(_) => Code::Unavailable,
            Self::AccessDenied(_) => Code::Auth,
            Self::Behind(_) => Code::LedgerBehind,
            Self::NewerFormat(_) => Code::NewerFormat,
            Self::Damaged { .. } => Code::LedgerDamaged,
        }
    }

    pub fn hint(&self) -> String {
        match self {
            Self::Locked(locked) => locked.hint(),
            Self::Unavailable(unavailable) => unavailable.hint().into(),
            Self::AccessDenied(denied) => denied.hint().into(),
            Self::Behind(behind) => behind.hint().into(),
            Self::NewerFormat(_) => "upgrade Handoff on this host".into(),
            Self::Damaged { location, .. } => location.repair_hint(),
        }
    }
}

impl From<LedgerError> for Problem {
    fn from(error: LedgerError) -> Self {
        Self::new(error.code(), error.to_string(), error.hint())
    }
}

impl Locked {
    fn hint(&self) -> String {
        match self {
            Self::ByExecutor { .. } => "run this again when it has finished".into(),
            Self::ByLease { job, slot, .. } => format!(
                "run this again after that. If that executor and its command have certainly stopped:\n  \
                 executor resolve {job}/{slot} --step ID --sender-is-gone (--done | --not-done)"
            ),
            Self::ClaimLost { .. } => "run this again to see where it stands".into(),
        }
    }
}

impl Unavailable {
    fn hint(&self) -> &'static str {
        match self {
            Self::File { .. } => {
                "check the ledger's permissions and the disk's free space, then run this again"
            }
            Self::SlotFull => "plan a new slot",
            Self::IntentTooOld { .. } => "the database or this host was held up",
            Self::LeaseTimer(_) => "allow this process `timer_create` and `clock_gettime`",
            Self::Database(fault, _) => fault.hint(),
            Self::AwaitingStandby(_) => {
                "check the standbys in `synchronous_standby_names`, then run this again"
            }
            Self::AppendUnconfirmed(cause) => cause.hint(),
        }
    }
}

impl DatabaseFault {
    fn hint(self) -> &'static str {
        match self {
            Self::Failed => "check that the database is up and can be reached, then run this again",
            Self::BadTlsFile => "fix the file that the URL names",
            Self::NoAsyncRuntime => "run this again",
            Self::UnsupportedServer => "use PostgreSQL 14 or newer, and a database whose encoding is UTF8",
            Self::TransactionPooler => {
                "connect to PostgreSQL directly, or set `pool_mode = session` for this database or user"
            }
            Self::FsyncOff => "turn it on",
            Self::ReadOnly => "name the primary in the URL",
            Self::MayNotAppend => "run `executor ledger migrate` as the owner, and grant SELECT and INSERT",
        }
    }
}

impl AccessDenied {
    fn hint(&self) -> &str {
        match self {
            Self::UnreadableSecret(problem) => &problem.hint,
            Self::BadUrl { .. } => {
                "write it as postgres://USER:PASSWORD@HOST:5432/DATABASE, with `@`, `/`, `?` and `%` in the \
                 password percent-encoded"
            }
            Self::Login(_) => "check the URL's user and password, and the server's pg_hba.conf",
            Self::NoSuchDatabase(_) => "create the database, or correct its name in the URL",
            Self::Privilege(_) => {
                "run `executor ledger migrate` as the database's owner, and grant this user SELECT and INSERT"
            }
            Self::Certificate(_) => {
                "add `sslrootcert=FILE` to the URL, and use a host name that the server's certificate lists"
            }
        }
    }
}

impl Behind {
    fn hint(&self) -> &'static str {
        match self {
            Self::MovedToDatabase { .. } => {
                "name the database as `ledger` in handoff.toml. `executor ledger export` is the way back to files"
            }
            Self::NotImported { .. } => "run `executor ledger import`",
        }
    }
}

impl SlotLocation {
    fn repair_hint(&self) -> String {
        let (Self::File { job, slot, .. } | Self::Database { job, slot, .. }) = self;
        let repair = match self {
            Self::File { .. } => "restore the file, or move it aside",
            Self::Database { .. } => "restore its rows of handoff_records, or save and delete them",
        };
        format!("{repair} and take the run's own copy with `executor adopt {job}/{slot}`")
    }
}
