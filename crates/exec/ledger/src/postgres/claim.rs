//! A job's claim, which outlives a lost connection only if nobody else has worked on the job since.
//!
//! | an append's reply is lost, and | then |
//! | --- | --- |
//! | its lines are there, under this claim | it succeeded, once any synchronous standby has them too |
//! | they are not, once the old connection has been ended | it never will be made, so it is made again |
//! | the database stays away | an error that says so. Nothing is sent on it, and the next run reads what is there |

use std::{
    rc::{Rc, Weak},
    thread,
    time::{Duration, Instant},
};

use handoff_schemas::{Slot, journal::Event};
use handoff_sys::disk::{Lock, crash_point};
use tokio_postgres::types::Type;

use super::{
    locks::{move_claim_to, require_no_foreign_lease, sender_id, try_lock_job},
    schema,
    session::Session,
    store::PostgresStore,
};
use crate::{
    LeasePolicy, LedgerError, SlotLog,
    error::{Locked, Unavailable},
    store::{AppendRequest, Claim, Store},
};

/// An append is tried for this many of the URL's `connect_timeout`, which outlasts a restart.
const RETRY_TIMEOUTS: u32 = 3;
const RETRY_DELAY_MIN: Duration = Duration::from_millis(50);

pub(super) struct PostgresClaim<'a, 'h> {
    store: &'a PostgresStore<'a, 'h>,
    id: i64,
    /// The `arrival` of the job's last row when the claim was taken.
    last_arrival: i64,
    /// The connection that it was last used on. Any other has none of its locks, whichever process serves it.
    session: Weak<Session<'h>>,
    /// Whether that connection holds the job's advisory lock.
    has_lock: bool,
    /// How long an append is retried while the database is unavailable.
    retry_for: Duration,
    /// `None` for a claim that takes no lock, and may only refuse a run.
    local_lock: Option<Lock>,
}

impl<'a, 'h> PostgresClaim<'a, 'h> {
    pub fn lock(store: &'a PostgresStore<'a, 'h>, lease_policy: LeasePolicy) -> Result<Self, LedgerError> {
        let local = &store.local;
        let local_lock = local.lock()?;
        Self::open(store, Some(local_lock), |session| {
            if !try_lock_job(session, &local.job)? {
                return Err(Locked::ByExecutor { job: local.job.clone() }.into());
            }
            // Asked once we hold the lock, when the last holder's commits are all in.
            if lease_policy == LeasePolicy::Wait {
                require_no_foreign_lease(session, local)?;
            }
            Ok(())
        })
    }

    /// A refusal needs no lock: the holder's next intent for that slot no longer follows the last line, and fails.
    pub fn without_lock(store: &'a PostgresStore<'a, 'h>) -> Result<Self, LedgerError> {
        Self::open(store, None, |_| Ok(()))
    }

