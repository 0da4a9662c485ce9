//! Moves a ledger between files and the database, byte for byte, whole or not at all.

mod export;
mod import;

use std::path::PathBuf;

pub(super) use export::export;
use handoff_schemas::{Code, Name, Problem, Slot};
pub(super) use import::import;

use crate::error::{LedgerError, ServerMessage};

const SLOTS_PER_STATEMENT: usize = 200;

#[derive(Clone, Copy, Debug, Default)]
pub struct TransferCounts {
    pub jobs: usize,
    pub slots: usize,
    /// Without those that were there already.
    pub records: usize,
}

/// Why an import or an export stopped.
#[derive(Debug, thiserror::Error)]
pub enum TransferError {
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    #[error("there is no file ledger at {}: {cause}", root.display())]
    NoFileLedger { root: PathBuf, cause: String },
    #[error("{} and the database tell different stories of that slot", file.display())]
    Diverged { job: Name, slot: Slot, file: PathBuf },
    #[error("nothing was imported: {0}")]
    RolledBack(Box<Self>),
    #[error("{} exists, and a ledger is never written over", root.display())]
    TargetExists { root: PathBuf },
    /// A row's job or slot cannot be parsed.
    #[error("{0}")]
    BadRowKey(ServerMessage),
}

impl TransferError {
    fn code(&self) -> Code {
        match self {
            Self::Ledger(error) => error.code(),
            Self::NoFileLedger { .. } | Self::TargetExists { .. } => Code::Usage,
            Self::Diverged { .. } => Code::LedgerBehind,
            Self::RolledBack(cause) => cause.code(),
            Self::BadRowKey(_) => Code::LedgerDamaged,
        }
    }

    fn hint(&self) -> String {
        match self {
            Self::Ledger(error) => error.hint(),
            Self::NoFileLedger { .. } => {
                "name the folder that `ledger` named before. A new home needs no import".into()
            }
            Self::Diverged { job, slot, .. } => {
                format!("move the file aside and import again, then run `executor adopt {job}/{slot}`")
            }
            Self::RolledBack(cause) => cause.hint(),
            Self::TargetExists { .. } => "name a new folder".into(),
            Self::BadRowKey(_) => "correct or delete those rows".into(),
        }
    }
}

impl From<TransferError> for Problem {
    fn from(error: TransferError) -> Self {
        Self::new(error.code(), error.to_string(), error.hint())
    }
}
