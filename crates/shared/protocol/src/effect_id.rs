//! The name of one effect in a slot.

use std::{borrow::Borrow, fmt, ops::Deref};

/// An instance of a step, as the ledger and `--step` name it: `post`, or `label[412]`.
///
/// It is opaque. To learn which step an effect belongs to, find the effect in its plan.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(transparent)]
pub struct EffectId(String);

impl From<&str> for EffectId {
    fn from(name: &str) -> Self {
        Self(name.to_owned())
    }
}

impl From<String> for EffectId {
    fn from(name: String) -> Self {
        Self(name)
    }
}

impl Deref for EffectId {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for EffectId {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for EffectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
