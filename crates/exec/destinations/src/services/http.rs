//! `http`: one request that the job spells out, and a probe that looks for its effect.

use handoff_home::Secrets;
use handoff_protocol::RecoveryStrategy;
use handoff_schemas::{
    job::{Http, Kind, Probe, Setting, template},
    journal::Outcome,
    placeholder::Placeholder,
    result::Scope,
    text::quote,
};
use serde_json::Value;

use crate::{
    Delivery, Search,
    api::{BodyEncoding, Client, PreSendError, Reply, Request, Service, done_at, present_at},
    scope, strategy_of,
};

impl Service for Http {
    fn strategy(&self) -> RecoveryStrategy {
        match self.probe {
            Some(_) => RecoveryStrategy::Searchable { lands: self.timing().lands },
            None => strategy_of(self.idempotent, self.timing()),
        }
    }

    fn request(&self, delivery: &Delivery) -> Request {
        let values = &|found: &Placeholder| delivery.value_in_request(found);
        let (body, encoding) = match (&self.json, &self.form) {
            (Some(json), _) => (template::json(json, values), BodyEncoding::Json),
            (_, Some(form)) => (template::form(form, values).into(), BodyEncoding::Form),
            (None, None) => (Value::Null, BodyEncoding::NoBody),
        };
        // A value that cannot be sent stops the send in `complete`.
        let mut request = match &self.url {
            Setting::Plain(url) => {
                let url = template::url(url, values).unwrap_or_else(|_| url.clone());
                let (origin, rest) = split_origin(&url);
                Request::new(origin, rest, body)
            }
            Setting::Secret(_) => Request::new(&self.url, "", body),
        };
        request.method = self.method.to_string().parse().expect("each of the job's methods is one of HTTP's");
        request.encoding = encoding;
        for (name, value) in &self.headers {
            let shown = value.to_string();
            request.set_header(name, template::header(&shown, values).unwrap_or(shown));
        }
        if let Some(name) = self.idempotency_header() {
            request.set_header(name, delivery.key);
        }
        request
    }

    fn sign_in<'a>(&'a self, secrets: &'a Secrets) -> Result<Client<'a>, PreSendError> {
        match &self.url {
            Setting::Plain(url) => Client::new(self, secrets, split_origin(url).0),
            Setting::Secret(secret) => Client::new(self, secrets, &secrets.read(secret)?),
        }
    }

    fn complete(
        &self,
        client: &Client<'_>,
        delivery: &Delivery,
        request: &mut Request,
    ) -> Result<(), PreSendError> {
        if let Setting::Plain(url) = &self.url {
            template::url(url, &|found| delivery.value_in_request(found)).map_err(unfit)?;
        }
        for (name, value) in &self.headers {
            request.set_header(name, header_value(client.secrets, value, delivery)?);
        }
        Ok(())
    }

    /// The status is the answer. A body that breaks off costs only the address in it.
    fn receipt(&self, reply: &Reply, _: &Delivery) -> Option<Outcome> {
        Some(done_at(address_in(self, &reply.json)))
    }

    fn search(&self, client: &Client<'_>, delivery: &Delivery) -> Result<Search, PreSendError> {
        let Some(probe) = &self.probe else { return Ok(Search::impossible()) };
        let url = template::url(&probe.url, &|found| delivery.value_in_request(found)).map_err(unfit)?;
        let (origin, rest) = split_origin(&url);
        let mut asker = Client::new(self, client.secrets, origin)?;
        for (name, value) in &self.headers {
            asker = asker.with_header(name, header_value(client.secrets, value, delivery)?);
        }
        Ok(finding(self, probe, &asker.ask(rest, None)?))
    }

    fn check(&self, client: &Client<'_>) -> Result<Scope, PreSendError> {
        self.headers.values().try_for_each(|value| client.secrets.value_of(value).map(drop))?;
        let checked = ["its address and secrets are well formed".to_owned()];
        Ok(scope(
            checked,
            &["that the receiver is up and accepts them, since any request might have an effect"],
        ))
    }

    fn where_to_look(&self, delivery: &Delivery) -> String {
        let request = self.request(delivery);
        let key = if self.sends_key() { format!(", with the key {},", delivery.key) } else { String::new() };
        format!("look whether {} {}{key} took effect", request.method, request.shown_url)
    }
}

/// Only what the job names as absence counts as that, since the request is then sent again.
fn finding(http: &Http, probe: &Probe, reply: &Reply) -> Search {
    if probe.absent.contains(&reply.status()) {
        return Search::Absent;
    }
    if !reply.is_success() {
        return Search::Unclear(format!("its probe failed: {}", reply.describe()));
    }
    let Some(pointer) = &probe.found else { return present_at(address_in(http, &reply.json)) };
    match reply.json.pointer(pointer).and_then(Value::as_array).map(|found| found.first()) {
        Some(Some(first)) => present_at(address_in(http, first)),
        Some(None) => Search::Absent,
        None => Search::Unclear(format!("its probe's answer has no list at {}", quote(pointer))),
    }
}

fn address_in<'v>(http: &Http, reply: &'v Value) -> &'v Value {
    http.result_url.as_ref().and_then(|pointer| reply.pointer(pointer)).unwrap_or(&Value::Null)
}

fn header_value(secrets: &Secrets, value: &Setting, delivery: &Delivery) -> Result<String, PreSendError> {
    match value {
        Setting::Plain(text) => {
            template::header(text, &|found| delivery.value_in_request(found)).map_err(unfit)
        }
        Setting::Secret(secret) => Ok(secrets.read(secret)?),
    }
}

fn unfit(cause: String) -> PreSendError {
    PreSendError::permanent(cause, "fix the step's `params`")
}

/// The scheme and the host, then the path and the query.
fn split_origin(url: &str) -> (&str, &str) {
    let host = url.find("://").map_or(0, |at| at + 3);
    url.split_at(url[host..].find(['/', '?']).map_or(url.len(), |at| host + at))
}
