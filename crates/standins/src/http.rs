//! A gate in front of something that answers HTTP, and small helpers for writing such a thing.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use handoff_testkit::{Reply, Request, Server};
use serde_json::Value;

use crate::{
    Fault, Gate, Receiver,
    gate::{Passage, lock},
};

/// What the gate must know of a service.
pub struct Manners {
    /// Whether a POST to this path is the one that has the effect.
    pub has_effect: fn(&str) -> bool,
    pub refusal: Reply,
    pub rate_limit: Reply,
}

pub fn gated(manners: Manners, answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Receiver {
    let (gate, answer) = (Arc::<Gate>::default(), Arc::new(answer));
    let inner = gate.clone();
    let server = Server::start(move |request| {
        inner.wait_for_landing();
        if request.method != "POST" || !(manners.has_effect)(&request.path) {
            return answer(request);
        }
        let (answer, request) = (answer.clone(), request.clone());
        match inner.pass(move || answer(&request)) {
            Passage::Answered(reply) => reply,
            Passage::Faked(Fault::Refusal) => manners.refusal.clone(),
            Passage::Faked(Fault::RateLimit) => manners.rate_limit.clone(),
            Passage::Faked(_) => Reply::text(200, "<html>Welcome to the network</html>"),
            Passage::Silent => Reply::Drop,
        }
    });
    Receiver::at(server, gate)
}

/// A stand-in that keeps a list of things. Those that `by_others` made are no effects.
pub fn keeping(
    manners: Manners,
    answer: impl Fn(&Request, &mut Vec<Value>) -> Reply + Send + Sync + 'static,
    by_others: fn(&mut Vec<Value>),
) -> Receiver {
    let things = Arc::<Mutex<Vec<Value>>>::default();
    let (answering, crowding) = (things.clone(), things.clone());
    gated(manners, move |request| answer(request, &mut lock(&answering)))
        .counting(move || lock(&things).iter().filter(|thing| thing["is_filler"] != true).cloned().collect())
        .crowded_by(move || by_others(&mut lock(&crowding)))
}

/// Passes a request on to a real server.
pub fn forward(upstream: &str, request: &Request) -> Reply {
    let is_passed = |name: &str| {
        !["host", "connection", "content-length", "transfer-encoding"].contains(&&*name.to_lowercase())
    };
    let url = format!("{upstream}{}", request.path).parse().expect("an address");
    let method = request.method.parse().expect("a method");
    let mut sent = handoff_http::request(method, url, Duration::from_secs(120)).expect("a client");
    for (name, value) in request.headers.iter().filter(|(name, _)| is_passed(name)) {
        sent = sent.header(name, value);
    }
    let response = sent.body(request.bytes.clone()).send().expect("the real server answers");
    let headers = response.headers().iter().filter(|(name, _)| is_passed(name.as_str()));
    let headers = headers
        .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into()))
        .collect();
    Reply::Answer {
        status: response.status().as_u16(),
        headers,
        body: response.bytes().expect("a body").into(),
    }
}

/// A test's own call to a real server: a POST if there is a body.
#[track_caller]
pub fn call(url: &str, authorization: &str, body: Option<Value>) -> String {
    let method = if body.is_some() { "POST" } else { "GET" }.parse().expect("a method");
    let mut request =
        handoff_http::request(method, url.parse().expect("an address"), Duration::from_secs(120))
            .expect("a client")
            .header("content-type", "application/json");
    if !authorization.is_empty() {
        request = request.header("authorization", authorization);
    }
    let response =
        request.body(body.map(|body| body.to_string()).unwrap_or_default()).send().expect("it answers");
    let (status, text) = (response.status(), response.text().expect("a body"));
    assert!(status.is_success(), "{url}: {status} {text}");
    text
}

/// The method, and the path's segments.
pub fn route(request: &Request) -> (&str, Vec<&str>) {
    let path = request.path.split('?').next().unwrap_or_default();
    (&request.method, path.split('/').filter(|segment| !segment.is_empty()).collect())
}

pub fn query(request: &Request, name: &str) -> Option<String> {
    let (_, query) = request.path.split_once('?')?;
    url::form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name).map(|(_, value)| value.into())
}

/// The page that `page` and `per_page` ask for, and whether there is another.
pub fn page(request: &Request, items: Vec<Value>, size_max: usize) -> (Value, bool) {
    let number = |name, usual| query(request, name).and_then(|text| text.parse().ok()).unwrap_or(usual);
    let (size, page) = (number("per_page", 30).min(size_max), number("page", 1));
    let has_more = items.len() > page * size;
    (items.into_iter().skip((page - 1) * size).take(size).collect(), has_more)
}

pub fn has_bearer(request: &Request, token: &str) -> bool {
    request.header("authorization").and_then(|value| value.strip_prefix("Bearer ")) == Some(token)
}

pub fn basic(token: &str) -> String {
    use base64::Engine;
    format!("Basic {}", base64::prelude::BASE64_STANDARD.encode(format!("{}:{token}", crate::ACCOUNT)))
}

pub fn in_an_hour() -> chrono::DateTime<chrono::Utc> {
    chrono::Utc::now() + chrono::TimeDelta::hours(1)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
