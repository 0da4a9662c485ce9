//! A job's claim, which outlives a lost connection only if nobody else has worked on the job since.
//!
//! | an append's reply is lost, and | then |
//! | --- | --- |
//! | its lines are there, under this claim | it succeeded |
//! | they are not, once the old connection has been ended | it never will be made, so it is made again |
//! | the database stays away | an error that says so. Nothing is sent on it, and the next run reads what is there |

use std::{
    fs,
    os::unix::fs::MetadataExt,
    thread,
    time::{Duration, Instant},
};

use handoff_disk::{Lock, crash_point};
use handoff_schemas::{Code, Digest, Problem, Slot};
use tokio_postgres::types::Type;

use super::{
    records::Records,
    schema,
    session::{Backend, Session},
};
use crate::{
    Lines, Senders,
    files::Files,
    store::{Addition, Claim, Store, locked},
};

/// An append is tried for this many of the URL's `connect_timeout`, which outlasts a restart.
const PATIENCE_TIMEOUTS: u32 = 3;
const PAUSE: Duration = Duration::from_millis(50);
/// The server takes a moment to notice that a lock's holder was killed.
const LOCK_TRIES: usize = 3;

pub(super) struct JobClaim<'a, 'h> {
    records: &'a Records<'a, 'h>,
    id: i64,
    /// The job's last row when the claim was taken.
    arrival: i64,
    backend: Backend,
    has_lock: bool,
    patience: Duration,
    _local: Lock,
}

impl<'a, 'h> JobClaim<'a, 'h> {
    pub fn take(records: &'a Records<'a, 'h>, senders: Senders) -> Result<Self, Problem> {
        let (database, local) = (records.database, &records.local);
        let (id, backend, patience) = (fastrand::i64(..), Backend::default(), Duration::ZERO);
        let mut claim =
            Self { _local: local.lock()?, records, id, arrival: 0, backend, has_lock: true, patience };
        (claim.backend, claim.arrival, claim.patience) = database.ask(|session| {
            schema::migrate(session)?;
            if !try_lock(session, &local.job)? {
                return Err(locked(&local.job));
            }
            // Asked once we hold the lock, when the last holder's commits are all in.
            if senders == Senders::AwaitThem {
                lease_elsewhere(session, local)?.map_or(Ok(()), Err)?;
            }
            let last = "SELECT coalesce(max(arrival), 0) FROM handoff_records WHERE job = $1";
            let arrival = session.row(last, &[(&&*local.job, Type::TEXT)])?.get(0);
            Ok((session.backend.clone(), arrival, session.address.timeout * PATIENCE_TIMEOUTS))
        })?;
        Ok(claim)
    }

    /// `is_unanswered` says that an insert has left, and its reply has not come.
    fn try_append(&mut self, addition: &Addition<'_>, is_unanswered: &mut bool) -> Result<(), Problem> {
        let session = self.records.database.session()?;
        if session.backend != self.backend {
            session.end(&self.backend)?;
            (self.backend, self.has_lock) = (session.backend.clone(), false);
        }
        if *is_unanswered && self.is_there(&session, addition)? {
            return Ok(());
        }
        *is_unanswered = false;
        // What has already happened is worth recording under any claim. Only a send needs a good one.
        if addition.lease.is_some() && !self.has_lock {
            self.renew(&session)?;
        }
        *is_unanswered = true;
        let is_inserted = self.insert(&session, addition)?;
        *is_unanswered = false;
        if is_inserted { Ok(()) } else { Err(self.overtaken()) }
    }

    fn renew(&mut self, session: &Session<'_>) -> Result<(), Problem> {
        let job = &*self.records.local.job;
        let others =
            "SELECT FROM handoff_records WHERE job = $1 AND arrival > $2 AND claim IS DISTINCT FROM $3";
        let values = [(&job as _, Type::TEXT), (&self.arrival as _, Type::INT8), (&self.id as _, Type::INT8)];
        self.has_lock = try_lock(session, job)? && session.rows(others, &values)?.is_empty();
        if self.has_lock { Ok(()) } else { Err(self.overtaken()) }
    }

    /// Another host may have appended the very same bytes, so it is the claim that is compared.
    fn is_there(&self, session: &Session<'_>, addition: &Addition<'_>) -> Result<bool, Problem> {
        let statement = "SELECT FROM handoff_records WHERE (job, slot, seq, claim) = ($1, $2, $3, $4)";
        let (job, slot, seq) = self.key(addition);
        let values = [
            (&job as _, Type::TEXT),
            (&slot as _, Type::TEXT),
            (&seq as _, Type::INT8),
            (&self.id as _, Type::INT8),
        ];
        Ok(!session.rows(statement, &values)?.is_empty())
    }

