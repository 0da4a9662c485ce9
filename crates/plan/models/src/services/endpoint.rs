//! Calls to one service. Its key goes nowhere but to `base_url`.

use std::time::Duration;

use chrono::Utc;
use handoff_home::Home;
use handoff_schemas::{job::Service, json};
use handoff_sys::http;
use reqwest::{Method, Url};
use serde_json::Value;

use super::{ErrorResponse, not_understood};
use crate::error::{CallError, ProviderError};
use crate::provider::CompletionRequest;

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
    ) -> Result<Self, ProviderError> {
        let base = http::parse_url(settings.base_url.as_deref().unwrap_or(default_url))
            .map_err(ProviderError::BadBaseUrl)?;
        let mut headers = Vec::new();
        if let Some(secret) = &settings.api_key {
            let key = home.secrets.read(secret).map_err(ProviderError::MissingSecret)?;
            headers.push(key_header(key));
        }
        Ok(Self { home, settings, base, headers })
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

    pub fn reply_tokens_max(&self, request: &CompletionRequest<'_>) -> u64 {
        request.reply_tokens_max.min(self.settings.max_reply_tokens.map_or(8192, u64::from))
    }

    /// POSTs `body`, or GETs. `classify` is the service's own reading of its errors.
    pub fn call(
        &self,
        url: Url,
        body: Option<&Value>,
        timeout: Duration,
        classify: fn(&ErrorResponse) -> CallError,
    ) -> Result<Value, CallError> {
        let method = if body.is_some() { Method::POST } else { Method::GET };
        let send = || {
            let mut request = http::request(method, url, timeout)?;
            for (name, value) in &self.headers {
                request = http::with_header(request, name, value);
            }
            if let Some(body) = body {
                request = request.header("content-type", "application/json").body(body.to_string());
            }
            request.send()
        };
        let response = send().map_err(|error| {
            if http::is_proxy_refusal(&error) {
                ProviderError::ProxyRefused(http::describe(error))
            } else {
                ProviderError::Unreachable(http::describe(error))
            }
        })?;
        let status = response.status();
        let headers = response.headers().clone();
        let bytes = http::read_body(response, REPLY_BYTES_MAX).map_err(ProviderError::Unreachable)?;
        if bytes.len() > REPLY_BYTES_MAX {
            return Err(not_understood(&format!("it is larger than {} MiB", REPLY_BYTES_MAX >> 20)));
        }
        if status.is_success() {
            return json::parse(&bytes).map_err(|error| not_understood(&format!("it is not JSON: {error}")));
        }
        // A gateway's error page is not JSON, and is quoted as it is.
        let body = json::parse(&bytes).unwrap_or_default();
        let said =
            body["error"]["message"].as_str().or(body["error"].as_str()).map_or(&*bytes, str::as_bytes);
        let message = format!("it answered {}: {}", status.as_u16(), self.home.secrets.excerpt(said));
        let retry_after = http::retry_after(&headers, Utc::now());
        Err(CallError { retry_after, ..classify(&ErrorResponse { status, headers, body, message }) })
    }
}

pub fn bearer(key: String) -> (&'static str, String) {
    ("authorization", format!("Bearer {key}"))
}
