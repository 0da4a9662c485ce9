//! Sends a job's notifications, in order, and records them in `ledger/JOB/notices/`.
//!
//! Unlike an effect, a notification is worse lost than repeated. So one that may have arrived is sent again, with
//! the same key, until it is answered. The records are files even when the ledger is a database, whose
//! outage must be reported too.

use chrono::{DateTime, Utc};
use handoff_destinations::{Delivery, PreparedSend, Search};
use handoff_ledger::{DurableIntent, Ledger, LedgerError, OpenIntent};
use handoff_schemas::{
    Code, Digest, Name, Problem, RunId, Slot,
    job::{Destination, Job},
    journal::{Event, Intent, Outcome, Sealed},
    plan::effect_key,
};
use handoff_status::tick_state::{
    notifications::Audience,
    outbox::{Notification, NotificationKind, Outbox},
};

use crate::{MonitorWorld, tick::back_off};

pub struct Notifier<'a> {
    world: &'a dyn MonitorWorld,
    name: &'a Name,
    job: Option<&'a Job>,
    to: &'a Name,
    pub destination: &'a Destination,
}

impl<'a> Notifier<'a> {
    /// `None` if the job has no `notify`.
    pub fn of(world: &'a dyn MonitorWorld, audience: &Audience<'a>, job: Option<&'a Job>) -> Option<Self> {
        let to = &audience.notify?.to;
        let destination = job.map_or(&world.shared().destinations, |job| &job.destinations).get(to)?;
        Some(Self { world, name: audience.job, job, to, destination })
    }

    pub fn deliver(&self, outbox: &mut Outbox) {
        let mut unsent = None;
        let mut asked_for = None;
        let mut is_down = false;
        for mut notification in std::mem::take(&mut outbox.waiting) {
            // The last message that a person gets must be the true one. So a recovery waits behind an unsent
            // alarm, and a recovery that is still unsent is dropped once a later alarm has gone.
            let is_early = notification.kind == NotificationKind::Recovery && !outbox.waiting.is_empty();
            if !is_down && !is_early {
                match self.send(&notification) {
                    Outcome::Done { .. } if notification.kind == NotificationKind::Alarm => {
                        outbox.waiting.retain(|earlier| earlier.kind != NotificationKind::Recovery);
                        continue;
                    }
                    Outcome::Done { .. } => continue,
                    // It may be this text alone that is refused, so the others still go.
                    Outcome::Failed { problem } => {
                        self.shorten(&mut notification, outbox);
                        unsent = Some(problem);
                    }
                    Outcome::NotSent { problem, retry_at } => {
                        unsent = Some(problem);
                        asked_for = retry_at;
                        is_down = true;
                    }
                    Outcome::MaybeSent { cause, retry_at } => {
                        let hint = "check that the destination is up. Each tick tries again";
                        unsent = Some(Problem::new(Code::Unavailable, cause, hint));
                        asked_for = retry_at;
                        is_down = true;
                    }
                }
            }
            outbox.waiting.push(notification);
        }
        let unsent = unsent.filter(|_| !outbox.waiting.is_empty());
        outbox.tries = if unsent.is_some() { outbox.tries.saturating_add(1) } else { 0 };
        let later: DateTime<Utc> = self.world.now() + back_off(outbox.tries);
        outbox.retry_at = unsent.as_ref().and(asked_for.max(Some(later)));
        let subject = format!("an alert about `{}` did not reach `{}`", self.name, self.to);
        outbox.undelivered = unsent.map(|problem| problem.about(subject));
    }

    /// After a day of refusals, leaves only the title and a pointer, which no receiver has cause to refuse.
    fn shorten(&self, notification: &mut Notification, outbox: &mut Outbox) {
        let short = format!("{}. See `executor status {}`.", notification.title, self.name);
        if notification.body != short && self.world.now() - notification.at >= chrono::TimeDelta::days(1) {
            notification.body = short;
            notification.number = outbox.next_number();
        }
    }

    /// For when the disk cannot be written.
    pub fn send_unrecorded(&self, notification: &Notification) -> Outcome {
        let (prepared, ..) = self.prepare(notification);
        prepared.send(DurableIntent::for_unrecorded_notice())
    }

    fn send(&self, notification: &Notification) -> Outcome {
        self.send_recorded(notification).unwrap_or_else(|error| match error {
            LedgerError::Locked(_) => Outcome::not_sent(error.into()),
            // A record that is damaged, or cannot be written, is no reason to keep silent.
            _ => self.send_unrecorded(notification),
        })
    }

    /// After an error, nothing was sent.
    fn send_recorded(&self, notification: &Notification) -> Result<Outcome, LedgerError> {
        let ledger = self.ledger();
        let mut slot = ledger.lock(Slot::at(notification.at))?;
        let (prepared, step, run, key) = self.prepare(notification);
        let record = slot.state().step(&step);
        let content = Digest::of(&notification.body);
        // Numbers start again when the ticks' own file is lost, so the record may be another notification's.
        let is_ours = record.intent.as_ref().is_some_and(|intent| intent.content == content);
        let has_arrived =
            record.is_done() || (record.is_in_doubt() && matches!(prepared.search(), Search::Present { .. }));
        if is_ours && has_arrived {
            return Ok(Outcome::Done { url: None });
        }

        let intent = Intent {
            by: Sealed { run, seal: content },
            key,
            to: self.to.clone(),
            identity: self.destination.identity().hash(),
            content,
            sent: Digest::of(prepared.envelope().payload),
        };
        let now = self.world.now();
        let begun = slot.begin(&step, intent, self.destination.timing().timeout, now);
        let outcome = prepared.send(begun.and_then(OpenIntent::start)?);
        // It has left, or not, whatever becomes of this line.
        let _ = slot.append(Event::Outcome { step, outcome: outcome.clone() }, now);
        Ok(outcome)
    }

    fn prepare(&self, notification: &Notification) -> (Box<dyn PreparedSend + 'a>, String, RunId, Digest) {
        let slot = Slot::at(notification.at);
        let step = format!("notice[{}]", notification.number);
        let run = notification.run.unwrap_or(RunId::first(slot));
        let key = effect_key(self.name, slot, &step);
        let trace = self.ledger().folder().notification_trace_file();
        let Notification { title, body, .. } = notification.clone();
        let delivery = Delivery::notification(self.name.clone(), run, step.clone(), key, title, body, trace);
        (self.world.prepare_notification(self.job, self.destination, delivery), step, run, key)
    }

    fn ledger(&self) -> Ledger<'a> {
        let folder: Name = "notices".parse().expect("it is a name");
        Ledger::new(
            self.world.disk(),
            &self.world.ledger_folder().job(self.name).as_notifications_root(),
            &folder,
        )
    }
}
