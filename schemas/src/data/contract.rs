//! `contracts/NAME.json`: what "tidy this data" means.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Name;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Handoff contract")]
pub struct ContractFile {
    /// For editors. It is not read.
    #[serde(rename = "$schema")]
    pub schema: Option<String>,
    pub family: Name,
    pub version: u32,
    /// The task in plain words, for a model or a person to program.
    pub rule: String,
    /// A JSON Schema for one row of each input.
    pub inputs: IndexMap<Name, Map<String, Value>>,
    /// A JSON Schema for one row of the output.
    pub output: Map<String, Value>,
    pub records: Records,
    pub issues: Issues,
    /// Whether the order of the rows counts when they are compared with an expected result.
    #[serde(default)]
    pub ordered: bool,
    /// How CSV inputs write a fraction. Without it, a number that can be read in two ways is refused.
    pub decimal_mark: Option<DecimalMark>,
}

/// What may become of the records of the main input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Records {
    /// Each becomes exactly one row.
    KeepAll,
    /// Each ends as one row or as an issue.
    Accounted,
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Issues {
    None,
    Allowed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum DecimalMark {
    #[serde(rename = ".")]
    Point,
    #[serde(rename = ",")]
    Comma,
}

impl std::fmt::Display for Records {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
