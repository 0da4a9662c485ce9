//! An HTTP response whose status is no success, and what most services mean by it.

use reqwest::{StatusCode, header::HeaderMap};
use serde_json::Value;

use crate::error::{CallError, ProviderError};

pub const TOO_LONG_HINT: &str = "cut an input with `max_bytes`, or give the model a larger window";

pub struct ErrorResponse {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// Null when it is not JSON.
    pub body: Value,
    pub message: String,
}

impl ErrorResponse {
    /// The reading that holds once a service's own cases are out of the way.
    pub fn by_status(&self) -> CallError {
        let message = self.message.clone();
        let cause = match self.status.as_u16() {
            401 | 403 => ProviderError::Unauthorized(message),
            402 => return self.out_of_credit(),
            407 => ProviderError::ProxyRefused(message),
            413 => return self.too_long(),
            429 => ProviderError::RateLimited(message),
            408 | 409 | 500.. => ProviderError::ServerError(message),
            _ => ProviderError::BadRequest { message, hint: "check the model's `name` and `base_url`" },
        };
        cause.into()
    }

    pub fn out_of_credit(&self) -> CallError {
        ProviderError::OutOfCredit(self.message.clone()).into()
    }

    pub fn too_long(&self) -> CallError {
        ProviderError::PromptTooLong { message: self.message.clone(), hint: TOO_LONG_HINT }.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_transient(status: u16) -> bool {
        let status = StatusCode::from_u16(status).unwrap();
        let response =
            ErrorResponse { status, headers: HeaderMap::new(), body: Value::Null, message: String::new() };
        response.by_status().is_transient()
    }

    #[test]
    fn only_a_busy_or_broken_server_is_worth_another_call() {
        for status in [408, 409, 429, 500, 503, 529] {
            assert!(is_transient(status), "{status}");
        }
        for status in [301, 400, 401, 402, 403, 404, 407, 413] {
            assert!(!is_transient(status), "{status}");
        }
    }
}
