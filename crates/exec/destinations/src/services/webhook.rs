//! `webhook`: one POST of JSON, signed as Standard Webhooks describes if the job has a `secret`.

use base64::{Engine, prelude::BASE64_STANDARD};
use chrono::Utc;
use handoff_home::Secrets;
use handoff_protocol::RecoveryStrategy;
use handoff_schemas::{
    Code, Problem,
    job::{Kind, Secret, Webhook},
    journal::Outcome,
    result::Scope,
    text::quote,
};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::json;
use sha2::Sha256;

use crate::{
    Delivery,
    api::{Client, PreSendError, Reply, Request, Service, done_at},
    scope, strategy_of,
};

impl Service for Webhook {
    fn strategy(&self) -> RecoveryStrategy {
        strategy_of(self.idempotent, self.timing())
    }

    fn request(&self, delivery: &Delivery) -> Request {
        let Delivery { job, run, step, key, params, title, tags, body, .. } = delivery;
        let body = json!({
            "job": job, "run": run, "step": step, "key": key,
            "params": params, "title": title, "tags": tags, "body": body,
        });
        let mut request = Request::new(&self.url, "", body).with_header("Idempotency-Key", key);
        for (name, value) in &self.headers {
            request.set_header(name, value);
        }
        if let Some(secret) = &self.secret {
            request.set_header("webhook-signature", format!("[made with {secret}]"));
        }
        request
    }

    fn sign_in<'a>(&'a self, secrets: &'a Secrets) -> Result<Client<'a>, PreSendError> {
        Client::new(self, secrets, &secrets.value_of(&self.url)?)
    }

    fn complete(
        &self,
        client: &Client<'_>,
        delivery: &Delivery,
        request: &mut Request,
    ) -> Result<(), PreSendError> {
        for (name, value) in &self.headers {
            request.set_header(name, client.secrets.value_of(value)?);
        }
        let Some(secret) = &self.secret else { return Ok(()) };
        // Receivers refuse an old timestamp, so each attempt has its own. The id stays the same.
        let id = delivery.key;
        let timestamp = Utc::now().timestamp();
        let signature =
            signer(client.secrets, secret)?.chain_update(format!("{id}.{timestamp}.{}", request.body));
        request.set_header("webhook-id", id);
        request.set_header("webhook-timestamp", timestamp);
        request.set_header(
            "webhook-signature",
            format!("v1,{}", BASE64_STANDARD.encode(signature.finalize().into_bytes())),
        );
        Ok(())
    }

    /// The status is the answer. A body that breaks off costs only the address in it.
    fn receipt(&self, reply: &Reply, _: &Delivery) -> Option<Outcome> {
        Some(done_at(&reply.json["url"]))
    }

    fn check(&self, client: &Client<'_>) -> Result<Scope, PreSendError> {
        self.secret.iter().try_for_each(|secret| signer(client.secrets, secret).map(drop))?;
        let checked = ["its address and secrets are well formed".to_owned()];
        Ok(scope(
            checked,
            &["that the receiver is up and accepts them, since any request might have an effect"],
        ))
    }

    fn where_to_look(&self, delivery: &Delivery) -> String {
        let title =
            delivery.title.as_deref().map(|title| format!("{} or ", quote(title))).unwrap_or_default();
        format!("look for {title}the key {} at {}", delivery.key, self.url)
    }
}

fn signer(secrets: &Secrets, secret: &Secret) -> Result<Hmac<Sha256>, Problem> {
    let text = secrets.read(secret)?;
    let key = BASE64_STANDARD.decode(text.strip_prefix("whsec_").unwrap_or(&text)).ok();
    key.and_then(|key| Hmac::new_from_slice(&key).ok()).ok_or_else(|| {
        let hint = "a Standard Webhooks secret is `whsec_` followed by base64";
        Problem::new(Code::Auth, format!("the secret in {secret} is not base64"), hint)
    })
}
