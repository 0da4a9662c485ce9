//! `pipelines/NAME.json`: contracts in order, and what each one reads.

use std::{fmt, str::FromStr};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Name, job::is_default, text::quote};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Handoff pipeline")]
pub struct PipelineFile {
    /// For editors. It is not read.
    #[serde(rename = "$schema", default, skip_serializing_if = "is_default")]
    pub schema: Option<String>,
    /// The last step's rows are the output.
    pub steps: Vec<PipelineStep>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PipelineStep {
    pub id: Name,
    pub contract: Name,
    /// Where each of the contract's inputs comes from.
    pub inputs: IndexMap<Name, Wire>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub issues: OnIssues,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnIssues {
    /// An issue stops the pipeline, unless a later step reads this one's issues.
    #[default]
    Stop,
    /// They go to the pipeline's output.
    Carry,
    /// They are only counted.
    Drop,
}

/// One half of a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Rows,
    Issues,
}

impl Part {
    pub const ALL: [Self; 2] = [Self::Rows, Self::Issues];

    pub fn word(self) -> &'static str {
        match self {
            Self::Rows => "rows",
            Self::Issues => "issues",
        }
    }

    pub(crate) fn named(word: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|part| part.word() == word)
    }
}

/// `input.NAME`, `STEP.rows` or `STEP.issues`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Wire {
    Input(Name),
    Step(Name, Part),
}

impl FromStr for Wire {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wire = text.split_once('.').and_then(|(owner, rest)| match owner {
            "input" => rest.parse().ok().map(Self::Input),
            _ => Some(Self::Step(owner.parse().ok()?, Part::named(rest)?)),
        });
        wire.ok_or_else(|| format!("{} is not `input.NAME`, `STEP.rows` or `STEP.issues`", quote(text)))
    }
}

impl fmt::Display for Wire {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(name) => write!(f, "input.{name}"),
            Self::Step(id, part) => write!(f, "{id}.{}", part.word()),
        }
    }
}

crate::stored_as_string!(Wire, r"^(input\.[A-Za-z0-9_-]+|[A-Za-z0-9_-]+\.(rows|issues))$");
