//! Who has a job: the session that holds its lock, or a sender whose lease has not ended.

use std::{fs, os::unix::fs::MetadataExt, thread, time::Duration};

use handoff_schemas::{Code, Digest, Problem, Slot};
use tokio_postgres::types::Type;

use super::{
    pooler,
    session::{Session, TRY_AGAIN},
};
use crate::files::Files;

/// Before each try. The server takes a moment to notice that a lock's holder was killed.
const LOCK_PAUSES_MS: [u64; 3] = [0, 20, 80];

/// Whether the claim behind a slot's last row still has its session, or a lease on another host. It takes no lock.
pub(super) fn is_sending(session: &Session<'_>, local: &Files<'_>, slot: Slot) -> Result<bool, Problem> {
    let statement = "
        SELECT FROM (SELECT * FROM handoff_records WHERE job = $1 AND slot = $2 ORDER BY seq DESC LIMIT 1) AS last
        WHERE (lease_end > now() AND sender <> $3) OR EXISTS (SELECT FROM pg_locks
            WHERE (locktype, objsubid, classid::bigint << 32 | objid::bigint) = ('advisory', 1, last.claim))";
    let values = [
        (&&*local.job as _, Type::TEXT),
        (&slot.to_string() as _, Type::TEXT),
        (&sender(local) as _, Type::TEXT),
    ];
    Ok(!session.rows(statement, &values)?.is_empty())
}

pub(super) fn try_lock(session: &Session<'_>, job: &str) -> Result<bool, Problem> {
    let statement = "
        SELECT CASE WHEN current_setting('handoff.session', true) = $2
            THEN pg_try_advisory_lock('handoff_records'::regclass::oid::integer, $1) END";
    for pause in LOCK_PAUSES_MS {
        thread::sleep(Duration::from_millis(pause));
        let row = session.row(statement, &[(&lock_number(job), Type::INT4), (&session.mark, Type::TEXT)])?;
        if row.get::<_, Option<bool>>(0).ok_or_else(|| pooler::refusal(session))? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Ends the claim's earlier session, which may hold the job's lock or be about to commit, and marks this one.
///
/// A claim's session is known by a lock on the claim's id. Its process id would not do: a pooler may have
/// given that process to another client since, or back to us.
pub(super) fn take_over_claim(session: &Session<'_>, claim: i64) -> Result<(), Problem> {
    let end_earlier = "
        SELECT pg_terminate_backend(pid, 1000) FROM pg_locks
        WHERE (locktype, objsubid, classid::bigint << 32 | objid::bigint) = ('advisory', 1, $1)
            AND pid <> pg_backend_pid()";
    session.rows(end_earlier, &[(&claim, Type::INT8)])?;
    if session.row("SELECT pg_try_advisory_lock($1)", &[(&claim, Type::INT8)])?.get(0) {
        return Ok(());
    }
    Err(session.problem(Code::Unavailable, "a lost connection has not ended yet", TRY_AGAIN))
}

/// Two jobs that share a number only take turns.
fn lock_number(job: &str) -> i32 {
    i32::from_str_radix(&Digest::of(job).short()[..7], 16).expect("a digest is hexadecimal")
}

/// Why the job must wait, if another host's intent has neither an outcome nor a lease that has ended.
pub(super) fn lease_elsewhere(session: &Session<'_>, local: &Files<'_>) -> Result<Option<Problem>, Problem> {
    let statement = "
        SELECT slot, split_part(sender, ' ', 1), ceil(extract(epoch FROM lease_end - now()))::bigint
        FROM handoff_records AS intent
        WHERE job = $1 AND lease_end > now() AND sender <> $2 AND NOT EXISTS
            (SELECT FROM handoff_records WHERE (job, slot, seq) = (intent.job, intent.slot, intent.seq + 1))
        ORDER BY lease_end DESC LIMIT 1";
    let leases = session.rows(statement, &[(&&*local.job, Type::TEXT), (&sender(local), Type::TEXT)])?;
    Ok(leases.first().map(|lease| {
        let (job, slot, host, seconds): (_, &str, &str, i64) = (&local.job, lease.get(0), lease.get(1), lease.get(2));
        Problem::new(
            Code::Locked,
            format!(
                "an executor on {host} began to send a step of {job}/{slot}, and has gone quiet. It may still be \
                 sending for {seconds} s, so this one sent nothing"
            ),
            format!(
                "run this again after that. If that executor and its command have certainly stopped:\n  \
                 executor resolve {job}/{slot} --step ID --sender-is-gone (--done | --not-done)"
            ),
        )
    }))
}

/// Names this host's lock file for the job. Whoever holds that same file's lock knows that the process which
/// held it before has ended, and need not wait for its lease.
pub(super) fn sender(local: &Files<'_>) -> String {
    let kernel =
        |name: &str| Some(fs::read_to_string(format!("/proc/sys/kernel/{name}")).ok()?.trim().to_owned());
    let known = || {
        let file = fs::metadata(local.lock_path()).ok()?;
        Some(format!("{} {} {}:{}", kernel("hostname")?, kernel("random/boot_id")?, file.dev(), file.ino()))
    };
    known().unwrap_or_else(|| format!("an-unknown-host {}", fastrand::u64(..)))
}
