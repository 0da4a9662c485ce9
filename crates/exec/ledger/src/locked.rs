//! A slot under its job's claim, and the proof that a send may start.

use std::{any::Any, marker::PhantomData, time::Duration};

use chrono::{DateTime, Utc};
use handoff_protocol::SlotState;
use handoff_schemas::{
    Code, Problem, Slot,
    journal::{Entry, Event, Intent},
    plan::Items,
};

use crate::{
    SLOT_BYTES_MAX, SlotLog,
    lease::Lease,
    lines,
    store::{Addition, Claim},
};

pub struct LockedSlot<'a> {
    claim: Box<dyn Claim + 'a>,
    slot: Slot,
    lines: SlotLog,
    state: SlotState,
    /// Items that the next intent must name, since no earlier line does.
    unnamed: Items,
}

/// An intent that is durable, and whose send has not started.
pub struct OpenIntent<'lock> {
    lines: &'lock SlotLog,
    lease: Option<Lease>,
}

/// Proof that an intent is durable and its claim still good. A destination cannot send without one, nor
/// twice with the same one, nor after the lock is gone. It is kept until the send has ended.
pub struct DurableIntent<'lock> {
    _lease_end: Option<Box<dyn Any>>,
    _lock: PhantomData<&'lock SlotLog>,
}

impl DurableIntent<'static> {
    /// For a notice that no disk would record. A notice is worse lost than repeated; an effect never uses this.
    pub fn for_unrecorded_notice() -> Self {
        Self { _lease_end: None, _lock: PhantomData }
    }
}

impl<'lock> OpenIntent<'lock> {
    /// The slot's ledger, up to and including this intent.
    pub fn lines(&self) -> &SlotLog {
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
        Ok(Self { state: SlotState::of(lines.records()), claim, slot, lines, unnamed: Items::new() })
    }

    pub fn lines(&self) -> &SlotLog {
        &self.lines
    }

    pub fn state(&self) -> &SlotState {
        &self.state
    }

    /// Says which `unseen` items the slot is about to act on. The next intent or answer records them.
    pub fn act_on(&mut self, items: Items) {
        self.unnamed = items;
    }

    /// `timeout` is the destination's.
    pub fn begin(
        &mut self,
        step: &str,
        intent: Intent,
        timeout: Duration,
        now: DateTime<Utc>,
    ) -> Result<OpenIntent<'_>, Problem> {
        let lease =
            self.claim.can_be_lost().then(|| Lease::begin(self.claim.lease_clock(), timeout)).transpose()?;
        self.add_naming_items([(Event::Intent { step: step.to_owned(), intent }, now)], lease.as_ref())?;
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
        self.add_naming_items(events, None)
    }

    /// The same, for events that bring their own items.
    pub fn append_with_items(
        &mut self,
        events: impl IntoIterator<Item = (Event, DateTime<Utc>, Items)>,
    ) -> Result<(), Problem> {
        self.add(events, None)
    }

    fn add_naming_items(
        &mut self,
        events: impl IntoIterator<Item = (Event, DateTime<Utc>)>,
        lease: Option<&Lease>,
    ) -> Result<(), Problem> {
        let mut unnamed = self.unnamed.clone();
        let with_items = events.into_iter().map(|(event, at)| {
            let acts = matches!(event, Event::Intent { .. } | Event::Settled { done: true, .. });
            let items = if acts { std::mem::take(&mut unnamed) } else { Items::new() };
            (event, at, items)
        });
        self.add(with_items, lease)?;
        self.unnamed = unnamed;
        Ok(())
    }

    fn add(
        &mut self,
        events: impl IntoIterator<Item = (Event, DateTime<Utc>, Items)>,
        lease: Option<&Lease>,
    ) -> Result<(), Problem> {
        let numbered = events.into_iter().zip(self.lines.next_seq()..);
        let entries: Vec<_> =
            numbered.map(|((event, at, items), seq)| Entry::new(seq, at, event, items)).collect();
        let text: String = entries.iter().map(lines::encode).collect();
        if self.lines.bytes().len() + text.len() > SLOT_BYTES_MAX {
            let message = format!("the slot's ledger is at its limit of {} MiB", SLOT_BYTES_MAX >> 20);
            return Err(Problem::new(Code::Unavailable, message, "plan a new slot"));
        }
        let acting = entries
            .iter()
            .filter(|entry| !matches!(entry.event, Event::Refused { .. } | Event::TookOver { .. }));
        let may_act = acting.clone().next().is_some();
        let items: Vec<_> = acting.map(|entry| &entry.items).filter(|items| !items.is_empty()).collect();
        let is_outcome = matches!(entries[..], [Entry { event: Event::Outcome { .. }, .. }]);
        self.claim.append(&Addition {
            slot: self.slot,
            after: &self.lines,
            text: &text,
            may_act,
            items: &items,
            is_outcome,
            lease,
        })?;
        let known = self.lines.records().len();
        self.lines.extend(entries, text.as_bytes());
        self.lines.records()[known..].iter().for_each(|record| self.state.apply(record));
        Ok(())
    }
}
