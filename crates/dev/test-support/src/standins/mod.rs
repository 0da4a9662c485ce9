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

/// What the step hands over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sends {
    #[default]
    Article,
    /// It adds a line to [`EDITED_FILE`].
    Edit,
    /// No artifact. Its effect holds this word.
    Word(&'static str),
}

/// A path, and what the file holds.
pub const EDITED_FILE: (&str, &str) = ("notes.md", "# Notes\n");

pub struct Receiver {
    /// Where its gate listens.
    pub url: String,
    /// A destination's keys, as TOML. They name the secret as `{ file = "token" }`.
    pub settings: String,
    /// What that file must hold.
    pub token: String,
    /// Further keys for the step that sends to it, as TOML.
    pub step: String,
    pub sends: Sends,
    /// The steps that must be done before that one, with their destinations, as TOML.
    pub earlier: String,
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
        let (settings, token, step, sends, earlier) = Default::default();
        let (effects, filler) = (Box::new(Vec::new), Box::new(|| ()));
        Self {
            url,
            settings,
            token,
            step,
            sends,
            earlier,
            mark,
            gate,
            effects,
            filler,
            _running: Box::new(running),
        }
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

    /// Makes its step the answer to an earlier post of the same text. `is_reply` tells the two apart.
    pub fn in_a_thread(self, is_reply: fn(&Value) -> bool) -> Self {
        let (all, earlier) = (
            self.effects,
            "[[steps]]\nid = 'first_MARK'\nto = 'there'\nsend = 'text'\n".replace("MARK", &self.mark),
        );
        let effects = Box::new(move || all().into_iter().filter(is_reply).collect());
        Self { effects, earlier, step: format!("reply_to = 'first_{}'", self.mark), ..self }
    }

    /// `remote` has the keys of a `git` destination, for a pull request's branch.
    fn for_step(self, step: RepositoryStep, remote: &str) -> Self {
        let push = format!(
            "[destinations.code]\nkind = 'git'\nnew_branch = 'notes/{{date}}'\n{remote}\n[[steps]]\nid = 'push'\nto = 'code'\nsend = 'text'\n"
        );
        let (keys, sends, earlier) = match step {
            RepositoryStep::Issue => ("", Sends::Article, ""),
            RepositoryStep::Comment => ("params.issue.const = 1", Sends::Article, ""),
            RepositoryStep::Label => {
                ("params.issue.const = 1\nparams.label.const = 'bug'", Sends::Word("bug"), "")
            }
            RepositoryStep::Close => {
                ("params.issue.const = 1\nparams.state.const = 'closed'", Sends::Word("close"), "")
            }
            RepositoryStep::Release => ("params.tag.const = 'v1.0'", Sends::Article, ""),
            RepositoryStep::PullRequest => ("pull_request = 'push'", Sends::Article, &*push),
        };
        Self { step: keys.into(), sends, earlier: earlier.into(), ..self }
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
    Close,
    Release,
    PullRequest,
}
