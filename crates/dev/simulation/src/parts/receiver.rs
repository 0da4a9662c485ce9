//! The far side of the network, where effects are counted. It knows nothing of the ledger.

use std::time::Duration;

use handoff_schemas::{Digest, Slot};

#[derive(Clone)]
pub struct Request {
    pub slot: Slot,
    pub step: String,
    pub key: Digest,
    pub body: String,
    /// How long its destination drops repeats of a key for. Zero, unless it is keyed.
    pub remembered_for: Duration,
    /// In real time since the start.
    pub lands_at: Duration,
}

#[derive(Default)]
pub struct Receiver {
    in_flight: Vec<Request>,
    effects: Vec<Request>,
    pub repeats_dropped: u64,
}

impl Receiver {
    pub fn post(&mut self, request: Request) {
        self.in_flight.push(request);
        self.in_flight.sort_by_key(|request| request.lands_at);
    }

    pub fn land_until(&mut self, now: Duration) {
        for request in self.in_flight.extract_if(.., |request| request.lands_at <= now) {
            let is_repeat_of = |effect: &Request| {
                effect.key == request.key && request.lands_at - effect.lands_at < effect.remembered_for
            };
            if self.effects.iter().any(is_repeat_of) {
                self.repeats_dropped += 1;
            } else {
                self.effects.push(request);
            }
        }
    }

    /// In the order in which they landed.
    pub fn effects(&self) -> &[Request] {
        &self.effects
    }

    /// The body of each effect that a step has had.
    pub fn effects_of(&self, step: &str) -> Vec<&str> {
        self.effects.iter().filter(|effect| effect.step == step).map(|effect| effect.body.as_str()).collect()
    }

    pub fn is_awaiting(&self, step: &str) -> bool {
        self.in_flight.iter().any(|request| request.step == step)
    }

    pub fn is_untouched(&self) -> bool {
        self.effects.is_empty() && self.in_flight.is_empty()
    }
}
