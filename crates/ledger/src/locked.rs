//! A slot under its job's claim, and the proof that a send may start.

use std::{marker::PhantomData, time::Duration};

use chrono::{DateTime, Utc};
use handoff_protocol::SlotState;
use handoff_schemas::{
    Code, FORMAT, Problem, Slot,
    journal::{Event, Intent, Record},
};
use nix::sys::timer::Timer;

use crate::{
    Lines, SLOT_BYTES_MAX,
    lease::Lease,
    lines,
    store::{Addition, Claim},
};

pub struct LockedSlot<'a> {
    claim: Box<dyn Claim + 'a>,
    slot: Slot,
    lines: Lines,
    state: SlotState,
}

/// An intent that is durable, and whose send has not started.
pub struct OpenIntent<'lock> {
    lines: &'lock Lines,
    lease: Option<Lease>,
}

/// Proof that an intent is durable and its claim still good. A destination cannot send without one, nor
/// twice with the same one, nor after the lock is gone. It is kept until the send has ended.
pub struct DurableIntent<'lock> {
    _lease_end: Option<Timer>,
    _lock: PhantomData<&'lock Lines>,
}

impl<'lock> OpenIntent<'lock> {
    /// The slot's ledger, up to and including this intent.
    pub fn lines(&self) -> &Lines {
        self.lines
    }

    /// The last thing before the send. After an error, nothing may be sent.
    pub fn start(self) -> Result<DurableIntent<'lock>, Problem> {
        Ok(DurableIntent {
            _lease_end: self.lease.as_ref().map(Lease::enforce).transpose()?,
            _lock: PhantomData,
        })
    }
}

impl<'a> LockedSlot<'a> {
    pub(crate) fn open(claim: Box<dyn Claim + 'a>, slot: Slot) -> Result<Self, Problem> {
        let lines = claim.read(slot)?;
        Ok(Self { state: SlotState::of(lines.records()), claim, slot, lines })
    }

    pub fn lines(&self) -> &Lines {
        &self.lines
    }

    pub fn state(&self) -> &SlotState {
        &self.state
    }

    /// `timeout` is the destination's.
    pub fn begin(
        &mut self,
        step: &str,
        intent: Intent,
        timeout: Duration,
        now: DateTime<Utc>,
    ) -> Result<OpenIntent<'_>, Problem> {
        let lease = self.claim.can_be_lost().then(|| Lease::begin(timeout)).transpose()?;
        self.add([(Event::Intent { step: step.to_owned(), intent }, now)], lease.as_ref())?;
        Ok(OpenIntent { lines: &self.lines, lease })
    }

    pub fn append(&mut self, event: Event, at: DateTime<Utc>) -> Result<(), Problem> {
        self.append_all([(event, at)])
    }

    /// Appends in one write. A crash may keep only the first few.
    pub fn append_all(
        &mut self,
        events: impl IntoIterator<Item = (Event, DateTime<Utc>)>,
    ) -> Result<(), Problem> {
        self.add(events, None)
    }

    fn add(
        &mut self,
        events: impl IntoIterator<Item = (Event, DateTime<Utc>)>,
        lease: Option<&Lease>,
    ) -> Result<(), Problem> {
        let numbered = events.into_iter().zip(self.lines.next_seq()..);
        let records: Vec<_> =
            numbered.map(|((event, at), seq)| Record { format: FORMAT, seq, at, event }).collect();
        let text: String = records.iter().map(lines::encode).collect();
        if self.lines.bytes().len() + text.len() > SLOT_BYTES_MAX {
            let message = format!("the slot's ledger is at its limit of {} MiB", SLOT_BYTES_MAX >> 20);
            return Err(Problem::new(Code::Unavailable, message, "plan a new slot"));
        }
        let may_act = records
            .iter()
            .any(|record| !matches!(record.event, Event::Refused { .. } | Event::TookOver { .. }));
        let is_outcome = matches!(records[..], [Record { event: Event::Outcome { .. }, .. }]);
        self.claim.append(&Addition {
            slot: self.slot,
            after: &self.lines,
            text: &text,
            may_act,
            is_outcome,
            lease,
        })?;
        records.iter().for_each(|record| self.state.apply(record));
        self.lines.extend(records, text.as_bytes());
        Ok(())
    }
}
