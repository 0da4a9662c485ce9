//! A service's answer, and what most services mean by it.

use std::time::Duration;

use chrono::{DateTime, Utc};
use handoff_home::Secrets;
use handoff_protocol::RETRY_WAIT_MAX;
use handoff_schemas::{Code, Problem};
use reqwest::{StatusCode, blocking::Response, header::HeaderMap};
use serde_json::Value;

use super::PreSendError;

pub struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    pub body: Vec<u8>,
    /// Null unless the body came whole and is JSON.
    pub json: Value,
    /// Why the body did not come whole.
    pub(super) broken: Option<String>,
    /// The start of the body, without secrets.
    said: String,
}

/// An error that had no effect, and that a later attempt may not meet.
#[derive(Clone, Copy)]
pub enum RetryReason {
    Auth,
    ProxyAuth,
    RateLimited(Option<Duration>),
}

impl Reply {
    pub(super) fn read(response: Response, bytes_max: usize, secrets: &Secrets) -> Self {
        let status = response.status();
        let headers = response.headers().clone();
        let (body, broken) = match handoff_sys::http::read_body(response, bytes_max) {
            Ok(body) if body.len() > bytes_max => {
                (Vec::new(), Some(format!("the reply is larger than {} MiB", bytes_max >> 20)))
            }
            Ok(body) => (body, None),
            Err(cause) => (Vec::new(), Some(cause)),
        };
        let json = serde_json::from_slice(&body).unwrap_or_default();
        let said = if status.is_success() { String::new() } else { secrets.excerpt(&body) };
        Self { status, headers, body, json, broken, said }
    }

    pub fn status(&self) -> u16 {
        self.status.as_u16()
    }

    pub fn is_success(&self) -> bool {
        self.status.is_success()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Whether an error holds these words, in any letter case.
    pub fn says(&self, words: &str) -> bool {
        self.said.to_lowercase().contains(words)
    }

    pub fn retry_after(&self) -> Option<Duration> {
        handoff_sys::http::retry_after(&self.headers, Utc::now())
    }

    /// The time by the service's own clock.
    pub fn date(&self) -> DateTime<Utc> {
        let date = self.header("date").and_then(|date| DateTime::parse_from_rfc2822(date).ok());
        date.map_or_else(Utc::now, |date| date.to_utc())
    }

    /// The wait until the time in a header, which is in seconds since 1970 or in RFC 3339.
    pub fn wait_until(&self, header: &str) -> Option<Duration> {
        let value = self.header(header)?;
        let time =
            value.parse().map_or_else(|_| value.parse().ok(), |seconds| DateTime::from_timestamp(seconds, 0));
        (time? - self.date()).to_std().ok()
    }

    pub fn usual_retry_reason(&self) -> Option<RetryReason> {
        match self.status() {
            401 | 403 => Some(RetryReason::Auth),
            407 => Some(RetryReason::ProxyAuth),
            429 => Some(RetryReason::RateLimited(self.retry_after())),
            _ => None,
        }
    }

    pub fn describe(&self) -> String {
        match self.said.as_str() {
            "" => format!("it answered {}", self.status),
            said => format!("it answered {}: {said}", self.status),
        }
    }

    pub fn problem(&self, code: Code, hint: &str) -> Problem {
        Problem::new(code, self.describe(), hint)
    }

    pub(super) fn retryable(&self, retry_reason: RetryReason) -> PreSendError {
        let (problem, wait) = match retry_reason {
            RetryReason::Auth => (self.problem(Code::Auth, "check the destination's secrets"), None),
            RetryReason::ProxyAuth => (self.problem(Code::Auth, handoff_sys::http::PROXY_HINT), None),
            RetryReason::RateLimited(wait) => (self.problem(Code::RateLimited, "wait, then try again"), wait),
        };
        PreSendError::Retryable {
            problem,
            reason: Some(retry_reason),
            retry_at: retry_at(wait.or_else(|| self.retry_after())),
        }
    }
}

pub(super) fn retry_at(wait: Option<Duration>) -> Option<DateTime<Utc>> {
    wait.map(|wait| Utc::now() + wait.min(RETRY_WAIT_MAX))
}
