//! `kind = "github"`.

pub(super) mod orders;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Identity, Kind, Length, Limits, LintError, Takes, Timing, Title, is_ref_name};
use crate::{
    Name,
    job::{Period, Secret, Step},
    placeholder::param_text,
    text::{quote, suggest},
};

/// Opens and closes issues, comments, labels, and makes releases and pull requests, on GitHub or Gitea. The step says which.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Github {
    /// The API's address. Gitea's ends in /api/v1.
    #[serde(default = "api_github_com")]
    pub url: String,
    /// As owner/name.
    pub repository: String,
    pub token: Secret,
    /// The user name that the token must belong to. An app's ends in [bot].
    pub account: String,
    /// Put on each new issue.
    #[serde(default)]
    pub labels: Vec<String>,
    /// Leaves a release unpublished, and a pull request a draft.
    #[serde(default)]
    pub draft: bool,
    /// How long a request may still take effect once its sender has stopped. By default, the timeout.
    lands_within: Option<Period>,
    /// By default 30s.
    timeout: Option<Period>,
}

fn api_github_com() -> String {
    "https://api.github.com".into()
}

/// What one effect does to a repository.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RepositoryAction {
    Issue,
    Comment { issue: u64 },
    Label { issue: u64, labels: Vec<String> },
    Release { tag: String, commit: Option<String> },
    Close { issue: u64 },
    PullRequest { head: String, base: String },
}

const PARAMS: [&str; 7] = ["issue", "label", "state", "tag", "commit", "title", "body"];

impl RepositoryAction {
    /// Reads an effect's parameters. The error names one that cannot be sent.
    pub fn read(params: &BTreeMap<Name, Value>) -> Result<Self, String> {
        let refuse = |name: &str, value: &Value, what: &str| {
            format!("`{name}` cannot be {}: it is not {what}", quote(&param_text(value)))
        };
        let reference = |name: &str| {
            let read = |value| Some(param_text(value)).filter(|text| is_ref_name(text));
            params
                .get(name)
                .map(|value| read(value).ok_or_else(|| refuse(name, value, "a name in git")))
                .transpose()
        };
        if let Some(tag) = reference("tag")? {
            return Ok(Self::Release { tag, commit: reference("commit")? });
        }
        let Some(issue) = params.get("issue") else { return Ok(Self::Issue) };
        let number = param_text(issue).parse().ok().filter(|number| *number > 0);
        let issue = number.ok_or_else(|| refuse("issue", issue, "an issue's number"))?;
        if let Some(state) = params.get("state") {
            return if state == "closed" {
                Ok(Self::Close { issue })
            } else {
                Err(refuse("state", state, "`closed`"))
            };
        }
        let Some(label) = params.get("label") else { return Ok(Self::Comment { issue }) };
        // Gitea would take a number for a label's id.
        let is_name =
            |name: &&str| (1..=50).contains(&name.trim().chars().count()) && !name.contains(char::is_control);
        let names = label.as_array().map_or(std::slice::from_ref(label), Vec::as_slice).iter();
        let labels: Option<Vec<_>> =
            names.map(|name| name.as_str().filter(is_name).map(str::to_owned)).collect();
        let labels = labels.filter(|labels| !labels.is_empty());
        Ok(Self::Label {
            issue,
            labels: labels.ok_or_else(|| refuse("label", label, "a label's name, or a list of them"))?,
        })
    }
}

impl Kind for Github {
    fn identity(&self) -> Identity {
        let identity = Identity::at(&self.url).signed_in_as(&self.account).to([&self.repository]);
        if self.draft { identity.seen_by("draft") } else { identity }
    }

    fn secrets(&self) -> Vec<&Secret> {
        vec![&self.token]
    }

    fn web_addresses(&self) -> Vec<(&'static str, &str)> {
        vec![("url", &self.url)]
    }

    fn lint(&self) -> Option<LintError> {
        let is_part = |part: &str| {
            !part.trim_matches('.').is_empty()
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let is_named =
            self.repository.split_once('/').is_some_and(|(owner, name)| is_part(owner) && is_part(name));
        if is_named {
            return None;
        }
        Some(LintError::new("repository", "expected an owner and a name", r#"write it as "owner/name""#))
    }

    fn lint_step(&self, step: &Step, sends_article: bool) -> Option<LintError> {
        let has = |name: &str| step.params.contains_key(name);
        let (action, takes, needs_title, needs_text): (_, &[&str], _, _) =
            match (has("tag"), has("issue"), has("label")) {
                (true, _, _) => ("makes a release", &["tag", "commit", "title", "body"], false, false),
                (_, true, _) if has("state") => ("closes an issue", &["issue", "state"], false, false),
                (_, true, true) => ("labels an issue", &["issue", "label"], false, false),
                (_, true, _) => ("comments", &["issue", "body"], false, true),
                _ => ("opens an issue or a pull request", &["title", "body"], true, false),
            };
        let refuse = |cause: String, hint: &str| {
            Some(LintError::new("", format!("step `{}` {action}, {cause}", step.id), hint))
        };
        if let Some(stray) = step.params.keys().find(|name| !takes.contains(&&***name)) {
            let hint = if PARAMS.contains(&&**stray) {
                "give it a step of its own".into()
            } else {
                suggest(stray, PARAMS)
            };
            return refuse(format!("which takes no parameter `{stray}`"), &hint);
        }
        if step.params.get("state").is_some_and(|state| state.fixed().is_none_or(|state| state != "closed")) {
            return refuse(
                "so its `state` can only be `closed`".into(),
                r#"write params.state = { const = "closed" }"#,
            );
        }
        if step.send.is_some() && (has("body") || has("label") || has("state"))
            || sends_article && has("title")
        {
            return refuse(
                "and its parameters leave no place for the artifact".into(),
                "remove `send`, or the parameter",
            );
        }
        if needs_title && !sends_article && !has("title") {
            return refuse("which needs a title".into(), "send an article, or add params.title");
        }
        if needs_text && step.send.is_none() && !has("body") {
            return refuse("which needs a text".into(), "send an artifact, or add params.body");
        }
        None
    }

    fn params_fault(&self, params: &BTreeMap<Name, Value>) -> Option<String> {
        RepositoryAction::read(params).err()
    }

    fn order_in(&self, step: &Step, text: &str) -> Option<String> {
        let has = |name: &str| step.params.contains_key(name);
        if !has("tag")
            && let Some(order) = orders::to_a_bot(text)
        {
            return Some(order);
        }
        if has("issue") { orders::about_another_issue(text) } else { None }
    }

    fn takes_params(&self) -> bool {
        true
    }

    fn takes_param(&self, name: &str) -> bool {
        PARAMS.contains(&name)
    }

    fn limits(&self) -> Limits {
        Limits {
            takes: Takes::TextOrParams,
            title: Title::Apart { characters_max: 255 },
            // Of 65536, less room for a comment's heading and the marker.
            lengths: vec![Length::characters(65_000)],
            ..Limits::NONE
        }
    }

    fn timing(&self) -> Timing {
        Timing::of_request(self.timeout, self.lands_within)
    }
}
