//! Models behind an HTTP API, and what their APIs share.

mod anthropic;
mod ollama;
mod openai;
mod portable;

use std::time::Duration;

pub use anthropic::Anthropic;
use chrono::Utc;
use handoff_home::Home;
use handoff_schemas::{Code, Problem, job::Service, json, transcript::Tokens};
pub use ollama::Ollama;
pub use openai::OpenAi;
use portable::SizeBounds;
use reqwest::{Method, StatusCode, Url, header::HeaderMap};
use serde_json::Value;

use crate::provider::{Fault, Request};

const REPLY_BYTES_MAX: usize = 16 << 20;
const TOO_LONG_HINT: &str = "cut an input with `max_bytes`, or give the model a larger window";

struct Endpoint<'a> {
    home: &'a Home,
    settings: &'a Service,
    base: Url,
    headers: Vec<(&'static str, String)>,
}

/// A reply whose status is no success.
struct Refusal {
    status: StatusCode,
    headers: HeaderMap,
    /// Null when it is not JSON.
    body: Value,
    message: String,
}

impl<'a> Endpoint<'a> {
    fn new(
        home: &'a Home,
        settings: &'a Service,
        default_url: &str,
        key_header: fn(String) -> (&'static str, String),
    ) -> Result<Self, Problem> {
        let base = handoff_http::parse_url(settings.base_url.as_deref().unwrap_or(default_url))
            .map_err(|cause| Problem::new(Code::BadJob, cause, "mend `base_url`"))?;
        let key = settings.api_key.as_ref().map(|secret| home.secrets.read(secret)).transpose()?;
        Ok(Self { home, settings, base, headers: key.map(key_header).into_iter().collect() })
    }

    /// An address under the base, which keeps its query.
    fn below(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{path}", self.base.path().trim_end_matches('/')));
        url
    }

    /// An address that is not under `/v1`, whether or not the base ends with that.
    fn at_root(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{path}", self.base.path().trim_end_matches('/').trim_end_matches("/v1")));
        url
    }

    fn reply_tokens_max(&self, request: &Request<'_>) -> u64 {
        request.reply_tokens_max.min(self.settings.max_reply_tokens.map_or(8192, u64::from))
    }

    /// POSTs `body`, or GETs. `read_refusal` is the service's own reading of its errors.
    fn call(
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
            let mut request = handoff_http::request(method, url, timeout)?;
            for (name, value) in &self.headers {
                request = handoff_http::with_header(request, name, value);
            }
            if let Some(body) = body {
                request = request.header("content-type", "application/json").body(body.to_string());
            }
            request.send()
        };
        let response = send().map_err(|error| unreachable(handoff_http::describe(error)))?;
        let (status, headers) = (response.status(), response.headers().clone());
        let bytes = handoff_http::read_body(response, REPLY_BYTES_MAX).map_err(unreachable)?;
        if status.is_success() {
            return json::parse(&bytes).map_err(|error| not_understood(&format!("it is not JSON: {error}")));
        }
        let body = json::parse(&bytes).unwrap_or_default();
        let said =
            body["error"]["message"].as_str().or(body["error"].as_str()).map_or(&*bytes, str::as_bytes);
        let message = format!("it answered {}: {}", status.as_u16(), self.home.secrets.excerpt(said));
        let refusal = Refusal { status, headers, body, message };
        let mut fault = read_refusal(&refusal);
        fault.retry_after = handoff_http::retry_after(&refusal.headers, Utc::now());
        Err(fault)
    }
}

impl Refusal {
    /// The reading that holds once a service's own cases are out of the way.
    fn by_status(&self) -> Box<Fault> {
        let message = &self.message;
        match self.status.as_u16() {
            401 | 403 => Fault::lasting(Code::Auth, message, "check the model's `api_key`"),
            402 => self.out_of_credit(),
            413 => self.too_long(),
            429 => Fault::passing(Code::RateLimited, message, "try again later, or list a fallback model"),
            408 | 409 | 500.. => {
                Fault::passing(Code::Unavailable, message, "try again later, or list a fallback model")
            }
            _ => Fault::lasting(Code::ModelFailed, message, "check the model's `name` and `base_url`"),
        }
    }

    fn out_of_credit(&self) -> Box<Fault> {
        Fault::lasting(
            Code::ModelFailed,
            &self.message,
            "the account has no credit left, or has reached its spending limit",
        )
    }

    fn too_long(&self) -> Box<Fault> {
        Fault::lasting(Code::PromptTooLong, &self.message, TOO_LONG_HINT)
    }
}

fn schema_for(request: &Request<'_>, bounds: SizeBounds) -> Option<Value> {
    portable::portable(request.schema()?, bounds)
}

fn not_understood(cause: &str) -> Box<Fault> {
    let message = format!("its answer is not one of this provider's: {cause}");
    Fault::lasting(Code::ModelFailed, message, "check that `provider` and `base_url` go together")
}

/// A reply that stopped for a reason other than being finished or too long.
fn declined(reason: &str, tokens: Tokens) -> Box<Fault> {
    let message = format!("it gave no answer: {}", handoff_schemas::text::shorten(reason, 300));
    Box::new(Fault {
        tokens,
        ..*Fault::lasting(Code::ModelFailed, message, "change the prompt, or list a fallback model")
    })
}

fn tokens(prompt: &Value, reply: &Value, request: &Request<'_>, text: &str) -> Tokens {
    let counted =
        prompt.as_u64().zip(reply.as_u64()).map(|(prompt, reply)| Tokens { prompt, reply, estimated: false });
    counted.unwrap_or_else(|| Tokens::estimate(request.messages, text))
}

/// Sets a field only if the job gave it a value.
fn set(object: &mut Value, field: &str, value: Option<impl Into<Value>>) {
    if let Some(value) = value {
        object[field] = value.into();
    }
}
