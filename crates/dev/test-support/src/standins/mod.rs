//! Somewhere for each kind of destination to send to, which counts the effects that arrive.
//!
//! Those in [`written`] run inside the test, and were written from each service's docs or source. Those in
//! [`real`] are the service itself, started by `.ci/parts/dest-servers`. Both stand behind a [`Gate`].

mod gate;
mod http;
pub mod real;
mod smtp;
pub mod written;

use std::{any::Any, sync::Arc};

use crate::Server;
pub use gate::{Fault, Gate};
use serde_json::Value;

/// The account that every token belongs to.
pub const ACCOUNT: &str = "bot";

pub struct Receiver {
    /// Where its gate listens.
    pub url: String,
    /// A destination's keys, as TOML. They name the secret as `{ file = "token" }`.
    pub settings: String,
    /// What that file must hold.
    pub token: String,
    /// Further keys for the step that sends to it, as TOML.
    pub step: String,
    /// A word of its own. A server that tests share counts only the effects that hold it.
    pub mark: String,
    pub gate: Arc<Gate>,
    effects: Box<dyn Fn() -> Vec<Value>>,
    filler: Box<dyn Fn()>,
    _running: Box<dyn Any>,
}

impl Receiver {
    fn new(url: String, gate: Arc<Gate>, running: impl Any) -> Self {
        // The prefix lets a snapshot tell it from a word.
        let mark = "zz".chars().chain(std::iter::repeat_with(fastrand::lowercase).take(10)).collect();
        let (settings, token, step) = Default::default();
        let (effects, filler) = (Box::new(Vec::new), Box::new(|| ()));
        Self { url, settings, token, step, mark, gate, effects, filler, _running: Box::new(running) }
    }

    fn at(server: Server, gate: Arc<Gate>) -> Self {
        Self::new(server.url.clone(), gate, server)
    }

    /// `URL` in `settings` stands for the gate's address, as it does in `token`.
    fn reached_by(self, settings: &str, token: &str) -> Self {
        Self { settings: settings.replace("URL", &self.url), token: token.replace("URL", &self.url), ..self }
    }

    /// The usual keys of a service with accounts.
    fn signed_in(self, kind: &str, token: &str) -> Self {
        self.reached_by(
            &format!("kind = '{kind}'\nurl = 'URL'\naccount = '{ACCOUNT}'\ntoken.file = 'token'\n"),
            token,
        )
    }

    fn with_effect_reader(self, effects: impl Fn() -> Vec<Value> + 'static) -> Self {
        Self { effects: Box::new(effects), ..self }
    }

    fn with_filler(self, filler: impl Fn() + 'static) -> Self {
        Self { filler: Box::new(filler), ..self }
    }

    /// What has been published, as the service itself holds it.
    pub fn effects(&self) -> Vec<Value> {
        (self.effects)()
    }

    /// Adds more than a page of other things, which are not counted as effects.
    pub fn add_filler(&self) {
        (self.filler)();
    }
}

/// What a step does to a repository on GitHub or Gitea, which has issue 1 and the label `bug`.
#[derive(Clone, Copy, Debug)]
pub enum RepositoryStep {
    Issue,
    Comment,
    Label,
    Release,
}

impl RepositoryStep {
    fn keys(self) -> String {
        match self {
            Self::Issue => "",
            Self::Comment => "params.issue.const = 1",
            Self::Label => "params.issue.const = 1\nparams.label.const = 'bug'",
            Self::Release => "params.tag.const = 'v1.0'",
        }
        .into()
    }
}
