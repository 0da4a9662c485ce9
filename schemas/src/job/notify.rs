//! `notify`: who is told when a job needs a person.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Name;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = r#"a table such as { to = "ops" }"#)]
pub struct Notify {
    /// A destination, of this job or of handoff.toml.
    pub to: Name,
    /// By default: failed, in_doubt and waiting.
    on: Option<Vec<Topic>>,
}

/// What an alert is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    /// A slot was not published, for any reason. It includes refused, deferred, missed and overdue.
    Failed,
    InDoubt,
    /// A run waits for review, or is about to expire.
    Waiting,
    Refused,
    /// A run has been deferred for 15 minutes.
    Deferred,
    /// Slots passed while the planner was not running.
    Missed,
    /// The planner or the executor is late for a slot, or the clock has gone back.
    Overdue,
    Published,
}

impl Notify {
    pub fn wants(&self, topic: Topic) -> bool {
        use Topic::*;
        let on = self.on.as_deref().unwrap_or(&[Failed, InDoubt, Waiting]);
        on.contains(&topic)
            || (on.contains(&Failed) && matches!(topic, Refused | Deferred | Missed | Overdue))
    }
}

impl std::fmt::Display for Topic {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
