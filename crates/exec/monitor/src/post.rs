//! Sends a job's notices, in order, and records them in `ledger/JOB/notices/`.
//!
//! Unlike an effect, a notice is worse lost than repeated. So one that may have arrived is sent again, with
//! the same key, until it is answered. The records are files even when the ledger is a database, whose
//! outage must be told too.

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
    notices::Audience,
    outbox::{Kind, Notice, Outbox},
};

use crate::{Host, tick::back_off};

pub struct Post<'a> {
    host: &'a dyn Host,
    name: &'a Name,
    job: Option<&'a Job>,
    to: &'a Name,
    pub destination: &'a Destination,
}

impl<'a> Post<'a> {
    /// `None` if nobody is to be told.
    pub fn of(host: &'a dyn Host, audience: &Audience<'a>, job: Option<&'a Job>) -> Option<Self> {
        let to = &audience.notify?.to;
        let destination = job.map_or(&host.shared().destinations, |job| &job.destinations).get(to)?;
        Some(Self { host, name: audience.job, job, to, destination })
    }

    pub fn deliver(&self, outbox: &mut Outbox) {
        let mut unsent = None;
        let mut asked_for = None;
        let mut is_down = false;
        for mut notice in std::mem::take(&mut outbox.waiting) {
            // A recovery passes no notice, and no alarm is followed by an older recovery: the last word counts.
            let is_early = notice.kind == Kind::Recovery && !outbox.waiting.is_empty();
            if !is_down && !is_early {
                match self.send(&notice) {
                    Outcome::Done { .. } if notice.kind == Kind::Alarm => {
                        outbox.waiting.retain(|earlier| earlier.kind != Kind::Recovery);
                        continue;
                    }
                    Outcome::Done { .. } => continue,
                    // It may be this text alone that is refused, so the others still go.
                    Outcome::Failed { problem } => {
                        self.shorten(&mut notice, outbox);
                        unsent = Some(problem);
                    }
                    Outcome::NotSent { problem, retry_at } => {
                        (unsent, asked_for, is_down) = (Some(problem), retry_at, true);
                    }
                    Outcome::MaybeSent { cause, retry_at } => {
                        let hint = "check that the destination is up. Each tick tries again";
                        (unsent, asked_for, is_down) =
                            (Some(Problem::new(Code::Unavailable, cause, hint)), retry_at, true);
                    }
                }
            }
            outbox.waiting.push(notice);
        }
        let unsent = unsent.filter(|_| !outbox.waiting.is_empty());
        outbox.tries = if unsent.is_some() { outbox.tries.saturating_add(1) } else { 0 };
        let later: DateTime<Utc> = self.host.now() + back_off(outbox.tries);
        outbox.retry_at = unsent.as_ref().and(asked_for.max(Some(later)));
        let subject = format!("a notice about `{}` did not reach `{}`", self.name, self.to);
        outbox.undelivered = unsent.map(|problem| problem.about(subject));
    }

    /// After a day of refusals, leaves only the title and a pointer, which no receiver has cause to refuse.
    fn shorten(&self, notice: &mut Notice, outbox: &mut Outbox) {
        let short = format!("{}. See `executor status {}`.", notice.title, self.name);
        if notice.body != short && self.host.now() - notice.at >= chrono::TimeDelta::days(1) {
            notice.body = short;
            notice.number = outbox.next_number();
        }
    }

    /// For when no disk takes a write.
    pub fn send_unrecorded(&self, notice: &Notice) -> Outcome {
        let (prepared, ..) = self.prepare(notice);
        prepared.send(DurableIntent::for_unrecorded_notice())
    }

    fn send(&self, notice: &Notice) -> Outcome {
        self.send_recorded(notice).unwrap_or_else(|error| match error {
            LedgerError::Locked(_) => Outcome::not_sent(error.into()),
            // A record that is damaged, or cannot be written, is no reason to keep silent.
            _ => self.send_unrecorded(notice),
        })
    }

    /// After an error, nothing was sent.
    fn send_recorded(&self, notice: &Notice) -> Result<Outcome, LedgerError> {
        let ledger = self.ledger();
        let mut slot = ledger.lock(Slot::at(notice.at))?;
        let (prepared, step, run, key) = self.prepare(notice);
        let record = slot.state().step(&step);
        let content = Digest::of(&notice.body);
        // Numbers start again when the ticks' own file is lost, so the record may be another notice's.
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
        let now = self.host.now();
        let begun = slot.begin(&step, intent, self.destination.timing().timeout, now);
        let outcome = prepared.send(begun.and_then(OpenIntent::start)?);
        // It has left, or not, whatever becomes of this line.
        let _ = slot.append(Event::Outcome { step, outcome: outcome.clone() }, now);
        Ok(outcome)
    }

    fn prepare(&self, notice: &Notice) -> (Box<dyn PreparedSend + 'a>, String, RunId, Digest) {
        let slot = Slot::at(notice.at);
        let step = format!("notice[{}]", notice.number);
        let run = notice.run.unwrap_or(RunId::first(slot));
        let key = effect_key(self.name, slot, &step);
        let trace = self.ledger().folder().notification_trace_file();
        let Notice { title, body, .. } = notice.clone();
        let delivery = Delivery::notice(self.name.clone(), run, step.clone(), key, title, body, trace);
        (self.host.wrap_notice(self.job, self.destination, delivery), step, run, key)
    }

    fn ledger(&self) -> Ledger<'a> {
        let folder: Name = "notices".parse().expect("it is a name");
        Ledger::new(
            self.host.disk(),
            &self.host.ledger_folder().job(self.name).as_notifications_root(),
            &folder,
        )
    }
}
