//! Sends a job's notices, in order, and records them in `ledger/JOB/notices/`.
//!
//! Unlike an effect, a notice is worse lost than repeated. So one that may have arrived is sent again,
//! twice at most, with the same key. The records are files even when the ledger is a database, whose outage
//! must be told too.

use chrono::{DateTime, Utc};
use handoff_destinations::{Delivery, Search};
use handoff_disk::RealDisk;
use handoff_home::Home;
use handoff_ledger::{Ledger, OpenIntent};
use handoff_schemas::{
    Code, Digest, Name, Problem, RunId, Slot,
    job::{Destination, Job},
    journal::{Event, Intent, Outcome, Sealed},
    plan::effect_key,
};

use crate::{
    notices::{Notice, Notices},
    tick::back_off,
};

const DOUBTFUL_SENDS_MAX: usize = 3;

pub struct Post<'a> {
    pub home: &'a Home,
    pub name: &'a Name,
    pub job: Option<&'a Job>,
    pub to: &'a Name,
    pub destination: &'a Destination,
}

struct Unsent {
    problem: Problem,
    /// `None` when trying again would not help.
    retry_at: Option<DateTime<Utc>>,
}

impl Post<'_> {
    pub fn deliver(&self, notices: &mut Notices) {
        notices.retry_at = None;
        while notices.retry_at.is_none()
            && let Some(notice) = notices.outbox.first()
        {
            let unsent = self.send(notice).err();
            notices.retry_at = unsent.as_ref().and_then(|unsent| unsent.retry_at);
            let subject = format!("a notice about `{}` did not reach `{}`", self.name, self.to);
            notices.undelivered = unsent.map(|unsent| unsent.problem.about(subject));
            if notices.retry_at.is_none() {
                notices.outbox.remove(0);
            }
        }
    }

    fn send(&self, notice: &Notice) -> Result<(), Unsent> {
        let (now, slot, step) = (self.home.now(), Slot::at(notice.at), format!("notice[{}]", notice.number));
        let unrecorded = |problem| Unsent { problem, retry_at: Some(now) };
        let folder: Name = "notices".parse().expect("it is a name");
        let ledger = Ledger::new(&RealDisk, &self.home.ledger().join(&**self.name), &folder);
        let mut slot_lock = ledger.lock(slot).map_err(unrecorded)?;

        let (run, key) = (notice.run.unwrap_or(RunId::first(slot)), effect_key(self.name, slot, &step));
        let (title, body, trace) =
            (notice.title.clone(), notice.body.clone(), ledger.folder().join(".command"));
        let delivery = Delivery::notice(self.name.clone(), run, step.clone(), key, title, body, trace);
        let parcel = handoff_destinations::wrap(self.home, self.job, self.destination, delivery);
        let record = slot_lock.state().step(&step);
        if record.is_done() || (record.is_in_doubt() && matches!(parcel.search(), Search::Present { .. })) {
            return Ok(());
        }

        let (tries, content) = (record.attempts + 1, Digest::of(&notice.body));
        let intent = Intent {
            by: Sealed { run, seal: content },
            key,
            to: self.to.clone(),
            identity: self.destination.identity().hash(),
            content,
            sent: Digest::of(parcel.envelope().payload),
        };
        let begun = slot_lock.begin(&step, intent, self.destination.timing().timeout, now);
        let outcome = parcel.send(begun.and_then(OpenIntent::start).map_err(unrecorded)?);
        // It has left, or not, whatever becomes of this line.
        let _ = slot_lock.append(Event::Outcome { step: step.clone(), outcome: outcome.clone() }, now);
        let is_doubtful = |event: &&Event| matches!(event, Event::Outcome { step: of, outcome: Outcome::MaybeSent { .. } } if *of == step);
        let doubtful =
            slot_lock.lines().records().iter().map(|record| &record.event).filter(is_doubtful).count();
        let later = |asked: Option<DateTime<Utc>>| asked.max(Some(now + back_off(tries)));
        match outcome {
            Outcome::Done { .. } => Ok(()),
            Outcome::NotSent { problem, retry_at } => Err(Unsent { problem, retry_at: later(retry_at) }),
            Outcome::Failed { problem } => Err(Unsent { problem, retry_at: None }),
            Outcome::MaybeSent { cause, retry_at } => Err(Unsent {
                problem: Problem::new(Code::Unavailable, cause, "try the destination with `executor check`"),
                retry_at: later(retry_at).filter(|_| doubtful < DOUBTFUL_SENDS_MAX),
            }),
        }
    }
}
