//! `git`: one commit that adds a file or applies an edit, pushed without force.
//!
//! A new file's name holds part of the effect's key, and every commit's message holds all of it. A push is refused
//! once its branch has moved, so two attempts cannot both land.

mod clone;
mod edit;
mod failure;
mod scratch;

use clone::{Commit, ScratchClone, Version};
use handoff_ledger::DurableIntent;
use handoff_protocol::RecoveryStrategy;
use handoff_schemas::{
    Problem, Slot,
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
        let page =
            (!delivery.is_patch()).then(|| Page::new(&delivery, self.front_matter, self.url.as_deref()));
        // A notification has no plan to seal a name in.
        let sealed = delivery.branch.as_ref().map(|branch| branch.name.clone());
        let target = sealed.unwrap_or_else(|| target_for(self, delivery.run.slot));
        Box::new(NewCommit { sender, settings: self, delivery, page, target })
    }

    fn check(&self, sender: Sender<'_>) -> Result<Scope, Problem> {
        let target = target_for(self, Slot::at(sender.home.now()));
        let clone = ScratchClone::make(sender, self, &target)?;
        clone.commit(&Commit {
            author: author(self),
            message: "Check".into(),
            files: vec![Version::new("check".into(), "")],
        })?;
        clone.try_push()?;
        let checked = format!("{} can be read, and would take a push to `{target}`", self.remote);
        Ok(scope([checked], &["the remote's hooks and rules for the branch"]))
    }
}

fn target_for(settings: &Git, slot: Slot) -> String {
    settings.new_branch_for(slot, slot.time().date_naive()).unwrap_or_else(|| settings.branch.clone())
}

fn author(settings: &Git) -> String {
    let (name, address) = match &settings.author {
        Some(author) => (author.name.as_deref().unwrap_or(AUTHOR.0), author.address.as_str()),
        None => AUTHOR,
    };
    format!("{name} <{address}>")
}

/// From the repository's root.
fn full_path(settings: &Git, path: &str) -> String {
    settings.folders().chain([path]).collect::<Vec<_>>().join("/")
}

struct NewCommit<'a> {
    sender: Sender<'a>,
    settings: &'a Git,
    delivery: Delivery,
    /// `None` for an edit.
    page: Option<Page>,
    /// The branch that it is pushed to.
    target: String,
}

