//! A skill's steps. Their expressions are text, which docs/skills.md defines.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Name, job::is_default};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Handoff program")]
pub struct Program {
    /// The main input, whose rows go through the steps.
    pub from: Name,
    pub steps: Vec<ProgramStep>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum ProgramStep {
    /// Replaces the row with these fields, each from an expression.
    Map(IndexMap<String, String>),
    /// Adds or changes these fields, in order, and keeps the others.
    Set(IndexMap<String, String>),
    /// Keeps the rows for which this is true.
    Filter(String),
    /// Reports the rows for which `when` is true.
    Issue {
        when: String,
        /// Plain text.
        reason: String,
        /// Let the row go on as well.
        #[serde(default, skip_serializing_if = "is_default")]
        keep: bool,
    },
    /// Repeats the row for each item of a list.
    Each {
        of: String,
        /// The field that holds the item.
        #[serde(rename = "as")]
        field: String,
    },
    /// Keeps one of the rows for which the expressions of `by` are the same.
    Dedupe {
        by: Vec<String>,
        #[serde(default, skip_serializing_if = "is_default")]
        keep: Keep,
        /// Report the others, with this reason.
        #[serde(default, skip_serializing_if = "is_default")]
        issue: Option<String>,
    },
    /// Adds fields from the matching row of another input. They are null when none matches.
    Lookup {
        #[serde(rename = "in")]
        input: Name,
        /// Pairs that must be equal: an expression over this row, then one over the other.
        on: IndexMap<String, String>,
        /// New fields, each from an expression over the other row.
        take: IndexMap<String, String>,
        /// Which to use when several rows of the other input share a key. By default that stops the run.
        #[serde(default, skip_serializing_if = "is_default")]
        keep: Option<Keep>,
    },
    /// Makes one row for each distinct value of `by`, with those fields and the totals.
    Group {
        #[serde(default)]
        by: IndexMap<String, String>,
        #[serde(default)]
        totals: IndexMap<String, String>,
    },
    /// Orders the rows by these expressions, each of which may end in `desc`.
    Sort(Vec<String>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Keep {
    #[default]
    First,
    Last,
}
