//! `skills/NAME.json`: a program that was admitted for one contract, with the cases that it passed.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Program;
use crate::{Digest, Name, json};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Handoff skill")]
pub struct SkillFile {
    pub format: u32,
    pub family: Name,
    pub contract: Name,
    pub version: u32,
    /// Of the contract's JSON, whatever its spacing and the order of its keys.
    pub contract_sha256: Digest,
    /// The model that wrote the program. Null when it was given with `--program`.
    pub model: Option<String>,
    pub program: Program,
    pub cases: Vec<Case>,
    /// Of all the above, as it was admitted.
    pub sha256: Digest,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub name: String,
    /// The lines of each input's file and of the expected result's, by file name.
    pub files: IndexMap<String, Vec<String>>,
}

impl SkillFile {
    /// What `sha256` must be. The order of keys counts, since that of a program's fields has a meaning.
    pub fn digest(&self) -> Digest {
        let Self { format, family, contract, version, contract_sha256, model, program, cases, .. } = self;
        Digest::of(json::line(&(format, family, contract, version, contract_sha256, model, program, cases)))
    }
}
