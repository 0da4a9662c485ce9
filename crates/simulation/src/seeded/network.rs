//! A destination of any class, behind a network that loses and delays.
//!
//! It never lies: `not_sent` and `failed` mean no effect, and a request that lands does so within `lands`.

use std::time::Duration;

use handoff_destinations::{Delivery, Envelope, Parcel, Search};
use handoff_ledger::DurableIntent;
use handoff_protocol::Class;
use handoff_schemas::{Code, Problem, journal::Outcome};

use super::{Case, process::Process, receiver::Request};
use crate::{Flaw, classes::LANDS};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Answered,
    ConnectionRefused,
    RateLimited,
    /// A 4xx.
    Rejected,
    ServerErrorBeforeEffect,
    ServerErrorAfterEffect,
    RequestLost,
    ReplyLost,
    LandsLate,
}

impl Fate {
    const FAULTS: &[Self] = &[
        Self::ConnectionRefused,
        Self::RateLimited,
        Self::Rejected,
        Self::ServerErrorBeforeEffect,
        Self::ServerErrorAfterEffect,
        Self::RequestLost,
        Self::ReplyLost,
        Self::LandsLate,
        // Twice as likely as the others, since only a wait defends against it.
        Self::LandsLate,
    ];
}

pub struct Post<'a> {
    pub process: &'a Process<'a>,
    pub delivery: Delivery,
}

impl Post<'_> {
    fn body(&self) -> String {
        self.delivery.body.clone().unwrap_or_default()
    }

    fn url(&self) -> Option<String> {
        Some(format!("https://example.org/{}", self.delivery.key.short()))
    }

    fn land_after(&self, delay: Duration) {
        let (machine, Delivery { step, key, .. }) = (self.process.machine, &self.delivery);
        let remembered_for = match self.class() {
            Class::Keyed { remembers, .. } => remembers.saturating_add(machine.key_margin),
            Class::Searchable { .. } | Class::Blind => Duration::ZERO,
        };
        let lands_at = machine.clock.elapsed() + delay;
        machine.post(Request { step: step.clone(), key: *key, body: self.body(), remembered_for, lands_at });
    }

    fn outcome(&self, fate: Fate) -> Outcome {
        let machine = self.process.machine;
        let problem = |code| Problem::new(code, format!("{fate:?}"), "try again");
        match fate {
            Fate::Answered => Outcome::Done { url: self.url() },
            Fate::ConnectionRefused => Outcome::not_sent(problem(Code::Unavailable)),
            Fate::RateLimited => Outcome::NotSent {
                problem: problem(Code::RateLimited),
                retry_at: Some(machine.clock.now() + LANDS),
            },
            Fate::Rejected => Outcome::Failed { problem: problem(Code::SendFailed) },
            Fate::ServerErrorBeforeEffect | Fate::ServerErrorAfterEffect => Outcome::maybe_sent("500"),
            Fate::RequestLost | Fate::ReplyLost | Fate::LandsLate => match machine.flaw {
                Some(Flaw::TimeoutReadAsFailure) => Outcome::not_sent(problem(Code::Unavailable)),
                _ => Outcome::maybe_sent("timed out"),
            },
        }
    }
}

impl Parcel for Post<'_> {
    fn class(&self) -> Class {
        self.process.machine.class_of(&self.delivery.step)
    }

    fn envelope(&self) -> Envelope {
        Envelope { action: "POST".into(), fields: Vec::new(), payload: self.body() }
    }

    fn send(&self, _intent: DurableIntent<'_>) -> Outcome {
        let (process, machine) = (self.process, self.process.machine);
        if let Err(death) = process.proceed() {
            return Outcome::maybe_sent(death.to_string());
        }
        let fault = || machine.pick(Fate::FAULTS).filter(|_| machine.fault_one_in(2));
        let fate = process.fate.or_else(fault).unwrap_or(Fate::Answered);
        let Delivery { step, run, .. } = &self.delivery;
        machine.log(format_args!("send {step} of {run} ({:?}, {}): {fate:?}", self.class(), self.body()));
        machine.witness.replace(process.folder.clone());
        match fate {
            Fate::Answered | Fate::ServerErrorAfterEffect | Fate::ReplyLost => {
                self.land_after(Duration::ZERO)
            }
            Fate::LandsLate => {
                machine.count(Case::LateRequest);
                self.land_after(LANDS * machine.roll(1..=4) / 4);
            }
            _ => {}
        }
        process.risk_crash(5, 3);
        self.outcome(fate)
    }

    /// Finds only these very bytes, as a search for a file by its name does.
    fn search(&self) -> Search {
        let (machine, step) = (self.process.machine, &self.delivery.step);
        if self.process.proceed().is_err() || machine.fault_one_in(6) {
            return Search::Unreachable("timed out".into());
        }
        let receiver = machine.receiver();
        if receiver.effects_of(step).contains(&self.body().as_str()) {
            machine.count(Case::FoundBySearch);
            return Search::Present { url: self.url() };
        }
        if receiver.is_awaiting(step) {
            machine.count(Case::AbsentWhileInFlight);
        }
        Search::Absent
    }

    fn where_to_look(&self) -> String {
        "look at the receiver".into()
    }
}
