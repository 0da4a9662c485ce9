//! A destination of any class, behind a network that loses and delays.

use std::time::Duration;

use handoff_destinations::{Delivery, Envelope, PreparedSend, Search, SendPreview};
use handoff_ledger::DurableIntent;
use handoff_protocol::RecoveryStrategy;
use handoff_schemas::journal::Outcome;

use super::{Case, process::Process};
use crate::{
    Flaw,
    parts::{Fate, Request, remembered_for},
};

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
        let machine = self.process.machine;
        machine.post(Request {
            slot: self.delivery.run.slot,
            step: self.delivery.step.to_string(),
            key: self.delivery.key,
            body: self.body(),
            remembered_for: remembered_for(self.strategy(), machine.key_margin),
            lands_at: machine.clock.elapsed() + delay,
        });
    }

    fn outcome(&self, fate: Fate) -> Outcome {
        let machine = self.process.machine;
        let is_misread = fate.is_timeout() && machine.flaw == Some(Flaw::TimeoutReadAsFailure);
        let told = if is_misread { Fate::ConnectionRefused } else { fate };
        told.outcome(self.url(), machine.clock.now())
    }
}

impl SendPreview for Post<'_> {
    fn strategy(&self) -> RecoveryStrategy {
        self.process.machine.class_of(&self.delivery.step)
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
        let machine = self.process.machine;
        if let Err(death) = process.proceed() {
            return Outcome::maybe_sent(death.to_string());
        }
        let fault = || machine.dice.pick(Fate::FAULTS).filter(|_| machine.dice.fault_one_in(2));
        let fate = process.fate.or_else(fault).unwrap_or(Fate::Answered);
        let Delivery { step, run, .. } = &self.delivery;
        machine.log(format_args!("send {step} of {run} ({:?}, {}): {fate:?}", self.strategy(), self.body()));
        machine.witness.replace(process.folder.clone());
        if fate == Fate::LandsLate {
            machine.count(Case::LateRequest);
        }
        if let Some(delay) = fate.delay(&machine.dice) {
            self.land_after(delay);
        }
        process.risk_crash(5, 3);
        self.outcome(fate)
    }

    /// Finds only these very bytes, as a search for a file by its name does.
    fn search(&self) -> Search {
        let machine = self.process.machine;
        let step = &self.delivery.step;
        if self.process.proceed().is_err() || machine.dice.fault_one_in(6) {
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
}
