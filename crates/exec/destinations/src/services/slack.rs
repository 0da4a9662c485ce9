//! `slack`: a message through an incoming webhook. Nothing can be read back through one.

use handoff_home::Secrets;
use handoff_schemas::{
    job::{Setting, Slack},
    journal::Outcome,
    result::Scope,
};
use serde_json::json;

use crate::{
    Delivery,
    api::{Client, PreSendError, Reply, Request, RetryReason, Service},
    scope,
};

impl Service for Slack {
    fn request(&self, delivery: &Delivery) -> Request {
        Request::new(
            Setting::Secret(self.url.clone()),
            "",
            json!({ "text": Self::escape(&delivery.text_under_title()) }),
        )
    }

    fn sign_in<'a>(&'a self, secrets: &'a Secrets) -> Result<Client<'a>, PreSendError> {
        Client::new(self, secrets, &secrets.read(&self.url)?)
    }

    fn retry_reason(&self, reply: &Reply) -> Option<RetryReason> {
        // The webhook was revoked, and a new one can take its place.
        let is_revoked = reply.status() == 404 && (reply.says("no_service") || reply.says("no_team"));
        if is_revoked { Some(RetryReason::Auth) } else { reply.usual_retry_reason() }
    }

    fn receipt(&self, reply: &Reply, _: &Delivery) -> Option<Outcome> {
        (reply.body.trim_ascii() == b"ok").then_some(Outcome::Done { url: None })
    }

    fn check(&self, _: &Client<'_>) -> Result<Scope, PreSendError> {
        Ok(scope(
            ["its address is well formed".into()],
            &["that Slack still knows the webhook, which only a post shows"],
        ))
    }

    fn where_to_look(&self, delivery: &Delivery) -> String {
        format!("look for {} in the Slack channel", delivery.opening())
    }
}
