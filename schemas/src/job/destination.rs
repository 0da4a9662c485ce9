//! `[destinations.NAME]`: where effects happen. Only the settings are here; the code that acts is
//! the executor's alone.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::Error as _};
use serde_untagged::UntaggedEnumVisitor;

use super::{Argv, Period, Secret, Setting};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(tag = "kind")]
pub enum Destination {
    Directory(Directory),
    Webhook(Webhook),
    Command(Command),
}

/// Writes a new Markdown file.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Directory {
    pub path: PathBuf,
    /// Where the site serves the file. It may hold {slug}, {file}, {year}, {month} and {day}.
    pub url: Option<String>,
    #[serde(default)]
    pub front_matter: FrontMatter,
    /// Accepted as on every destination. A write to a disk cannot be given up halfway.
    pub timeout: Option<Period>,
}

impl Directory {
    pub const URL_PARTS: [&str; 5] = ["slug", "file", "year", "month", "day"];
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FrontMatter {
    /// For Hugo, Jekyll and Zola.
    #[default]
    Yaml,
    /// For Hugo and Zola.
    Toml,
    /// TOML with the tags under `taxonomies`, which the Zola site must declare.
    Zola,
    None,
}

/// POSTs JSON.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Webhook {
    pub url: Setting,
    #[serde(default)]
    pub headers: IndexMap<String, Setting>,
    /// Signs each request as Standard Webhooks describes.
    pub secret: Option<Secret>,
    #[serde(default)]
    pub idempotent: Idempotent,
    /// How long a request may still take effect once its sender has stopped. By default, the timeout.
    lands_within: Option<Period>,
    /// By default 30s.
    timeout: Option<Period>,
}

impl Webhook {
    pub fn timeout(&self) -> Period {
        self.timeout.unwrap_or(Period::seconds(30))
    }

    pub fn lands_within(&self) -> Duration {
        self.lands_within.unwrap_or(self.timeout()).duration()
    }
}

/// Runs a program, with the artifact on stdin.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Command {
    /// It may hold {PARAM} and {steps.ID.url}.
    pub argv: Argv,
    #[serde(default)]
    pub env: IndexMap<String, Setting>,
    #[serde(default)]
    pub idempotent: Idempotent,
    /// Exits 0 if the effect is there, and 1 if it is absent.
    pub probe: Option<Argv>,
    /// How long the effect may still appear once the command has ended. By default 30s, or a shorter timeout.
    lands_within: Option<Period>,
    /// By default 10m.
    timeout: Option<Period>,
}

impl Command {
    pub fn timeout(&self) -> Period {
        self.timeout.unwrap_or(Period::seconds(600))
    }

    pub fn lands_within(&self) -> Duration {
        self.lands_within.map_or(self.timeout().duration().min(Duration::from_secs(30)), Period::duration)
    }
}

/// How long the receiver remembers a key, or `true` for always.
#[derive(Clone, Copy, Debug, PartialEq, Eq, JsonSchema)]
#[schemars(untagged)]
pub enum Idempotent {
    Always(bool),
    For(Period),
}

impl Default for Idempotent {
    fn default() -> Self {
        Self::Always(false)
    }
}

impl Idempotent {
    /// For how long a repeat may still be started. It may take until its `timeout` to arrive.
    pub fn remembers(self, timeout: Period) -> Option<Duration> {
        match self {
            Self::Always(always) => always.then_some(Duration::MAX),
            Self::For(period) => Some(period.duration().saturating_sub(timeout.duration())),
        }
    }
}

impl<'de> Deserialize<'de> for Idempotent {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        UntaggedEnumVisitor::new()
            .expecting(r#"true, false, or a length of time such as "24h""#)
            .bool(|always| Ok(Self::Always(always)))
            .string(|text| text.parse().map(Self::For).map_err(serde_untagged::de::Error::custom))
            .deserialize(deserializer)
    }
}

/// What makes a destination this one and no other. It holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Identity {
    pub kind: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<Setting>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub argv: Option<Argv>,
    /// Variables that are written out, since one such as `TARGET` says where a command acts.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
}

impl Identity {
    pub fn hash(&self) -> crate::Digest {
        crate::Digest::of_json(crate::json::to_value(self))
    }
}

impl Destination {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Directory(_) => "directory",
            Self::Webhook(_) => "webhook",
            Self::Command(_) => "command",
        }
    }

    pub fn identity(&self) -> Identity {
        let bare = Identity { kind: self.kind().into(), address: None, argv: None, env: BTreeMap::new() };
        match self {
            Self::Directory(directory) => {
                Identity { address: Some(Setting::Plain(directory.path.display().to_string())), ..bare }
            }
            Self::Webhook(webhook) => Identity { address: Some(webhook.url.clone()), ..bare },
            Self::Command(command) => {
                let written_out = command.env.iter().filter(|(_, value)| value.secret().is_none());
                let env = written_out.map(|(name, value)| (name.clone(), value.to_string())).collect();
                Identity { argv: Some(command.argv.clone()), env, ..bare }
            }
        }
    }

    /// The command lines in which placeholders are filled.
    pub fn command_lines(&self) -> Vec<&Argv> {
        match self {
            Self::Directory(_) | Self::Webhook(_) => Vec::new(),
            Self::Command(command) => std::iter::once(&command.argv).chain(&command.probe).collect(),
        }
    }

    pub fn secrets(&self) -> Vec<&Secret> {
        match self {
            Self::Directory(_) => Vec::new(),
            Self::Webhook(webhook) => {
                let settings = std::iter::once(&webhook.url).chain(webhook.headers.values());
                settings.filter_map(Setting::secret).chain(&webhook.secret).collect()
            }
            Self::Command(command) => command.env.values().filter_map(Setting::secret).collect(),
        }
    }
}
