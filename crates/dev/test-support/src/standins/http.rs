//! A gate in front of something that answers HTTP, be it a stand-in or a real server.

use std::sync::{Arc, Mutex};

use crate::{Reply, Request, Server};
use serde_json::Value;

use crate::standins::{
    Fault, Gate, Receiver,
    gate::{Passage, lock},
};

/// What the gate must know of a service.
pub struct ServiceProfile {
    /// Whether a POST or a PATCH to this path is the one that has the effect.
    pub has_effect: fn(&str) -> bool,
    pub refusal: Reply,
    pub rate_limit: Reply,
}

pub fn gated(
    profile: ServiceProfile,
    answer: impl Fn(&Request) -> Reply + Send + Sync + 'static,
) -> Receiver {
    let (gate, answer) = (Arc::<Gate>::default(), Arc::new(answer));
    let inner = gate.clone();
    let server = Server::start(move |request| {
        inner.wait_for_landing();
        if !matches!(&*request.method, "POST" | "PATCH") || !(profile.has_effect)(&request.path) {
            return answer(request);
        }
        let (answer, request) = (answer.clone(), request.clone());
        match inner.pass(move || answer(&request)) {
            Passage::Answered(reply) => reply,
            Passage::Faked(Fault::Refusal) => profile.refusal.clone(),
            Passage::Faked(Fault::RateLimit) => profile.rate_limit.clone(),
            Passage::Faked(_) => Reply::text(200, "<html>Welcome to the network</html>"),
            Passage::Silent => Reply::Drop,
        }
    });
    Receiver::at(server, gate)
}

/// A stand-in that keeps a list of things. Those that `by_others` made are no effects.
pub fn storing_receiver(
    profile: ServiceProfile,
    answer: impl Fn(&Request, &mut Vec<Value>) -> Reply + Send + Sync + 'static,
    by_others: fn(&mut Vec<Value>),
) -> Receiver {
    let things = Arc::<Mutex<Vec<Value>>>::default();
    let (answering, crowding) = (things.clone(), things.clone());
    gated(profile, move |request| answer(request, &mut lock(&answering)))
        .with_effect_reader(move || {
            lock(&things).iter().filter(|thing| thing["is_filler"] != true).cloned().collect()
        })
        .with_filler(move || by_others(&mut lock(&crowding)))
}

pub fn basic(token: &str) -> String {
    use base64::Engine;
    format!(
        "Basic {}",
        base64::prelude::BASE64_STANDARD.encode(format!("{}:{token}", crate::standins::ACCOUNT))
    )
}

pub fn in_an_hour() -> chrono::DateTime<chrono::Utc> {
    chrono::Utc::now() + chrono::TimeDelta::hours(1)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
