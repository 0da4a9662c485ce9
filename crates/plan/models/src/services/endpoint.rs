//! Calls to one service. Its key goes nowhere but to `base_url`.

use std::time::Duration;

use chrono::Utc;
use handoff_home::Home;
use handoff_schemas::{Code, Problem, job::Service, json};
use reqwest::{Method, Url};
use serde_json::Value;

use super::{Refusal, not_understood};
use crate::provider::{Fault, Request};

const REPLY_BYTES_MAX: usize = 16 << 20;

pub struct Endpoint<'a> {
    home: &'a Home,
    pub settings: &'a Service,
    pub base: Url,
    pub headers: Vec<(&'static str, String)>,
}

impl<'a> Endpoint<'a> {
    pub fn new(
        home: &'a Home,
        settings: &'a Service,
        default_url: &str,
        key_header: fn(String) -> (&'static str, String),
    ) -> Result<Self, Problem> {
        let base = handoff_sys::http::parse_url(settings.base_url.as_deref().unwrap_or(default_url))
            .map_err(|cause| Problem::new(Code::BadJob, cause, "mend `base_url`"))?;
        let key = settings.api_key.as_ref().map(|secret| home.secrets.read(secret)).transpose()?;
        Ok(Self { home, settings, base, headers: key.map(key_header).into_iter().collect() })
    }

    /// An address under the base, which keeps its query.
    pub fn below(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{path}", self.base.path().trim_end_matches('/')));
        url
    }

    /// An address that is not under `/v1`, whether or not the base ends with that.
    pub fn at_root(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{path}", self.base.path().trim_end_matches('/').trim_end_matches("/v1")));
        url
    }

    pub fn reply_tokens_max(&self, request: &Request<'_>) -> u64 {
        request.reply_tokens_max.min(self.settings.max_reply_tokens.map_or(8192, u64::from))
    }

    /// POSTs `body`, or GETs. `read_refusal` is the service's own reading of its errors.
    pub fn call(
        &self,
        url: Url,
        body: Option<&Value>,
        timeout: Duration,
        read_refusal: fn(&Refusal) -> Box<Fault>,
    ) -> Result<Value, Box<Fault>> {
        let unreachable =
            |cause| Fault::passing(Code::Unavailable, cause, "check `base_url`, and that the service is up");
        let method = if body.is_some() { Method::POST } else { Method::GET };
        let send = || {
            let mut request = handoff_sys::http::request(method, url, timeout)?;
            for (name, value) in &self.headers {
                request = handoff_sys::http::with_header(request, name, value);
            }
            if let Some(body) = body {
                request = request.header("content-type", "application/json").body(body.to_string());
            }
            request.send()
        };
        let response = send().map_err(|error| {
            if handoff_sys::http::is_proxy_refusal(&error) {
                Fault::lasting(Code::Auth, handoff_sys::http::describe(error), handoff_sys::http::PROXY_HINT)
            } else {
                unreachable(handoff_sys::http::describe(error))
            }
        })?;
        let (status, headers) = (response.status(), response.headers().clone());
        let bytes = handoff_sys::http::read_body(response, REPLY_BYTES_MAX).map_err(unreachable)?;
        if bytes.len() > REPLY_BYTES_MAX {
            return Err(not_understood(&format!("it is larger than {} MiB", REPLY_BYTES_MAX >> 20)));
        }
        if status.is_success() {
            return json::parse(&bytes).map_err(|error| not_understood(&format!("it is not JSON: {error}")));
        }
        let body = json::parse(&bytes).unwrap_or_default();
        let said =
            body["error"]["message"].as_str().or(body["error"].as_str()).map_or(&*bytes, str::as_bytes);
        let message = format!("it answered {}: {}", status.as_u16(), self.home.secrets.excerpt(said));
        let refusal = Refusal { status, headers, body, message };
        let mut fault = read_refusal(&refusal);
        fault.retry_after = handoff_sys::http::retry_after(&refusal.headers, Utc::now());
        Err(fault)
    }
}

pub fn bearer(key: String) -> (&'static str, String) {
    ("authorization", format!("Bearer {key}"))
}
