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

use handoff_schemas::{Code, Problem, Slot, journal::Event};
use handoff_sys::disk::{Lock, crash_point};
use tokio_postgres::types::Type;

use super::{
    locks::{lease_elsewhere, sender, take_over_claim, try_lock},
    records::Records,
    schema,
    session::Session,
};
use crate::{
    LeasePolicy, SlotLog,
    store::{Addition, Claim, Store, locked},
};

/// An append is tried for this many of the URL's `connect_timeout`, which outlasts a restart.
const PATIENCE_TIMEOUTS: u32 = 3;
const PAUSE: Duration = Duration::from_millis(50);

pub(super) struct JobClaim<'a, 'h> {
    records: &'a Records<'a, 'h>,
    id: i64,
    /// The job's last row when the claim was taken.
    arrival: i64,
    /// The connection that it was last used on. Any other has none of its locks, whichever process serves it.
    session: Weak<Session<'h>>,
    has_lock: bool,
    patience: Duration,
    /// `None` for a claim that takes no lock, and may only refuse a run.
    local_lock: Option<Lock>,
}

impl<'a, 'h> JobClaim<'a, 'h> {
    pub fn take(records: &'a Records<'a, 'h>, lease_policy: LeasePolicy) -> Result<Self, Problem> {
        let local = &records.local;
        Self::open(records, Some(local.lock()?), |session| {
            if !try_lock(session, &local.job)? {
                return Err(locked(&local.job));
            }
            // Asked once we hold the lock, when the last holder's commits are all in.
            if lease_policy == LeasePolicy::Wait {
                lease_elsewhere(session, local)?.map_or(Ok(()), Err)?;
            }
            Ok(())
        })
    }

    /// A refusal needs no lock: the holder's next intent for that slot no longer follows the last line, and fails.
    pub fn to_refuse(records: &'a Records<'a, 'h>) -> Result<Self, Problem> {
        Self::open(records, None, |_| Ok(()))
    }

    fn open(
        records: &'a Records<'a, 'h>,
        local_lock: Option<Lock>,
        lock: impl Fn(&Session<'h>) -> Result<(), Problem>,
    ) -> Result<Self, Problem> {
        let mut claim = Self {
            records,
            id: fastrand::i64(..),
            arrival: 0,
            session: Weak::new(),
            has_lock: local_lock.is_some(),
            patience: Duration::ZERO,
            local_lock,
        };
        let facts = records.database.ask(|session| {
            schema::migrate(session)?;
            lock(session)?;
            let statement = "
                SELECT coalesce(max(arrival), 0), current_setting('synchronous_standby_names') <> '',
                    pg_advisory_lock($2)
                FROM handoff_records WHERE job = $1";
            session.row(statement, &[(&&*records.local.job, Type::TEXT), (&claim.id, Type::INT8)])
        })?;
        let session = records.database.open_session().ok_or_else(|| claim.overtaken())?;
        claim.arrival = facts.get(0);
        claim.session = Rc::downgrade(&session);
        claim.patience = session.address.timeout * PATIENCE_TIMEOUTS;
        if facts.get(1) {
            // The last holder may have left rows that the standby lacks.
            claim.await_standby(&session)?;
        }
        Ok(claim)
    }

    fn is_on(&self, session: &Rc<Session<'h>>) -> bool {
        self.session.ptr_eq(&Rc::downgrade(session))
    }

    /// Returns once a synchronous standby, if there is one, has every row that can be read.
    ///
    /// A commit whose session is ended while it waits for the standby can be read at once. Only a later
    /// commit that wrote to the log waits for it, and an empty message is the least that any user may write.
    fn await_standby(&self, session: &Session<'_>) -> Result<(), Problem> {
        let statement = "
            SELECT pg_logical_emit_message(true, 'handoff', '')
            WHERE current_setting('synchronous_standby_names') <> ''";
        let Err(problem) = session.rows(statement, &[]) else { return Ok(()) };
        // The server would keep the job's lock until the standby is back. If this fails too, it does.
        let _ = self.records.database.session().and_then(|next| take_over_claim(&next, self.id));
        if problem.code != Code::Unavailable {
            return Err(problem);
        }
        Err(Problem::new(
            problem.code,
            format!("{problem}, while waiting for its synchronous standby"),
            "check the standbys in `synchronous_standby_names`, then run this again",
        ))
    }

    /// `is_unanswered` says that an insert has left, and its reply has not come.
    fn try_append(&mut self, addition: &Addition<'_>, is_unanswered: &mut bool) -> Result<(), Problem> {
        let session = self.records.database.session()?;
        if !self.is_on(&session) {
            self.has_lock = false;
            take_over_claim(&session, self.id)?;
            self.session = Rc::downgrade(&session);
        }
        if *is_unanswered && self.is_there(&session, addition)? {
            self.await_standby(&session)?;
            // A send follows an intent, so the lock is taken again. Its lease has kept other hosts off so far.
            if addition.lease.is_some() {
                self.has_lock = self.try_renew(&session)?;
            }
            return Ok(());
        }
        *is_unanswered = false;
        if self.local_lock.is_some() && !self.has_lock && !addition.is_outcome {
            self.has_lock = self.try_renew(&session)?;
            if !self.has_lock {
                return Err(self.overtaken());
            }
        }
        *is_unanswered = true;
        let is_inserted = self.insert(&session, addition)?;
        *is_unanswered = false;
        if is_inserted { Ok(()) } else { Err(self.overtaken()) }
    }

    /// Takes the job's lock again. `false` if another executor has it, or has appended meanwhile.
    fn try_renew(&self, session: &Session<'_>) -> Result<bool, Problem> {
        let job = &*self.records.local.job;
        let others =
            "SELECT FROM handoff_records WHERE job = $1 AND arrival > $2 AND claim IS DISTINCT FROM $3";
        let values = [(&job as _, Type::TEXT), (&self.arrival as _, Type::INT8), (&self.id as _, Type::INT8)];
        Ok(try_lock(session, job)? && session.rows(others, &values)?.is_empty())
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
            format!("this executor's claim on `{job}` has lapsed, and another may have had it since");
        Problem::new(Code::Locked, message, "run this again to see where it stands")
    }
}

impl Claim for JobClaim<'_, '_> {
    fn read(&self, slot: Slot) -> Result<SlotLog, Problem> {
        crash_point(format_args!("after claim {}", self.records.local.job));
        let lines = self.records.read(slot)?;
        // On a new connection, they may hold an intent whose lease we have not seen.
        match self.records.database.open_session() {
            Some(session) if self.is_on(&session) => Ok(lines),
            _ => Err(self.overtaken()),
        }
    }

    fn append(&mut self, addition: &Addition<'_>) -> Result<(), Problem> {
        // The line after an intent is kept for its outcome, and any other would end its lease.
        let is_sending =
            addition.after.records().last().is_some_and(|last| matches!(last.event, Event::Intent { .. }));
        if self.local_lock.is_none() && (addition.may_act || is_sending) {
            return Err(locked(&self.records.local.job));
        }
        let began = Instant::now();
        let mut is_unanswered = false;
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
