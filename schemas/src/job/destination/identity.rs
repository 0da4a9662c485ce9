//! What a plan records of a destination, so that a run is never sent anywhere but where it was approved for.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Digest,
    job::{Argv, Secret, Setting},
    json,
};

/// What makes a destination this one and no other. It holds no secret.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Identity {
    pub kind: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<Setting>,
    /// Who it is sent as.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub account: Option<String>,
    /// Who or what gets it there: mail addresses, a chat, a topic, a repository, or a branch and folder.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub recipients: Vec<String>,
    /// Such as `draft` or `public`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub visibility: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub argv: Option<Argv>,
    /// Variables that are written out, since one such as `TARGET` says where a command acts. For `http`:
    /// its method, templates, plain headers and probe.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
}

impl Identity {
    pub fn hash(&self) -> Digest {
        Digest::of_json(json::to_value(self))
    }

    pub(super) fn at(address: impl Into<String>) -> Self {
        Self { address: Some(Setting::Plain(address.into())), ..Self::default() }
    }

    pub(super) fn kept_in(secret: &Secret) -> Self {
        Self { address: Some(Setting::Secret(secret.clone())), ..Self::default() }
    }

    pub(super) fn signed_in_as(self, account: &str) -> Self {
        Self { account: Some(account.into()), ..self }
    }

    /// Their order means nothing.
    pub(super) fn to(self, recipients: impl IntoIterator<Item: ToString>) -> Self {
        let mut recipients: Vec<_> = recipients.into_iter().map(|to| to.to_string()).collect();
        recipients.sort();
        Self { recipients, ..self }
    }

    pub(super) fn seen_by(self, visibility: &str) -> Self {
        Self { visibility: Some(visibility.into()), ..self }
    }

    pub(super) fn public_unless_draft(self, is_draft: bool) -> Self {
        self.seen_by(if is_draft { "draft" } else { "public" })
    }
}
