//! `git`: one commit that adds one file, pushed without force.
//!
//! The file's name holds part of the effect's key, and a push is refused once the branch has moved. So two
//! attempts cannot both land.

mod clone;
mod failure;
mod scratch;

use clone::ScratchClone;
use handoff_ledger::DurableIntent;
use handoff_protocol::RecoveryStrategy;
use handoff_schemas::{
    Problem,
    job::{Git, Kind},
    journal::Outcome,
    result::Scope,
};

use crate::{
    Delivery, Dispatch, Driver, Envelope, PreSendError, PreparedSend, Search, SendPreview, Sender,
    connect_and_send,
    page::{Page, name_is_taken},
    scope,
};

const AUTHOR: (&str, &str) = ("Handoff", "handoff@localhost");

impl Driver for Git {
    fn prepare<'a>(&'a self, sender: Sender<'a>, delivery: Delivery) -> Box<dyn PreparedSend + 'a> {
        let page = Page::new(&delivery, self.front_matter, self.url.as_deref());
        let path = self.folders().chain([page.name.as_str()]).collect::<Vec<_>>().join("/");
        Box::new(NewCommit { sender, settings: self, delivery, page, path })
    }

    fn check(&self, sender: Sender<'_>) -> Result<Scope, Problem> {
        let clone = ScratchClone::make(sender, self)?;
        clone.commit(&commit_of(self, "check", "", "Check"))?;
        clone.try_push()?;
        let checked = format!("{} can be read, and would take a push to `{}`", self.remote, self.branch);
        Ok(scope([checked], &["the remote's hooks and rules for the branch"]))
    }
}

struct NewCommit<'a> {
    sender: Sender<'a>,
    settings: &'a Git,
    delivery: Delivery,
    page: Page,
    /// From the repository's root.
    path: String,
}

/// All that is written in a commit.
struct Commit<'a> {
    author: String,
    message: &'a str,
    path: &'a str,
    contents: &'a str,
}

fn commit_of<'a>(settings: &Git, path: &'a str, contents: &'a str, message: &'a str) -> Commit<'a> {
    let (name, address) = match &settings.author {
        Some(author) => (author.name.as_deref().unwrap_or(AUTHOR.0), author.address.as_str()),
        None => AUTHOR,
    };
    Commit { author: format!("{name} <{address}>"), message, path, contents }
}

impl NewCommit<'_> {
    /// It holds none of the model's own words, since "Fixes #12" or "[skip ci]" there would be obeyed.
    fn message(&self) -> String {
        format!(
            "Add {}\n\nHandoff-Job: {}\nHandoff-Key: {}\n",
            self.page.name, self.delivery.job, self.delivery.key
        )
    }

    fn look(&self) -> Result<(ScratchClone<'_>, Search), Problem> {
        let clone = ScratchClone::make(self.sender, self.settings)?;
        let found = match clone.holds(&self.path, &self.page.contents)? {
            None => Search::Absent,
            Some(true) => Search::Present { url: self.page.url.clone() },
            Some(false) => Search::Unclear(format!("{} exists, with other contents", self.path)),
        };
        Ok((clone, found))
    }
}

impl SendPreview for NewCommit<'_> {
    fn strategy(&self) -> RecoveryStrategy {
        RecoveryStrategy::Searchable { lands: self.settings.timing().lands }
    }

    fn envelope(&self) -> Envelope {
        let Git { branch, remote, .. } = self.settings;
        let message = self.message();
        let commit = commit_of(self.settings, &self.path, &self.page.contents, &message);
        let lines = message.lines().filter(|line| !line.is_empty()).map(str::to_owned);
        Envelope {
            action: format!("push {} to `{branch}` of {remote}", self.path),
            fields: [format!("Author: {}", commit.author)].into_iter().chain(lines).collect(),
            payload: commit.contents.into(),
        }
    }

    fn where_to_look(&self) -> String {
        format!("look for {} on `{}` of {}", self.path, self.settings.branch, self.settings.remote)
    }
}

impl PreparedSend for NewCommit<'_> {
    fn send(&self, intent: DurableIntent<'_>) -> Outcome {
        connect_and_send(self, intent)
    }

    fn connect(&self) -> Result<Dispatch<'_>, PreSendError> {
        let clone = match self.look()? {
            (_, Search::Present { url }) => return Ok(Box::new(|_intent| Outcome::Done { url })),
            (_, Search::Unclear(cause)) => return Ok(Box::new(|_intent| name_is_taken(cause))),
            (clone, _) => clone,
        };
        clone.commit(&commit_of(self.settings, &self.path, &self.page.contents, &self.message()))?;
        Ok(Box::new(move |_intent| clone.push(&self.delivery.trace, self.page.url.clone())))
    }

    fn search(&self) -> Search {
        self.look().map_or_else(|problem| Search::Unreachable(problem.message), |(_, found)| found)
    }
}
