//! The code that makes effects happen. Only the executor links it.
//!
//! A destination puts a [`Delivery`] in a fixed envelope, with no choice in it, and reads its own
//! service's answers. To add one, implement [`Parcel`] in a new file and add a line to [`wrap`].

mod command;
mod directory;
mod front_matter;
mod webhook;

use std::{collections::BTreeMap, path::PathBuf};

use handoff_home::Home;
use handoff_ledger::DurableIntent;
use handoff_protocol::Class;
use handoff_schemas::{
    Digest, Name, RunId,
    job::{Destination, Job},
    journal::Outcome,
};
use serde::Serialize;
use serde_json::{Value, json};

const URL_BYTES_MAX: usize = 2048;

/// What one step sends.
#[derive(Clone, Debug)]
pub struct Delivery {
    pub job: Name,
    pub run: RunId,
    /// The step's instance: `post`, or `label[412]`.
    pub step: String,
    pub key: Digest,
    pub params: BTreeMap<Name, Value>,
    pub title: Option<String>,
    pub tags: Vec<String>,
    pub body: Option<String>,
    /// The addresses that earlier steps gave back.
    pub urls: BTreeMap<Name, String>,
    /// A file that the destination may keep while the step is being sent.
    pub trace: PathBuf,
}

impl Delivery {
    /// A notice to an operator: a title and a plain text. `key` tells one notice from another.
    pub fn notice(
        job: Name,
        run: RunId,
        step: String,
        key: Digest,
        title: String,
        body: String,
        trace: PathBuf,
    ) -> Self {
        let (params, tags, urls) = Default::default();
        Self { job, run, step, key, params, title: Some(title), tags, body: Some(body), urls, trace }
    }

    /// What a step's commands are told.
    pub fn variables(&self) -> [(&'static str, String); 6] {
        let Self { run, step, key, params, title, tags, .. } = self;
        [
            ("HANDOFF_RUN", run.to_string()),
            ("HANDOFF_STEP", step.clone()),
            ("HANDOFF_KEY", key.to_string()),
            ("HANDOFF_TITLE", title.clone().unwrap_or_default()),
            ("HANDOFF_TAGS", json!(tags).to_string()),
            ("HANDOFF_PARAMS", json!(params).to_string()),
        ]
    }
}

/// Exactly what will leave, without secrets. `--dry-run` shows it.
#[derive(Clone, Debug, Serialize)]
pub struct Envelope {
    /// Such as `POST https://example.org/hook`.
    pub action: String,
    /// Headers or variables.
    pub fields: Vec<String>,
    pub payload: String,
}

/// What a search for an effect found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Search {
    Present { url: Option<String> },
    Absent,
    Unreachable(String),
    Unclear(String),
}

/// A delivery in its envelope, ready for one destination.
pub trait Parcel {
    fn class(&self) -> Class;

    fn envelope(&self) -> Envelope;

    /// Not a `Result`, so that a stray `?` cannot turn a time-out into a definite failure.
    fn send(&self, intent: DurableIntent<'_>) -> Outcome;

    /// Called only on a searchable destination.
    fn search(&self) -> Search {
        Search::Unclear("this destination cannot be searched".into())
    }

    /// Where a person can see whether the effect happened.
    fn where_to_look(&self) -> String;
}

/// Reads no secret and has no effect. A notice about a job that cannot be read has no `job`.
pub fn wrap<'a>(
    home: &'a Home,
    job: impl Into<Option<&'a Job>>,
    to: &'a Destination,
    delivery: Delivery,
) -> Box<dyn Parcel + 'a> {
    match to {
        Destination::Directory(settings) => Box::new(directory::NewFile::new(home, settings, &delivery)),
        Destination::Webhook(settings) => Box::new(webhook::Post { home, settings, delivery }),
        Destination::Command(settings) => {
            Box::new(command::Invocation { home, job: job.into(), settings, delivery })
        }
    }
}

/// Whether an address is fit to be stored, printed and passed to later steps.
pub fn is_web_address(url: &str) -> bool {
    let is_plain = !url.contains(|c: char| c.is_whitespace() || handoff_schemas::check::is_hidden(c));
    url.len() <= URL_BYTES_MAX && is_plain && handoff_http::parse_url(url).is_ok()
}

/// The `url` of a JSON reply, unless it is no address or gives a secret away.
fn url_in(reply: &[u8], home: &Home) -> Option<String> {
    let url = handoff_schemas::json::parse(reply).ok()?.get("url")?.as_str()?.to_owned();
    (is_web_address(&url) && !home.secrets.appear_in(&url)).then_some(url)
}
