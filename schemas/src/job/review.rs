//! `review`: whether a run waits for a person.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{TomlFile, Zone};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ReviewPolicy {
    #[default]
    Required,
    IfFlagged,
    None,
}

/// Whether a run can have to wait. [`ReviewPolicy`] says when.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Review {
    #[default]
    Required,
    None,
}

impl From<ReviewPolicy> for Review {
    fn from(policy: ReviewPolicy) -> Self {
        match policy {
            ReviewPolicy::Required | ReviewPolicy::IfFlagged => Self::Required,
            ReviewPolicy::None => Self::None,
        }
    }
}

impl ReviewPolicy {
    /// Reads this one key from a run folder's copy of its job, which can only add caution.
    pub(crate) fn in_file(bytes: &[u8]) -> Self {
        #[derive(Deserialize)]
        struct OnlyReview {
            review: ReviewPolicy,
        }
        let read = TomlFile::new("", bytes).and_then(|file| file.read::<OnlyReview>());
        read.map_or(Self::Required, |file| file.review)
    }
}

/// What review takes from a run folder's copy of its job. It can be read with no home, and grants nothing.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct SealedJob {
    pub approvers: Option<PathBuf>,
    pub approvals: u32,
    timezone: Option<String>,
}

impl SealedJob {
    pub fn read(bytes: &[u8]) -> Self {
        TomlFile::new("", bytes).and_then(|file| file.read()).unwrap_or_default()
    }

    pub fn zone(&self) -> Zone {
        self.timezone.as_ref().and_then(|name| name.parse().ok()).unwrap_or_default()
    }
}
