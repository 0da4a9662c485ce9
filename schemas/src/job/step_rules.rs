//! The keys that tie a step to another step, or to other slots.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Period, is_default};
use crate::Name;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[non_exhaustive]
pub struct StepRules {
    #[serde(skip_serializing_if = "is_default")]
    pub once_per: Option<Period>,
    #[serde(skip_serializing_if = "is_default")]
    pub reply_to: Option<Name>,
    #[serde(skip_serializing_if = "is_default")]
    pub pull_request: Option<Name>,
    #[serde(skip_serializing_if = "is_default")]
    pub needs: Option<Name>,
    /// If it fails, its item's later effects are not sent.
    #[serde(skip_serializing_if = "is_default")]
    pub skips_item: bool,
}

impl StepRules {
    /// Those of a step that has none of these keys.
    pub const NONE: &Self =
        &Self { once_per: None, reply_to: None, pull_request: None, needs: None, skips_item: false };

    /// The step whose post it answers, or whose branch it proposes.
    pub fn follows(&self) -> Option<&Name> {
        self.reply_to.as_ref().or(self.pull_request.as_ref())
    }
}
