//! Who has a job: the session that holds its lock, or a sender whose lease has not ended.

use std::{fs, os::unix::fs::MetadataExt, thread, time::Duration};

use handoff_home::JobLedgerFolder;
use handoff_schemas::{Digest, Slot};
use tokio_postgres::types::Type;

use super::{pooler, session::Session};
use crate::{
    error::{DatabaseFault, LedgerError, Locked},
    files::FileStore,
};

/// The delay before each try. The server takes a moment to notice that a lock's holder was killed.
const LOCK_DELAYS_MS: [u64; 3] = [0, 20, 80];

/// Whether the claim behind a slot's last row still has its session, or a lease on another host. It takes no lock.
pub(super) fn is_sending(
    session: &Session<'_>,
    local: &FileStore<'_>,
    slot: Slot,
) -> Result<bool, LedgerError> {
    let statement = "
        SELECT FROM (SELECT * FROM handoff_records WHERE job = $1 AND slot = $2 ORDER BY seq DESC LIMIT 1) AS last
        WHERE (lease_end > now() AND sender <> $3) OR EXISTS (SELECT FROM pg_locks
            WHERE (locktype, objsubid, classid::bigint << 32 | objid::bigint) = ('advisory', 1, last.claim))";
    let values = [
        (&&*local.job as _, Type::TEXT),
        (&slot.to_string() as _, Type::TEXT),
        (&sender_id(&local.folder) as _, Type::TEXT),
    ];
    Ok(!session.query(statement, &values)?.is_empty())
}

pub(super) fn try_lock_job(session: &Session<'_>, job: &str) -> Result<bool, LedgerError> {
    let statement = "
        SELECT CASE WHEN current_setting('handoff.session', true) = $2
            THEN pg_try_advisory_lock('handoff_records'::regclass::oid::integer, $1) END";
    for delay in LOCK_DELAYS_MS {
        thread::sleep(Duration::from_millis(delay));
        let row = session.query_one(statement, &[(&lock_key(job), Type::INT4), (&session.id, Type::TEXT)])?;
        match row.get::<_, Option<bool>>(0) {
            Some(true) => return Ok(true),
            Some(false) => {}
            None => return Err(pooler::shared_process_error(session)),
        }
    }
    Ok(false)
}

/// Ends the claim's earlier session, which may hold the job's lock or be about to commit, and marks this one.
///
/// A claim's session is known by a lock on the claim's id. Its process id would not do: a pooler may have
/// given that process to another client since, or back to us.
pub(super) fn move_claim_to(session: &Session<'_>, claim: i64) -> Result<(), LedgerError> {
    let end_earlier = "
        SELECT pg_terminate_backend(pid, 1000) FROM pg_locks
        WHERE (locktype, objsubid, classid::bigint << 32 | objid::bigint) = ('advisory', 1, $1)
            AND pid <> pg_backend_pid()";
    session.query(end_earlier, &[(&claim, Type::INT8)])?;
    let is_taken: bool =
        session.query_one("SELECT pg_try_advisory_lock($1)", &[(&claim, Type::INT8)])?.get(0);
    if !is_taken {
        return Err(session.unavailable(DatabaseFault::Failed, "a lost connection has not ended yet"));
    }
    Ok(())
}

/// If two jobs get the same key, one is deferred while the other works. No other harm follows.
fn lock_key(job: &str) -> i32 {
    i32::from_str_radix(&Digest::of(job).short()[..7], 16).expect("a digest is hexadecimal")
}

/// Fails while another host has an intent with no outcome, whose lease has not ended.
pub(super) fn require_no_foreign_lease(
    session: &Session<'_>,
    local: &FileStore<'_>,
) -> Result<(), LedgerError> {
    let statement = "
        SELECT slot, split_part(sender, ' ', 1), ceil(extract(epoch FROM lease_end - now()))::bigint
        FROM handoff_records AS intent
        WHERE job = $1 AND lease_end > now() AND sender <> $2 AND NOT EXISTS
            (SELECT FROM handoff_records WHERE (job, slot, seq) = (intent.job, intent.slot, intent.seq + 1))
        ORDER BY lease_end DESC LIMIT 1";
    let leases =
        session.query(statement, &[(&&*local.job, Type::TEXT), (&sender_id(&local.folder), Type::TEXT)])?;
    let Some(lease) = leases.first() else { return Ok(()) };
    let job = local.job.clone();
    Err(Locked::ByLease { job, slot: lease.get(0), host: lease.get(1), seconds_left: lease.get(2) }.into())
}

/// Names this host's lock file for the job. Whoever holds that same file's lock knows that the process which
/// held it before has ended, and need not wait for its lease.
pub(super) fn sender_id(folder: &JobLedgerFolder) -> String {
    // A random id matches no other, so every executor waits for its lease.
    lock_file_id(folder).unwrap_or_else(|| format!("an-unknown-host {}", fastrand::u64(..)))
}

fn lock_file_id(folder: &JobLedgerFolder) -> Option<String> {
    let file = fs::metadata(folder.lock_file()).ok()?;
    let host = fs::read_to_string("/proc/sys/kernel/hostname").ok()?;
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    Some(format!("{} {} {}:{}", host.trim(), boot.trim(), file.dev(), file.ino()))
}
