//! The code that makes effects happen. Only the executor links it.
//!
//! A destination puts a [`Delivery`] in a fixed envelope, with no choice in it, and reads its own
//! service's answers. To add one that speaks HTTP, implement `api::Service` in a new file under
//! `services/`; for any other, implement `Driver`. Then add a line to `driver`.

mod api;
mod command;
mod directory;
mod email;
mod error;
mod git;
mod html;
mod markers;
mod page;
mod program;
mod services;

use base64::{Engine, prelude::BASE64_STANDARD};
pub use directory::check_writable;
pub use error::PreSendError;
use handoff_home::{Home, Secrets};
use handoff_ledger::DurableIntent;
use handoff_protocol::RecoveryStrategy;
pub use handoff_protocol::{Delivery, Envelope, SendPreview};
use handoff_schemas::{
    Problem,
    job::{Destination, Idempotent, Job, Secret, Timing},
    journal::Outcome,
    result::Scope,
};

const URL_BYTES_MAX: usize = 2048;

/// What a search for an effect found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Search {
    Present {
        url: Option<String>,
    },
    Absent,
    /// The search itself failed, and may work later.
    Unreachable(String),
    /// It worked, and only a person can tell what it found.
    Unclear(String),
}

impl Search {
    fn impossible() -> Self {
        Self::Unclear("this destination cannot be searched".into())
    }
}

/// The part of a send that has the effect, and so needs an intent.
pub type Dispatch<'a> = Box<dyn FnOnce(DurableIntent<'_>) -> Outcome + 'a>;

/// A delivery in its envelope, ready for one destination.
pub trait PreparedSend: SendPreview {
    /// Not a `Result`, so that a stray `?` cannot turn a time-out into a definite failure.
    fn send(&self, intent: DurableIntent<'_>) -> Outcome;

    /// [`PreparedSend::send`] in two parts. This one publishes nothing: it signs in, clones or looks things up.
    /// It needs no intent, so however long it takes it spends no lease, and a kill leaves no doubt.
    fn connect(&self) -> Result<Dispatch<'_>, PreSendError> {
        Ok(Box::new(|intent| self.send(intent)))
    }

    /// Called only on a searchable destination.
    fn search(&self) -> Search {
        Search::impossible()
    }
}

/// [`PreparedSend::send`] for a prepared send that has its own [`PreparedSend::connect`].
fn connect_and_send(prepared: &dyn PreparedSend, intent: DurableIntent<'_>) -> Outcome {
    prepared.connect().map_or_else(Outcome::from, |dispatch| dispatch(intent))
}

/// The home and the job that a destination acts for.
#[derive(Clone, Copy)]
struct Sender<'a> {
    home: &'a Home,
    /// A notification about a job that cannot be read has none.
    job: Option<&'a Job>,
}

/// What the executor can do with one kind of destination. Its settings implement this.
trait Driver {
    fn prepare<'a>(&'a self, sender: Sender<'a>, delivery: Delivery) -> Box<dyn PreparedSend + 'a>;

    fn check(&self, sender: Sender<'_>) -> Result<Scope, Problem>;
}

fn driver(to: &Destination) -> &dyn Driver {
    match to {
        Destination::Directory(settings) => settings,
        Destination::Webhook(settings) => settings,
        Destination::Command(settings) => settings,
        Destination::Forem(settings) => settings,
        Destination::Mastodon(settings) => settings,
        Destination::Bluesky(settings) => settings,
        Destination::Wordpress(settings) => settings,
        Destination::Github(settings) => settings,
        Destination::Git(settings) => settings,
        Destination::Email(settings) => settings,
        Destination::Slack(settings) => settings,
        Destination::Discord(settings) => settings,
        Destination::Telegram(settings) => settings,
        Destination::Ntfy(settings) => settings,
        Destination::Http(settings) => settings,
    }
}

/// Reads no secret and has no effect. A notification about a job that cannot be read has no `job`.
pub fn prepare<'a>(
    home: &'a Home,
    job: impl Into<Option<&'a Job>>,
    to: &'a Destination,
    delivery: Delivery,
) -> Box<dyn PreparedSend + 'a> {
    driver(to).prepare(Sender { home, job: job.into() }, delivery)
}

/// Tries a destination without publishing, and says what that could not show.
pub fn check(home: &Home, job: &Job, to: &Destination) -> Result<Scope, Problem> {
    driver(to).check(Sender { home, job: Some(job) })
}

/// The recovery strategy of a receiver that the operator wrote, by what the job says of it.
fn strategy_of(idempotent: Idempotent, Timing { timeout, lands }: Timing) -> RecoveryStrategy {
    idempotent
        .remembers(timeout)
        .map_or(RecoveryStrategy::Blind, |remembers| RecoveryStrategy::Keyed { remembers, lands })
}

/// An Authorization header. It gives the password away, so it is hidden wherever a server echoes it.
fn basic_login(secrets: &Secrets, account: &str, password: &Secret) -> Result<String, Problem> {
    let login = format!("Basic {}", BASE64_STANDARD.encode(format!("{account}:{}", secrets.read(password)?)));
    secrets.remember(&login);
    Ok(login)
}

fn scope(checked: impl IntoIterator<Item = String>, not_checked: &[&str]) -> Scope {
    Scope {
        checked: checked.into_iter().collect(),
        not_checked: not_checked.iter().map(|&item| item.to_owned()).collect(),
    }
}

/// Whether an address is fit to be stored, printed and passed to later steps.
pub fn is_web_address(url: &str) -> bool {
    let is_plain = !url.contains(|c: char| c.is_whitespace() || handoff_schemas::check::is_hidden(c));
    url.len() <= URL_BYTES_MAX && is_plain && handoff_sys::http::parse_url(url).is_ok()
}

/// An address that came back, unless it is none or gives a secret away.
fn fit_to_keep(url: Option<String>, home: &Home) -> Option<String> {
    url.filter(|url| is_web_address(url) && !home.secrets.appear_in(url))
}
