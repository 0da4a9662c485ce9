//! `transcript.jsonl`: one line for each call to a model, good or bad.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Handoff transcript line")]
pub struct Call {
    pub at: DateTime<Utc>,
    /// `decision`, or the name of the artifact that was asked for.
    pub purpose: String,
    pub provider: String,
    pub model: String,
    pub prompt: Vec<Message>,
    /// Null when the call failed.
    pub reply: Option<String>,
    pub error: Option<String>,
    pub tokens: Tokens,
    pub milliseconds: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Message {
    pub role: Role,
    pub content: String,
}

impl Message {
    pub fn system(content: impl Into<String>) -> Self {
        Self { role: Role::System, content: content.into() }
    }

    pub fn user(content: impl Into<String>) -> Self {
        Self { role: Role::User, content: content.into() }
    }

    pub fn assistant(content: impl Into<String>) -> Self {
        Self { role: Role::Assistant, content: content.into() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    System,
    User,
    Assistant,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tokens {
    pub prompt: u64,
    pub reply: u64,
    /// The provider gave no count, so this is a quarter of the bytes.
    pub estimated: bool,
}

impl Tokens {
    pub fn estimate(prompt: &[Message], reply: &str) -> Self {
        let tokens = |bytes: usize| bytes.div_ceil(4) as u64;
        let prompt_bytes = prompt.iter().map(|message| message.content.len()).sum();
        Self { prompt: tokens(prompt_bytes), reply: tokens(reply.len()), estimated: true }
    }

    pub fn total(self) -> u64 {
        self.prompt.saturating_add(self.reply)
    }
}
