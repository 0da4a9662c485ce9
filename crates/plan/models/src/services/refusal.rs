//! A service's error, and what most services mean by it.

use handoff_schemas::Code;
use reqwest::{StatusCode, header::HeaderMap};
use serde_json::Value;

use crate::provider::Fault;

pub const TOO_LONG_HINT: &str = "cut an input with `max_bytes`, or give the model a larger window";

/// A reply whose status is no success.
pub struct Refusal {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// Null when it is not JSON.
    pub body: Value,
    pub message: String,
}

impl Refusal {
    /// The reading that holds once a service's own cases are out of the way.
    pub fn by_status(&self) -> Box<Fault> {
        let message = &self.message;
        match self.status.as_u16() {
            401 | 403 => Fault::lasting(Code::Auth, message, "check the model's `api_key`"),
            402 => self.out_of_credit(),
            407 => Fault::lasting(Code::Auth, message, handoff_sys::http::PROXY_HINT),
            413 => self.too_long(),
            429 => Fault::passing(Code::RateLimited, message, "try again later, or list a fallback model"),
            408 | 409 | 500.. => {
                Fault::passing(Code::Unavailable, message, "try again later, or list a fallback model")
            }
            _ => Fault::lasting(Code::ModelFailed, message, "check the model's `name` and `base_url`"),
        }
    }

    pub fn out_of_credit(&self) -> Box<Fault> {
        Fault::lasting(
            Code::ModelFailed,
            &self.message,
            "the account has no credit left, or has reached its spending limit",
        )
    }

    pub fn too_long(&self) -> Box<Fault> {
        Fault::lasting(Code::PromptTooLong, &self.message, TOO_LONG_HINT)
    }
}
