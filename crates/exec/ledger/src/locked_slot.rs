//! Appends to a slot under its job's lock, and gives the proof that a send may start.

use std::{any::Any, collections::HashMap, marker::PhantomData, time::Duration};

use chrono::{DateTime, Utc};
use handoff_protocol::SlotState;
use handoff_schemas::{
    Slot,
    journal::{Entry, Event, Intent},
    plan::Items,
};

use crate::{
    LedgerError, SLOT_BYTES_MAX, SlotLog,
    error::Unavailable,
    lease::Lease,
    slot_log::encode_line,
    store::{AppendRequest, Claim},
};

pub struct LockedSlot<'a> {
    claim: Box<dyn Claim + 'a>,
    slot: Slot,
    log: SlotLog,
    state: SlotState,
    /// Items that the next intent must name, since no earlier line does.
    pending_items: Items,
    /// Items that each intent of one step must name.
    item_marks: HashMap<String, Items>,
}

/// An intent that is durable, and whose send has not started.
pub struct OpenIntent<'lock> {
    log: &'lock SlotLog,
    lease: Option<Lease>,
}

/// Proof that an intent is durable and its claim still good. A destination cannot send without one, nor
/// twice with the same one, nor after the lock is gone. It is kept until the send has ended.
pub struct DurableIntent<'lock> {
    _kill_timer: Option<Box<dyn Any>>,
    _lock: PhantomData<&'lock SlotLog>,
}

impl DurableIntent<'static> {
    /// For an alert that no disk would record. An alert is worse lost than repeated; an effect never uses this.
    pub fn for_unrecorded_notice() -> Self {
        Self { _kill_timer: None, _lock: PhantomData }
    }
}

impl<'lock> OpenIntent<'lock> {
    /// The slot's ledger, up to and including this intent.
    pub fn log(&self) -> &SlotLog {
        self.log
    }

    /// Arms the lease's timer, if there is a lease. Call it just before the send, and send nothing after an error.
    pub fn start(self) -> Result<DurableIntent<'lock>, LedgerError> {
        let kill_timer = match &self.lease {
            Some(lease) => Some(lease.arm_kill_timer()?),
            None => None,
        };
        Ok(DurableIntent { _kill_timer: kill_timer, _lock: PhantomData })
    }
}

impl<'a> LockedSlot<'a> {
    pub(crate) fn open(claim: Box<dyn Claim + 'a>, slot: Slot) -> Result<Self, LedgerError> {
        let log = claim.read(slot)?;
        let state = SlotState::of(log.records());
        Ok(Self { claim, slot, log, state, pending_items: Items::new(), item_marks: HashMap::new() })
    }

    pub fn log(&self) -> &SlotLog {
        &self.log
    }

    pub fn state(&self) -> &SlotState {
        &self.state
    }

    /// Says which `unseen` items the slot is about to act on. The next intent or answer records them.
    pub fn set_pending_items(&mut self, items: Items) {
        self.pending_items = items;
    }

    /// Says which items each step acts on alone. Its own intents and answers record them.
    pub fn set_item_marks(&mut self, marks: HashMap<String, Items>) {
        self.item_marks = marks;
    }

    /// Appends an intent, with a lease if the claim can be lost. `timeout` is the destination's.
    pub fn begin(
        &mut self,
        step: &str,
        intent: Intent,
        timeout: Duration,
        now: DateTime<Utc>,
    ) -> Result<OpenIntent<'_>, LedgerError> {
        let lease = if self.claim.can_be_lost() {
            Some(Lease::begin(self.claim.lease_clock(), timeout)?)
        } else {
            None
        };
        let event = Event::Intent { step: step.to_owned(), intent };
        self.write_with_pending_items([(event, now)], lease.as_ref())?;
        Ok(OpenIntent { log: &self.log, lease })
    }

    pub fn append(&mut self, event: Event, at: DateTime<Utc>) -> Result<(), LedgerError> {
        self.append_all([(event, at)])
    }

    /// Appends in one write. A crash may keep only the first few.
    pub fn append_all(
        &mut self,
        events: impl IntoIterator<Item = (Event, DateTime<Utc>)>,
    ) -> Result<(), LedgerError> {
        self.write_with_pending_items(events, None)
    }

    /// The same, for events that bring their own items.
    pub fn append_with_items(
        &mut self,
        events: impl IntoIterator<Item = (Event, DateTime<Utc>, Items)>,
    ) -> Result<(), LedgerError> {
        self.write(events, None)
    }

    fn write_with_pending_items(
        &mut self,
        events: impl IntoIterator<Item = (Event, DateTime<Utc>)>,
        lease: Option<&Lease>,
    ) -> Result<(), LedgerError> {
        let mut pending_items = self.pending_items.clone();
        let with_items = events.into_iter().map(|(event, at)| {
            let mut items = Items::new();
            if let Event::Intent { step, .. } | Event::Settled { step, done: true, .. } = &event {
                items = std::mem::take(&mut pending_items);
                items.extend(self.item_marks.get(step).cloned().unwrap_or_default());
            }
            (event, at, items)
        });
        let with_items: Vec<_> = with_items.collect();
        self.write(with_items, lease)?;
        self.pending_items = pending_items;
        Ok(())
    }

    fn write(
        &mut self,
        events: impl IntoIterator<Item = (Event, DateTime<Utc>, Items)>,
        lease: Option<&Lease>,
    ) -> Result<(), LedgerError> {
        let numbered = events.into_iter().zip(self.log.next_seq()..);
        let entries: Vec<_> =
            numbered.map(|((event, at, items), seq)| Entry::new(seq, at, event, items)).collect();
        let text: String = entries.iter().map(encode_line).collect();
        if self.log.bytes().len() + text.len() > SLOT_BYTES_MAX {
            return Err(Unavailable::SlotFull.into());
        }
        let acting: Vec<_> = entries
            .iter()
            .filter(|entry| !matches!(entry.event, Event::Refused { .. } | Event::TookOver { .. }))
            .collect();
        let items: Vec<_> =
            acting.iter().map(|entry| &entry.items).filter(|items| !items.is_empty()).collect();
        let request = AppendRequest {
            slot: self.slot,
            after: &self.log,
            text: &text,
            may_act: !acting.is_empty(),
            items: &items,
            is_outcome: matches!(entries[..], [Entry { event: Event::Outcome { .. }, .. }]),
            lease,
        };
        self.claim.append(&request)?;

        let old_count = self.log.records().len();
        self.log.extend(entries, text.as_bytes());
        for record in &self.log.records()[old_count..] {
            self.state.apply(record);
        }
        Ok(())
    }
}
