//! `report.json`: what a data route read, ran, checked and wrote. It holds no time, so the same work gives
//! the same report.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Digest, FORMAT, Name, Problem, Status, json, transcript::Tokens};

pub const REPORT_FILE: &str = "report.json";

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Handoff data report")]
pub struct Report {
    pub format: u32,
    pub status: Status,
    pub route: Route,
    /// The strongest check that the whole output passed.
    pub verification: Verification,
    pub error: Option<Problem>,
    /// The files that were read to their end.
    pub inputs: Vec<InputRecord>,
    /// The steps that were completed.
    pub steps: Vec<StepRecord>,
    /// The expected result that the output was compared with.
    pub expected_sha256: Option<Digest>,
    pub rows: u64,
    pub issues: u64,
    pub outputs: Vec<OutputRecord>,
    pub model: Option<String>,
    pub tokens: Tokens,
    /// What was passed over, or is worth a look, in the inputs.
    pub notes: Vec<String>,
}

impl Report {
    pub fn new(route: Route) -> Self {
        Self {
            format: FORMAT,
            status: Status::Finished,
            route,
            verification: Verification::None,
            error: None,
            inputs: Vec::new(),
            steps: Vec::new(),
            expected_sha256: None,
            rows: 0,
            issues: 0,
            outputs: Vec::new(),
            model: None,
            tokens: Tokens::default(),
            notes: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    Apply,
    Pipeline,
    Solve,
    Learn,
    Propose,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verification {
    None,
    /// Every row has the contract's shape. That does not say that it is right.
    Schema,
    /// That, and the output equals an expected result.
    Expected,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct InputRecord {
    pub name: Name,
    /// A file, or an earlier step's `rows` or `issues`.
    pub from: String,
    pub sha256: Digest,
    pub rows: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StepRecord {
    pub id: Name,
    pub contract: Name,
    pub contract_sha256: Digest,
    /// Null when a model solved the step.
    pub skill_sha256: Option<Digest>,
    pub inputs: Vec<InputRecord>,
    pub rows: u64,
    pub issues: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OutputRecord {
    pub file: String,
    pub sha256: Digest,
}

/// How rows are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    Json,
    #[default]
    Jsonl,
    /// For a spreadsheet: text that it would run as a formula gets an apostrophe in front.
    Csv,
    /// For a database: no text is changed, a null is an empty cell, and an empty text is "".
    CsvExact,
}

impl Format {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Json => "json",
            Self::Jsonl => "jsonl",
            Self::Csv | Self::CsvExact => "csv",
        }
    }
}

impl FromStr for Format {
    type Err = json::JsonError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        json::from_value(text.into())
    }
}

impl fmt::Display for Verification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