    fn open(
        store: &'a PostgresStore<'a, 'h>,
        local_lock: Option<Lock>,
        lock: impl Fn(&Session<'h>) -> Result<(), LedgerError>,
    ) -> Result<Self, LedgerError> {
        let mut claim = Self {
            store,
            id: fastrand::i64(..),
            last_arrival: 0,
            session: Weak::new(),
            has_lock: local_lock.is_some(),
            retry_for: Duration::ZERO,
            local_lock,
        };
        let row = store.database.with_reconnect(|session| {
            schema::migrate(session)?;
            lock(session)?;
            let statement = "
                SELECT coalesce(max(arrival), 0), current_setting('synchronous_standby_names') <> '',
                    pg_advisory_lock($2)
                FROM handoff_records WHERE job = $1";
            session.query_one(statement, &[(&&*store.local.job, Type::TEXT), (&claim.id, Type::INT8)])
        })?;
        let session = store.database.live_session().ok_or_else(|| claim.claim_lost())?;
        claim.last_arrival = row.get(0);
        claim.session = Rc::downgrade(&session);
        claim.retry_for = session.config.timeout * RETRY_TIMEOUTS;
        let has_standby: bool = row.get(1);
        if has_standby {
            // The last holder may have left rows that the standby lacks.
            claim.await_standby(&session)?;
        }
        Ok(claim)
    }

    fn is_on_session(&self, session: &Rc<Session<'h>>) -> bool {
        self.session.ptr_eq(&Rc::downgrade(session))
    }

    /// Returns once a synchronous standby, if there is one, has every row that can be read.
    ///
    /// A commit whose session is ended while it waits for the standby can be read at once. Only a later
    /// commit that wrote to the log waits for it, and an empty message is the least that any user may write.
    fn await_standby(&self, session: &Session<'_>) -> Result<(), LedgerError> {
        let statement = "
            SELECT pg_logical_emit_message(true, 'handoff', '')
            WHERE current_setting('synchronous_standby_names') <> ''";
        let Err(error) = session.query(statement, &[]) else { return Ok(()) };
        // The server would keep the job's lock until the standby is back. If this fails too, it does.
        let _ = self.store.database.session().and_then(|next| move_claim_to(&next, self.id));
        match error {
            LedgerError::Unavailable(cause) => Err(Unavailable::AwaitingStandby(Box::new(cause)).into()),
            other => Err(other),
        }
    }

    /// `is_unanswered` says that an insert has left, and its reply has not come.
    fn try_append(
        &mut self,
        request: &AppendRequest<'_>,
        is_unanswered: &mut bool,
    ) -> Result<(), LedgerError> {
        let session = self.store.database.session()?;
        if !self.is_on_session(&session) {
            self.has_lock = false;
            move_claim_to(&session, self.id)?;
            self.session = Rc::downgrade(&session);
        }
        if *is_unanswered && self.is_committed(&session, request)? {
            self.await_standby(&session)?;
            // A send follows an intent, so the lock is taken again. Its lease has kept other hosts off so far.
            if request.lease.is_some() {
                self.has_lock = self.try_relock(&session)?;
            }
            return Ok(());
        }
        *is_unanswered = false;
        if self.local_lock.is_some() && !self.has_lock && !request.is_outcome {
            self.has_lock = self.try_relock(&session)?;
            if !self.has_lock {
                return Err(self.claim_lost());
            }
        }
        *is_unanswered = true;
        let is_inserted = self.insert(&session, request)?;
        *is_unanswered = false;
        if !is_inserted {
            return Err(self.claim_lost());
        }
        Ok(())
    }

    /// Takes the job's lock again. `false` if another executor has it, or has appended meanwhile.
    fn try_relock(&self, session: &Session<'_>) -> Result<bool, LedgerError> {
        let job = &*self.store.local.job;
        let others =
            "SELECT FROM handoff_records WHERE job = $1 AND arrival > $2 AND claim IS DISTINCT FROM $3";
        let values =
            [(&job as _, Type::TEXT), (&self.last_arrival as _, Type::INT8), (&self.id as _, Type::INT8)];
        if !try_lock_job(session, job)? {
            return Ok(false);
        }
        let rows_of_others = session.query(others, &values)?;
        Ok(rows_of_others.is_empty())
    }

    /// Whether our insert was committed. Another host may have appended the same bytes, so the claim's id is compared.
    fn is_committed(&self, session: &Session<'_>, request: &AppendRequest<'_>) -> Result<bool, LedgerError> {
        let statement = "SELECT FROM handoff_records WHERE (job, slot, seq, claim) = ($1, $2, $3, $4)";
        let (job, slot, seq) = self.first_key(request);
        let values = [
            (&job as _, Type::TEXT),
            (&slot as _, Type::TEXT),
            (&seq as _, Type::INT8),
            (&self.id as _, Type::INT8),
        ];
        Ok(!session.query(statement, &values)?.is_empty())
    }

    /// Inserts nothing, and returns `false`, unless the slot still ends with the last line that we read. Another
    /// executor may have appended, or a database that was restored may lack that line.
    fn insert(&self, session: &Session<'_>, request: &AppendRequest<'_>) -> Result<bool, LedgerError> {
        let statement = r"
            INSERT INTO handoff_records (job, slot, seq, line, claim, sender, lease_end)
            SELECT $1, $2, $3 + number - 1, line, $4, $6, clock_timestamp() + make_interval(secs => $7)
            FROM unnest($5) WITH ORDINALITY AS added (line, number)
            WHERE coalesce((SELECT line FROM handoff_records WHERE job = $1 AND slot = $2
                            ORDER BY seq DESC LIMIT 1), '') = $8
            RETURNING true";
        let (job, slot, seq) = self.first_key(request);
        let lines: Vec<_> = request.text.split_terminator('\n').collect();
        let sender = request.lease.map(|_| sender_id(&self.store.local.folder));
        let seconds = request.lease.map(|lease| lease.length.as_secs_f64());
        let last = String::from_utf8_lossy(request.after.last_line());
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
        let inserted = session.query(statement, &values)?;
        Ok(!inserted.is_empty())
    }

    /// The primary key of the request's first line.
    fn first_key(&self, request: &AppendRequest<'_>) -> (&str, String, i64) {
        (&self.store.local.job, request.slot.to_string(), request.after.next_seq().into())
    }

    fn claim_lost(&self) -> LedgerError {
        Locked::ClaimLost { job: self.store.local.job.clone() }.into()
    }
}

impl Claim for PostgresClaim<'_, '_> {
    fn read(&self, slot: Slot) -> Result<SlotLog, LedgerError> {
        crash_point(format_args!("after claim {}", self.store.local.job));
        let log = self.store.read(slot)?;
        // On a new connection, the log may hold an intent whose lease we have not seen.
        match self.store.database.live_session() {
            Some(session) if self.is_on_session(&session) => Ok(log),
            _ => Err(self.claim_lost()),
        }
    }

    fn append(&mut self, request: &AppendRequest<'_>) -> Result<(), LedgerError> {
        // A refusal without the lock must not follow an intent: any line after an intent ends its lease.
        let is_sending =
            request.after.records().last().is_some_and(|last| matches!(last.event, Event::Intent { .. }));
        if self.local_lock.is_none() && (request.may_act || is_sending) {
            return Err(Locked::ByExecutor { job: self.store.local.job.clone() }.into());
        }
        let started_at = Instant::now();
        let mut is_unanswered = false;
        crash_point(format_args!("before commit {}", request.slot));
        while let Err(error) = self.try_append(request, &mut is_unanswered) {
            let LedgerError::Unavailable(cause) = error else { return Err(error) };
            if started_at.elapsed() > self.retry_for {
                if is_unanswered {
                    return Err(Unavailable::AppendUnconfirmed(Box::new(cause)).into());
                }
                return Err(cause.into());
            }
            thread::sleep(RETRY_DELAY_MIN.max(started_at.elapsed() / 8));
        }
        crash_point(format_args!("after commit {}", request.slot));
        Ok(())
    }

    fn can_be_lost(&self) -> bool {
        true
    }
}

impl Drop for PostgresClaim<'_, '_> {
    fn drop(&mut self) {
        // A session that is lost is closed instead, which frees its locks too.
        let database = self.store.database;
        let is_unlocked = match database.live_session() {
            Some(session) => session.execute_batch("SELECT pg_advisory_unlock_all()").is_ok(),
            None => false,
        };
        if !is_unlocked {
            database.disconnect();
        }
    }
}