    /// Whether the lines were the next ones. A database that was restored may lack those before them.
    fn insert(&self, session: &Session<'_>, addition: &Addition<'_>) -> Result<bool, Problem> {
        let statement = r"
            INSERT INTO handoff_records (job, slot, seq, line, claim, sender, lease_end)
            SELECT $1, $2, $3 + number - 1, line, $4, $6, clock_timestamp() + make_interval(secs => $7)
            FROM unnest($5) WITH ORDINALITY AS added (line, number)
            WHERE coalesce((SELECT line FROM handoff_records WHERE job = $1 AND slot = $2
                            ORDER BY seq DESC LIMIT 1), '') = $8
            RETURNING true";
        let (job, slot, seq) = self.key(addition);
        let lines: Vec<_> = addition.text.split_terminator('\n').collect();
        let sender = addition.lease.map(|_| sender(&self.records.local));
        let seconds = addition.lease.map(|lease| lease.length.as_secs_f64());
        let last = String::from_utf8_lossy(addition.after.last_line());
        let values = [
            (&job as _, Type::TEXT),
            (&slot as _, Type::TEXT),
            (&seq as _, Type::INT8),
            (&self.id as _, Type::INT8),
            (&lines as _, Type::TEXT_ARRAY),
            (&sender as _, Type::TEXT),
            (&seconds as _, Type::FLOAT8),
            (&last as _, Type::TEXT),
        ];
        Ok(!session.rows(statement, &values)?.is_empty())
    }

    fn key(&self, addition: &Addition<'_>) -> (&str, String, i64) {
        (&self.records.local.job, addition.slot.to_string(), addition.after.next_seq().into())
    }

    fn overtaken(&self) -> Problem {
        let job = &self.records.local.job;
        let message =
            format!("this executor's claim on `{job}` has lapsed, and the job has moved on without it");
        Problem::new(Code::Locked, message, "run this again to see where it stands")
    }
}

impl Claim for JobClaim<'_, '_> {
    fn read(&self, slot: Slot) -> Result<Lines, Problem> {
        self.records.read(slot)
    }

    fn append(&mut self, addition: &Addition<'_>) -> Result<(), Problem> {
        let (began, mut is_unanswered) = (Instant::now(), false);
        crash_point(format_args!("before commit {}", addition.slot));
        while let Err(mut problem) = self.try_append(addition, &mut is_unanswered) {
            if problem.code != Code::Unavailable || began.elapsed() > self.patience {
                if is_unanswered && problem.code == Code::Unavailable {
                    problem.message += ". The record may have been stored all the same";
                }
                return Err(problem);
            }
            thread::sleep(PAUSE.max(began.elapsed() / 8));
        }
        crash_point(format_args!("after commit {}", addition.slot));
        Ok(())
    }

    fn can_be_lost(&self) -> bool {
        true
    }
}

impl Drop for JobClaim<'_, '_> {
    fn drop(&mut self) {
        // A session that is lost is closed instead, which frees its locks too.
        let database = self.records.database;
        if database
            .open_session()
            .is_none_or(|session| session.script("SELECT pg_advisory_unlock_all()").is_err())
        {
            database.session.take();
        }
    }
}

/// Whether the job is locked, or leased to another host. It takes no lock.
pub(super) fn is_taken(session: &Session<'_>, local: &Files<'_>) -> Result<bool, Problem> {
    if session.version.get() == 0 {
        return Ok(false);
    }
    let statement = "
        SELECT FROM pg_locks JOIN pg_database ON pg_database.oid = database AND datname = current_database()
        WHERE (locktype, classid, objid, objsubid) = ('advisory', 'handoff_records'::regclass::oid, $1::oid, 2)";
    let holders = session.rows(statement, &[(&lock_number(&local.job), Type::INT4)])?;
    Ok(!holders.is_empty() || lease_elsewhere(session, local)?.is_some())
}

fn try_lock(session: &Session<'_>, job: &str) -> Result<bool, Problem> {
    let statement = "SELECT pg_try_advisory_lock('handoff_records'::regclass::oid::integer, $1)";
    for tries in 0..LOCK_TRIES {
        thread::sleep(PAUSE * tries.min(1) as u32);
        if session.row(statement, &[(&lock_number(job), Type::INT4)])?.get(0) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Two jobs that share a number only take turns.
fn lock_number(job: &str) -> i32 {
    i32::from_str_radix(&Digest::of(job).short()[..7], 16).expect("a digest is hexadecimal")
}

/// Why the job must wait, if another host's intent has neither an outcome nor a lease that has ended.
fn lease_elsewhere(session: &Session<'_>, local: &Files<'_>) -> Result<Option<Problem>, Problem> {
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
fn sender(local: &Files<'_>) -> String {
    let kernel =
        |name: &str| Some(fs::read_to_string(format!("/proc/sys/kernel/{name}")).ok()?.trim().to_owned());
    let known = || {
        let file = fs::metadata(local.lock_path()).ok()?;
        Some(format!("{} {} {}:{}", kernel("hostname")?, kernel("random/boot_id")?, file.dev(), file.ino()))
    };
    known().unwrap_or_else(|| format!("an-unknown-host {}", fastrand::u64(..)))
}
