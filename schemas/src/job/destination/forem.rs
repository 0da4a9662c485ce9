//! `kind = "forem"`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Identity, Kind, Length, Limits, TagRules, Takes, Timing, Title};
use crate::job::{Period, Secret};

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

impl Kind for Forem {
    fn identity(&self) -> Identity {
        Identity::at(&self.url).signed_in_as(&self.account).public_unless_draft(self.draft)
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
