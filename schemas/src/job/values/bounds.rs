//! `{ min, max }`, of which either may be left out.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How many of something, both ends included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { min = 1, max = 5 }")]
pub struct Bounds {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max: Option<u32>,
}

impl Bounds {
    pub fn least(self) -> usize {
        self.min.unwrap_or(0) as usize
    }

    pub fn most(self) -> usize {
        self.max.unwrap_or(u32::MAX) as usize
    }

    pub fn contains(self, count: usize) -> bool {
        (self.least()..=self.most()).contains(&count)
    }

    /// These bounds, with a default for each end that is left open.
    pub(crate) fn or(self, min: u32, max: u32) -> Self {
        let min = self.min.unwrap_or(min.min(self.max.unwrap_or(min)));
        Self { min: Some(min), max: Some(self.max.unwrap_or(max.max(min))) }
    }
}

impl fmt::Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.least(), self.max) {
            (0, None) => write!(f, "any number"),
            (min, None) => write!(f, "at least {min}"),
            (min, Some(max)) if min == max as usize => write!(f, "exactly {min}"),
            (0, Some(max)) => write!(f, "at most {max}"),
            (min, Some(max)) => write!(f, "{min} to {max}"),
        }
    }
}
