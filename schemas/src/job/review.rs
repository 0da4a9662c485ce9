//! `review`: whether a run waits for a person.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::TomlFile;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Review {
    #[default]
    Required,
    None,
}

impl Review {
    /// Reads this one key from a run folder's copy of its job, which can only add caution.
    pub(crate) fn in_file(bytes: &[u8]) -> Self {
        #[derive(Deserialize)]
        struct OnlyReview {
            review: Review,
        }
        let read = TomlFile::new("", bytes).and_then(|file| file.read::<OnlyReview>());
        read.map_or(Self::Required, |file| file.review)
    }
}
