//! Requests to a real server: those that pass the gate, and a test's own.

use std::time::Duration;

use crate::{Reply, Request};
use serde_json::Value;

/// Passes a request on to a real server.
pub fn forward(upstream: &str, request: &Request) -> Reply {
    let is_passed = |name: &str| {
        !["host", "connection", "content-length", "transfer-encoding"].contains(&&*name.to_lowercase())
    };
    let url = format!("{upstream}{}", request.path).parse().expect("an address");
    let method = request.method.parse().expect("a method");
    let mut sent = handoff_sys::http::request(method, url, Duration::from_secs(120)).expect("a client");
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
        handoff_sys::http::request(method, url.parse().expect("an address"), Duration::from_secs(120))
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
