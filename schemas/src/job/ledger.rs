//! Where a home's ledger is kept.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_untagged::UntaggedEnumVisitor;

use super::Secret;

#[derive(Debug, JsonSchema)]
#[schemars(untagged)]
pub enum LedgerPlace {
    Folder(PathBuf),
    Database(LedgerDatabase),
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LedgerDatabase {
    /// The database's URL, such as postgres://handoff:PASSWORD@db.example.org/handoff. Only the executor reads it.
    pub postgres: Secret,
    /// Where this host keeps what its ticks remember, such as the alerts sent. By default `ledger`.
    pub folder: Option<PathBuf>,
}

impl<'de> Deserialize<'de> for LedgerPlace {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const DATABASE: &str = r#"{ postgres = { env = "DATABASE_URL" } }"#;
        UntaggedEnumVisitor::new()
            .expecting(format!("a folder, or {DATABASE}"))
            .string(|path| match path.split_once("://") {
                Some(("postgres" | "postgresql", _)) => {
                    Err(serde::de::Error::custom(format!("a database's URL is a secret: write {DATABASE}")))
                }
                _ => Ok(Self::Folder(path.into())),
            })
            .map(|map| map.deserialize().map(Self::Database))
            .deserialize(deserializer)
    }
}