impl NewCommit<'_> {
    fn paths(&self) -> String {
        let names = self.page.as_ref().map_or_else(|| edit::paths(&self.delivery), |page| vec![&page.name]);
        names.iter().map(|name| full_path(self.settings, name)).collect::<Vec<_>>().join(", ")
    }

    fn url(&self) -> Option<String> {
        self.page.as_ref()?.url.clone()
    }

    /// It holds none of the model's own words, since "Fixes #12" or "[skip ci]" there would be obeyed.
    fn message(&self) -> String {
        let subject = self
            .page
            .as_ref()
            .map_or_else(|| format!("Edit {}", self.paths()), |page| format!("Add {}", page.name));
        format!("{subject}\n\n{}{}\n", self.origin_lines(), self.key_line())
    }

    /// On a new branch they name the slot too, so that its later steps know the branch for their own.
    fn origin_lines(&self) -> String {
        let slot =
            self.settings.new_branch.as_ref().map(|_| format!("Handoff-Slot: {}\n", self.delivery.run.slot));
        format!("Handoff-Job: {}\n{}", self.delivery.job, slot.unwrap_or_default())
    }

    fn key_line(&self) -> String {
        format!("Handoff-Key: {}", self.delivery.key)
    }

    fn clone_remote(&self) -> Result<ScratchClone<'_>, Problem> {
        ScratchClone::make(self.sender, self.settings, &self.target)
    }

    /// Why nothing may be pushed to the new branch, if that is someone else's.
    fn branch_is_taken(&self, clone: &ScratchClone<'_>) -> Result<Option<String>, Problem> {
        let is_taken = clone.is_of_new_branch() && !clone.last_message()?.contains(&self.origin_lines());
        Ok(is_taken
            .then(|| format!("the branch `{}` exists, and its last commit is not this run's", self.target)))
    }

    fn look(&self, clone: &ScratchClone<'_>) -> Result<Search, Problem> {
        let Some(page) = &self.page else {
            let is_there = clone.has_commit_with(&self.key_line())?;
            return Ok(if is_there { Search::Present { url: None } } else { Search::Absent });
        };
        Ok(match clone.holds(&self.paths(), &page.contents)? {
            None => Search::Absent,
            Some(true) => Search::Present { url: self.url() },
            Some(false) => Search::Unclear(format!("{} exists, with other contents", self.paths())),
        })
    }

    /// The files to commit, or else what has become of the effect without a push.
    fn files(&self, clone: &ScratchClone<'_>) -> Result<Result<Vec<Version>, Outcome>, PreSendError> {
        let hint = "merge or delete that branch, or put {slot} in `new_branch`";
        let files = match (self.branch_is_taken(clone)?, &self.page) {
            (Some(cause), _) => Err(PreSendError::permanent(cause, hint)),
            (None, Some(page)) => Ok(vec![Version::new(self.paths(), &page.contents)]),
            (None, None) => edit::apply(self.settings, &self.delivery, clone),
        };
        // An edit that still applies has not landed, so the branch's history need not be fetched.
        if self.page.is_none() && !matches!(files, Err(PreSendError::Permanent(_))) {
            return files.map(Ok);
        }
        match self.look(clone)? {
            Search::Present { url } => Ok(Err(Outcome::Done { url })),
            Search::Unclear(cause) => Ok(Err(name_is_taken(cause))),
            Search::Absent | Search::Unreachable(_) => files.map(Ok),
        }
    }
}

impl SendPreview for NewCommit<'_> {
    fn strategy(&self) -> RecoveryStrategy {
        RecoveryStrategy::Searchable { lands: self.settings.timing().lands }
    }

    fn envelope(&self) -> Envelope {
        let Git { branch, remote, new_branch, .. } = self.settings;
        let start =
            new_branch.as_ref().map(|_| format!(", a new branch from `{branch}`")).unwrap_or_default();
        let what = if self.page.is_some() { "" } else { "an edit of " };
        let message = self.message();
        let lines = message.lines().filter(|line| !line.is_empty()).map(str::to_owned);
        Envelope {
            action: format!("push {what}{} to `{}` of {remote}{start}", self.paths(), self.target),
            fields: [format!("Author: {}", author(self.settings))].into_iter().chain(lines).collect(),
            payload: self.page.as_ref().map_or(self.delivery.text(), |page| &page.contents).into(),
        }
    }

    fn where_to_look(&self) -> String {
        let what =
            if self.page.is_some() { self.paths() } else { format!("a commit with `{}`", self.key_line()) };
        format!("look for {what} on `{}` of {}", self.target, self.settings.remote)
    }
}

impl PreparedSend for NewCommit<'_> {
    fn send(&self, intent: DurableIntent<'_>) -> Outcome {
        connect_and_send(self, intent)
    }

    fn connect(&self) -> Result<Dispatch<'_>, PreSendError> {
        let clone = self.clone_remote()?;
        let files = match self.files(&clone)? {
            Ok(files) => files,
            Err(outcome) => return Ok(Box::new(|_intent| outcome)),
        };
        clone.commit(&Commit { author: author(self.settings), message: self.message(), files })?;
        Ok(Box::new(move |_intent| clone.push(&self.delivery.trace, self.url())))
    }

    fn search(&self) -> Search {
        let search = || {
            let clone = self.clone_remote()?;
            Ok(match self.look(&clone)? {
                // Someone may have rewritten the branch since.
                Search::Absent => self.branch_is_taken(&clone)?.map_or(Search::Absent, Search::Unclear),
                found => found,
            })
        };
        search().unwrap_or_else(|problem: Problem| Search::Unreachable(problem.message))
    }
}
