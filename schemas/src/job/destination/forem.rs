//! `kind = "forem"`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use serde_json::Value;

use super::{Identity, Kind, Length, Limits, LintError, TagRules, Takes, Timing, Title, http, template};
use crate::{
    Name,
    job::{Period, Secret, Step},
    placeholder::{Placeholder, find_in_request},
    text::quote,
};

/// Publishes an article on dev.to, or another Forem site.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Forem {
    #[serde(default = "dev_to")]
    pub url: String,
    /// An API key.
    pub token: Secret,
    /// The user name that the key must belong to.
    pub account: String,
    #[serde(default)]
    pub ai_disclosure_level: Disclosure,
    /// Leaves the article unpublished.
    #[serde(default)]
    pub draft: bool,
    pub series: Option<String>,
    /// Where the article first appeared. It may be {steps.ID.url}, or hold a {PARAM}.
    canonical_url: Option<String>,
    /// One line for previews and search engines. It may hold a {PARAM}.
    description: Option<String>,
    /// The address of its cover image. It may hold a {PARAM}.
    cover_url: Option<String>,
    /// How long a request may still take effect once its sender has stopped. By default, the timeout.
    lands_within: Option<Period>,
    /// By default 30s.
    timeout: Option<Period>,
}

fn dev_to() -> String {
    "https://dev.to".into()
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Disclosure {
    NoAi,
    SomeAi,
    #[default]
    FullyAutonomous,
    NotDisclosed,
}

impl Forem {
    /// The article's optional fields, by the names that Forem's API has for them.
    pub fn details(&self, values: template::Values<'_>) -> Result<Vec<(&'static str, String)>, String> {
        let mut details = Vec::new();
        for (field, template) in [("canonical_url", &self.canonical_url), ("main_image", &self.cover_url)] {
            details
                .extend(template.as_ref().map(|it| address(it, values)).transpose()?.map(|url| (field, url)));
        }
        details.extend(self.description.as_ref().map(|it| ("description", template::text(it, values))));
        Ok(details)
    }

    fn addresses(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let keys = [("canonical_url", &self.canonical_url), ("cover_url", &self.cover_url)];
        keys.into_iter().filter_map(|(key, template)| Some((key, template.as_ref()?)))
    }

    fn templates(&self) -> impl Iterator<Item = (&'static str, &String)> {
        self.addresses().chain(self.description.iter().map(|template| ("description", template)))
    }
}

fn only_placeholder(template: &str) -> Option<Placeholder> {
    find_in_request(template)
        .next()
        .filter(|(range, _)| range.len() == template.len())
        .map(|(_, found)| found)
}

fn address(template: &str, values: template::Values<'_>) -> Result<String, String> {
    let Some(found) = only_placeholder(template) else { return template::url(template, values) };
    let url = template::text(template, values);
    let is_web = url::Url::parse(&url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
    if values(&found).is_none() || (is_web && !url.contains(char::is_whitespace)) {
        return Ok(url);
    }
    Err(format!("{template} cannot be {}: it is not an http or https address", quote(&url)))
}

fn value_in(params: &BTreeMap<Name, Value>) -> impl Fn(&Placeholder) -> Option<Value> {
    |found| if let Placeholder::Param(name) = found { params.get(name).cloned() } else { None }
}

impl Kind for Forem {
    fn identity(&self) -> Identity {
        let env = self.templates().map(|(key, template)| (key.to_owned(), template.clone())).collect();
        Identity {
            env,
            ..Identity::at(&self.url).signed_in_as(&self.account).public_unless_draft(self.draft)
        }
    }

    fn lint(&self) -> Option<LintError> {
        let mut written_out = self.addresses().filter(|(_, template)| only_placeholder(template).is_none());
        written_out.find_map(|(key, template)| http::lint::address(key, template).err())
    }

    fn lint_step(&self, step: &Step, _: bool) -> Option<LintError> {
        self.addresses().find_map(|(key, template)| {
            let Placeholder::Param(name) = only_placeholder(template)? else { return None };
            let cause = format!("in step `{}`, the model could make up any address for {template}", step.id);
            let is_open = !step.params.get(&name)?.is_closed();
            is_open.then(|| LintError::new(key, cause, "limit the parameter with `enum` or `from`"))
        })
    }

    fn takes_params(&self) -> bool {
        self.templates().any(|(_, template)| template::names(template).next().is_some())
    }

    fn takes_param(&self, name: &str) -> bool {
        self.templates().any(|(_, template)| template::names(template).any(|found| *found == *name))
    }

    fn step_placeholders(&self) -> Vec<Placeholder> {
        self.templates().flat_map(|(_, template)| find_in_request(template)).map(|(_, found)| found).collect()
    }

    fn params_fault(&self, params: &BTreeMap<Name, Value>) -> Option<String> {
        self.details(&value_in(params)).err()
    }

    fn description(&self, params: &BTreeMap<Name, Value>) -> Option<String> {
        Some(template::text(self.description.as_ref()?, &value_in(params)))
    }

    fn secrets(&self) -> Vec<&Secret> {
        vec![&self.token]
    }

    fn web_addresses(&self) -> Vec<(&'static str, &str)> {
        vec![("url", &self.url)]
    }

    fn limits(&self) -> Limits {
        let accepts = |tag: &str| tag.chars().count() <= 30 && tag.chars().all(char::is_alphanumeric);
        Limits {
            takes: Takes::Article,
            title: Title::Apart { characters_max: 128 },
            tags: Some(TagRules {
                most: 4,
                shape: "up to 30 letters or digits, with no space or hyphen",
                accepts,
            }),
            lengths: vec![Length::bytes(800_000)],
            runs_templates: Some("Forem"),
            obeys_front_matter: true,
            is_public: true,
            ..Limits::NONE
        }
    }

    fn timing(&self) -> Timing {
        Timing::of_request(self.timeout, self.lands_within)
    }
}
