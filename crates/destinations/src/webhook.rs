//! `webhook`: one POST of JSON, signed as Standard Webhooks describes if the job has a `secret`.

use base64::{Engine, prelude::BASE64_STANDARD};
use chrono::Utc;
use handoff_home::Home;
use handoff_ledger::DurableIntent;
use handoff_protocol::{Class, RETRY_WAIT_MAX};
use handoff_schemas::{Code, Problem, job::Webhook, journal::Outcome, text::quote};
use hmac::{Hmac, KeyInit, Mac};
use reqwest::{
    Method,
    blocking::{RequestBuilder, Response},
};
use serde_json::json;
use sha2::Sha256;

use crate::{Delivery, Envelope, Parcel, url_in};

const REPLY_BYTES_MAX: usize = 1 << 20;

pub struct Post<'a> {
    pub home: &'a Home,
    pub settings: &'a Webhook,
    pub delivery: Delivery,
}

impl Post<'_> {
    fn payload(&self) -> String {
        let Delivery { job, run, step, key, params, title, tags, body, .. } = &self.delivery;
        json!({
            "job": job, "run": run, "step": step, "key": key,
            "params": params, "title": title, "tags": tags, "body": body,
        })
        .to_string()
    }

    fn own_headers(&self) -> [(&'static str, String); 2] {
        [("Content-Type", "application/json".into()), ("Idempotency-Key", self.delivery.key.to_string())]
    }

    fn request(&self) -> Result<RequestBuilder, Problem> {
        let secrets = &self.home.secrets;
        let url = handoff_http::parse_url(&secrets.value_of(&self.settings.url)?).map_err(|cause| {
            Problem::new(Code::Auth, format!("{}: {cause}", self.settings.url), "mend the secret")
        })?;
        let mut request =
            handoff_http::request(Method::POST, url, self.settings.timeout().duration()).map_err(unsent)?;
        for (name, value) in self.own_headers() {
            request = request.header(name, value);
        }
        for (name, value) in &self.settings.headers {
            request = handoff_http::with_header(request, name, &secrets.value_of(value)?);
        }
        let payload = self.payload();
        if let Some(secret) = &self.settings.secret {
            // Receivers refuse an old timestamp, so each attempt has its own. The id stays the same.
            let (id, timestamp) = (self.delivery.key.to_string(), Utc::now().timestamp());
            let signature =
                sign(&secrets.read(secret)?, &format!("{id}.{timestamp}.{payload}")).ok_or_else(|| {
                    let hint = "a Standard Webhooks secret is `whsec_` followed by base64";
                    Problem::new(Code::Auth, format!("the secret in {secret} is not base64"), hint)
                })?;
            request = request.header("webhook-id", id).header("webhook-timestamp", timestamp);
            request = request.header("webhook-signature", signature);
        }
        Ok(request.body(payload))
    }

    fn read(&self, response: Response) -> Outcome {
        let (status, now) = (response.status(), Utc::now());
        let retry_at =
            handoff_http::retry_after(response.headers(), now).map(|wait| now + wait.min(RETRY_WAIT_MAX));
        // The status is the answer. A body that breaks off costs only the address in it.
        let body = handoff_http::read_body(response, REPLY_BYTES_MAX).unwrap_or_default();
        let answer = || match self.home.secrets.excerpt(&body) {
            said if said.is_empty() => format!("it answered {status}"),
            said => format!("it answered {status}: {said}"),
        };
        let problem = |code, hint| Problem::new(code, answer(), hint);
        match status.as_u16() {
            200..=299 => Outcome::Done { url: url_in(&body, self.home) },
            401 | 403 => {
                Outcome::NotSent { problem: problem(Code::Auth, "check the destination's secrets"), retry_at }
            }
            429 => Outcome::NotSent { problem: problem(Code::RateLimited, "wait"), retry_at },
            // Some receivers act and then redirect; a conflict may be with this very effect.
            302 | 303 | 408 | 409 => Outcome::MaybeSent { cause: answer(), retry_at },
            300..=399 => {
                let hint = "a send follows no redirect; put the final address in the job";
                Outcome::Failed { problem: problem(Code::SendFailed, hint) }
            }
            400..=499 => {
                Outcome::Failed { problem: problem(Code::SendFailed, "mend what the receiver refused") }
            }
            _ => Outcome::MaybeSent { cause: answer(), retry_at },
        }
    }
}

fn sign(secret: &str, signed: &str) -> Option<String> {
    let key = BASE64_STANDARD.decode(secret.strip_prefix("whsec_").unwrap_or(secret)).ok()?;
    let signature = Hmac::<Sha256>::new_from_slice(&key).ok()?.chain_update(signed).finalize();
    Some(format!("v1,{}", BASE64_STANDARD.encode(signature.into_bytes())))
}

fn unsent(error: reqwest::Error) -> Problem {
    let hint =
        if error.is_builder() { "check the destination's headers" } else { "check that the receiver is up" };
    Problem::new(Code::Unavailable, handoff_http::describe(error), hint)
}

impl Parcel for Post<'_> {
    fn class(&self) -> Class {
        let lands = self.settings.lands_within();
        self.settings
            .idempotent
            .remembers(self.settings.timeout())
            .map_or(Class::Blind, |remembers| Class::Keyed { remembers, lands })
    }

    fn envelope(&self) -> Envelope {
        let mut fields: Vec<_> =
            self.own_headers().iter().map(|(name, value)| format!("{name}: {value}")).collect();
        fields.extend(self.settings.headers.iter().map(|(name, value)| format!("{name}: {value}")));
        fields.extend(
            self.settings.secret.iter().map(|secret| format!("webhook-signature: [made with {secret}]")),
        );
        Envelope { action: format!("POST {}", self.settings.url), fields, payload: self.payload() }
    }

    fn send(&self, _intent: DurableIntent<'_>) -> Outcome {
        match self.request().map(RequestBuilder::send) {
            Err(problem) => Outcome::not_sent(problem),
            Ok(Err(error)) if handoff_http::never_left(&error) => Outcome::not_sent(unsent(error)),
            Ok(Err(error)) => Outcome::maybe_sent(handoff_http::describe(error)),
            Ok(Ok(response)) => self.read(response),
        }
    }

    fn where_to_look(&self) -> String {
        let title =
            self.delivery.title.as_deref().map(|title| format!("{} or ", quote(title))).unwrap_or_default();
        format!("look for {title}the key {} at {}", self.delivery.key, self.settings.url)
    }
}
