//! What `plan.json` says of each input.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Name;

/// The ids of items, under the name of the `unseen` input that showed them.
pub type Items = BTreeMap<Name, Vec<String>>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PlannedInput {
    pub name: Name,
    /// Null when an optional input could not be read.
    pub file: Option<String>,
    /// The input went on past `max_bytes`, and the rest was left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut_at_bytes: Option<usize>,
    /// Why an optional input could not be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missing: Option<String>,
    /// How many items `max_items` or `max_bytes` left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub items_left_out: Option<usize>,
    /// For an `unseen` input, a hash of the id of each item that was shown.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub item_ids: Vec<String>,
    /// The feeds of an optional input, or the pages of a `read`, that could not be read, and why.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing_feeds: Vec<String>,
    /// For a pinned input, what it was told in `HANDOFF_SINCE`, so that the executor can tell it the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<chrono::DateTime<chrono::Utc>>,
}

impl PlannedInput {
    pub fn new(name: Name) -> Self {
        Self {
            name,
            file: None,
            cut_at_bytes: None,
            missing: None,
            items_left_out: None,
            item_ids: Vec::new(),
            missing_feeds: Vec::new(),
            since: None,
        }
    }
}
