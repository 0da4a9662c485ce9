//! The tables' versions. A migration that has been released is never edited; a change is a new one.

use super::session::Session;
use crate::error::{LedgerError, NewerFormat};

const MIGRATIONS: [&str; 1] = [include_str!("migrations/1.sql")];
pub(super) const VERSION: i32 = MIGRATIONS.len() as i32;
/// "handoff" in ASCII. A lock with one key never collides with a job's lock, which has two.
const MIGRATION_LOCK: i64 = 0x68_61_6e_64_6f_66_66;

pub(super) fn read_version(session: &Session<'_>) -> Result<(), LedgerError> {
    let version = session.query_one("SELECT coalesce(max(version), 0) FROM handoff_migrations", &[])?.get(0);
    if version > VERSION {
        let cause = format!("its tables have version {version}, and this Handoff knows up to {VERSION}");
        return Err(NewerFormat::Tables(session.message(&cause)).into());
    }
    session.schema_version.set(version);
    Ok(())
}

/// Applies what is missing in one transaction. Of hosts that start together, one does it and the rest wait.
pub(super) fn migrate(session: &Session<'_>) -> Result<(), LedgerError> {
    if session.schema_version.get() == VERSION {
        return Ok(());
    }
    session.execute_batch(&format!("SELECT pg_advisory_lock({MIGRATION_LOCK})"))?;
    if session.query_one("SELECT to_regclass('handoff_migrations') IS NOT NULL", &[])?.get(0) {
        read_version(session)?;
    }
    let missing = MIGRATIONS.iter().zip(1..).skip(session.schema_version.get() as usize);
    let steps =
        missing.map(|(sql, version)| format!("{sql} INSERT INTO handoff_migrations VALUES ({version});"));
    session.execute_batch(&format!(
        "BEGIN; {} COMMIT; SELECT pg_advisory_unlock({MIGRATION_LOCK})",
        String::from_iter(steps)
    ))?;
    session.schema_version.set(VERSION);
    Ok(())
}
