//! The job's destinations and the receiver of its notices, each with outages of its own.

use std::time::Duration;

use handoff_destinations::{Delivery, Envelope, PreparedSend, Search, SendPreview};
use handoff_ledger::DurableIntent;
use handoff_protocol::RecoveryStrategy;
use handoff_schemas::{Digest, job::Destination, journal::Outcome};

use super::{
    Case, Flaw,
    machine::Outage,
    process::{Process, Site},
    promises::Notice,
};
use crate::parts::{Fate, Request, remembered_for};

const ROUND_TRIP: Duration = Duration::from_secs(1);
const NOTICE_FAULTS: [Fate; 4] =
    [Fate::ConnectionRefused, Fate::RequestLost, Fate::ReplyLost, Fate::Rejected];

pub struct Post<'a> {
    pub process: &'a Process<'a>,
    pub to: &'a Destination,
    pub delivery: Delivery,
}

impl Post<'_> {
    fn body(&self) -> String {
        self.delivery.body.clone().unwrap_or_default()
    }

    fn url(&self) -> Option<String> {
        Some(format!("https://example.org/{}", self.delivery.key.short()))
    }

    /// A destination knows nothing of the keys that another has seen.
    fn key(&self) -> Digest {
        Digest::of(format!("{} {}", self.to.identity().hash(), self.delivery.key))
    }

    fn fate(&self) -> Fate {
        let machine = self.process.machine;
        if machine.is_out(Outage::Receiver) {
            machine.count(Case::RequestInOutage);
            return Fate::ConnectionRefused;
        }
        // A refusal is the only way in which a step fails, so it is given more than its share.
        if machine.dice.fault_one_in(12) {
            return Fate::Rejected;
        }
        machine.dice.pick(Fate::FAULTS).filter(|_| machine.dice.fault_one_in(3)).unwrap_or(Fate::Answered)
    }

    fn count(&self, fate: Fate) {
        let process = self.process;
        let cases = [
            (Case::ReplyLost, fate == Fate::ReplyLost),
            (Case::FutureSlotSent, self.delivery.run.slot.time() > process.began.wall),
            (Case::SentOnLostClaim, process.has_lost_claim.get()),
            (Case::OtherHostSent, process.site == Site::OtherHost),
        ];
        cases.into_iter().filter(|(_, is_met)| *is_met).for_each(|(case, _)| process.machine.count(case));
    }
}

impl SendPreview for Post<'_> {
    fn strategy(&self) -> RecoveryStrategy {
        self.process.machine.settings().class_of(&self.delivery.step)
    }

    fn envelope(&self) -> Envelope {
        Envelope { action: "POST".into(), fields: Vec::new(), payload: self.body() }
    }

    fn where_to_look(&self) -> String {
        "look at the receiver".into()
    }
}

impl PreparedSend for Post<'_> {
    fn send(&self, _intent: DurableIntent<'_>) -> Outcome {
        let process = self.process;
        let machine = process.machine;
        process.is_mid_attempt.set(true);
        process.risk_freeze(Case::FrozenBeforeSend);
        if let Err(death) = process.proceed() {
            return Outcome::maybe_sent(death.to_string());
        }
        let fate = self.fate();
        let Delivery { step, run, .. } = &self.delivery;
        machine.log(format_args!("  send {step} of {run} ({}): {fate:?}", self.body()));
        self.count(fate);
        process.check_order(run.slot, step, fate);
        if let Some(delay) = fate.delay(&machine.dice) {
            if machine.settings().has_once_per(step) {
                machine.diary.borrow_mut().limited_requests.push((run.slot, machine.clock.now()));
            }
            machine.receiver.borrow_mut().post(Request {
                slot: run.slot,
                step: step.to_string(),
                key: self.key(),
                body: self.body(),
                remembered_for: remembered_for(self.strategy(), machine.key_margin),
                lands_at: machine.clock.elapsed() + delay,
            });
        }
        machine.diary.borrow_mut().last_requests.insert(run.slot, machine.moment());
        machine.clock.pass(ROUND_TRIP);
        process.risk_crash(10, 3);
        let is_misread = fate.is_timeout() && machine.has_flaw(Flaw::TimeoutReadAsFailure);
        let told = if is_misread { Fate::ConnectionRefused } else { fate };
        told.outcome(self.url(), machine.clock.now())
    }

    fn search(&self) -> Search {
        let machine = self.process.machine;
        if self.process.proceed().is_err() || machine.is_out(Outage::Receiver) || machine.dice.fault_one_in(4)
        {
            return Search::Unreachable("timed out".into());
        }
        let key = self.key();
        let is_there =
            machine.receiver().effects().iter().any(|one| one.key == key && one.body == self.body());
        if is_there { Search::Present { url: self.url() } } else { Search::Absent }
    }
}

/// A notice goes to a chat, which shows a repeat again.
pub struct NoticePost<'a> {
    pub process: &'a Process<'a>,
    pub notice: Delivery,
}

impl SendPreview for NoticePost<'_> {
    fn strategy(&self) -> RecoveryStrategy {
        RecoveryStrategy::Blind
    }

    fn envelope(&self) -> Envelope {
        Envelope {
            action: "POST".into(),
            fields: Vec::new(),
            payload: self.notice.body.clone().unwrap_or_default(),
        }
    }

    fn where_to_look(&self) -> String {
        "look at the chat".into()
    }
}

impl PreparedSend for NoticePost<'_> {
    fn send(&self, _intent: DurableIntent<'_>) -> Outcome {
        let machine = self.process.machine;
        if let Err(death) = self.process.proceed() {
            return Outcome::maybe_sent(death.to_string());
        }
        if self.process.site == Site::OtherHost {
            return Outcome::Done { url: None };
        }
        let mut fate = machine
            .dice
            .pick(&NOTICE_FAULTS)
            .filter(|_| machine.dice.fault_one_in(4))
            .unwrap_or(Fate::Answered);
        if machine.is_out(Outage::Notices) {
            machine.count(Case::NoticeInOutage);
            fate = Fate::ConnectionRefused;
        }
        if fate == Fate::ReplyLost {
            machine.count(Case::NoticeReplyLost);
        }
        let notice =
            Notice { title: self.notice.title.clone().unwrap_or_default(), body: self.envelope().payload };
        machine.log(format_args!("  notice {:?} of {}: {fate:?}", notice.title, self.notice.run));
        if fate.delay(&machine.dice).is_some() {
            machine.count(Case::NoticeDelivered);
            machine.diary.borrow_mut().notices.push(notice);
        }
        self.process.risk_crash(12, 4);
        let told = if machine.has_flaw(Flaw::LostNoticeReadAsDelivered) { Fate::Answered } else { fate };
        told.outcome(None, machine.clock.now())
    }
}
