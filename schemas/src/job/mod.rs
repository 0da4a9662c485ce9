//! The job file: what an operator allows a model to decide.
//!
//! [`Job::parse`] is the only way to make a [`Job`], so every one in the program has passed the lints
//! and names only inputs, artifacts and destinations that exist.

mod artifact;
mod destination;
mod input;
mod lint;
mod model;
mod secret;
mod step;
mod toml_file;
mod values;

use std::path::PathBuf;

pub use artifact::{Allowance, Artifact, Keywords, LinkSource, Links, Outline, Tags, TextLimits};
pub use destination::{Command, Destination, Directory, FrontMatter, Idempotent, Identity, Webhook};
use indexmap::IndexMap;
pub use input::{Input, InputSource};
pub use model::{Budget, CommandModel, Embedded, Model, Service, TokensField};
use schemars::JsonSchema;
pub use secret::{Secret, Setting};
use serde::{Deserialize, Serialize};
pub use step::{Expect, OnFailure, Param, Step};
use toml_file::TomlFile;
pub use values::{Argv, Bounds, Language, OneOrMany, Period};

use crate::{Name, Problem, decision::Action};

/// The largest job file or `handoff.toml`.
pub const FILE_BYTES_MAX: usize = 1 << 20;

/// `jobs/NAME.toml`, as it is written.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Handoff job")]
pub(crate) struct JobFile {
    /// What the model is asked. Without one, the job must leave nothing to decide or write.
    prompt: Option<String>,
    #[serde(default)]
    review: Review,
    /// What the model may decide. By default: act, skip and give_up.
    actions: Option<Vec<Action>>,
    /// How long a run stays good after it is planned. By default 7d.
    expires_after: Option<Period>,
    #[serde(default)]
    catch_up: CatchUp,
    /// One model, or fallbacks in order. By default: those of handoff.toml, else the embedded one.
    model: Option<OneOrMany<Model>>,
    #[serde(default)]
    inputs: IndexMap<Name, Input>,
    #[serde(default)]
    artifacts: IndexMap<Name, Artifact>,
    #[serde(default)]
    destinations: IndexMap<Name, Destination>,
    /// With no steps, the one artifact goes to every destination of this file.
    #[serde(default)]
    steps: Vec<Step>,
}

/// `handoff.toml`: what the jobs of one home share.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Handoff home")]
pub struct Shared {
    /// Where run folders go. By default `runs`.
    pub runs: Option<PathBuf>,
    /// Where the ledger is kept. By default `ledger`.
    pub ledger: Option<PathBuf>,
    model: Option<OneOrMany<Model>>,
    #[serde(default)]
    destinations: IndexMap<Name, Destination>,
}

impl Shared {
    /// Reads `handoff.toml`. `path` is only for messages.
    pub fn parse(path: &str, bytes: &[u8]) -> Result<Self, Problem> {
        let file = TomlFile::new(path, bytes)?;
        let shared: Self = file.read()?;
        lint::shared(&shared).map_err(|lint| file.problem(lint))?;
        Ok(shared)
    }
}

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

/// What becomes of older slots. Unless it is `all`, an unstarted run is stale once a newer one has acted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CatchUp {
    #[default]
    Latest,
    All,
    None,
}

/// A job with its defaults and shared settings filled in.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Job {
    pub name: Name,
    /// The file, byte for byte.
    pub source: Vec<u8>,
    pub prompt: Option<String>,
    pub review: Review,
    pub actions: Vec<Action>,
    pub expires_after: Period,
    pub catch_up: CatchUp,
    pub models: Vec<Model>,
    pub inputs: IndexMap<Name, Input>,
    pub artifacts: IndexMap<Name, Artifact>,
    pub destinations: IndexMap<Name, Destination>,
    pub steps: Vec<Step>,
}

impl Job {
    /// Reads a job file. `path` is only for messages.
    pub fn parse(name: Name, path: &str, bytes: &[u8], shared: &Shared) -> Result<Self, Problem> {
        let file = TomlFile::new(path, bytes)?;
        let written: JobFile = file.read()?;
        lint::file(&written).map_err(|lint| file.problem(lint))?;

        let mut steps = written.steps;
        if steps.is_empty() {
            let artifact = written.artifacts.keys().next();
            steps.extend(written.destinations.keys().map(|to| Step::implied(to, artifact)));
        }
        let mut destinations = shared.destinations.clone();
        destinations.extend(written.destinations);
        let models = written.model.or_else(|| shared.model.clone());

        let job = Self {
            name,
            source: bytes.to_vec(),
            prompt: written.prompt,
            review: written.review,
            actions: written.actions.unwrap_or_else(|| vec![Action::Act, Action::Skip, Action::GiveUp]),
            expires_after: written.expires_after.unwrap_or(Period::seconds(7 * 24 * 3600)),
            catch_up: written.catch_up,
            models: models.map_or_else(|| vec![Model::Embedded(Embedded::default())], |models| models.0),
            inputs: written.inputs,
            artifacts: written.artifacts,
            destinations,
            steps,
        };
        lint::job(&job).map_err(|lint| file.problem(lint))?;
        Ok(job)
    }

    pub fn step(&self, id: &str) -> Option<&Step> {
        self.steps.iter().find(|step| *step.id == *id)
    }

    /// Where each secret of this job is kept, whichever binary reads it.
    pub fn secrets(&self) -> impl Iterator<Item = &Secret> {
        self.planner_secrets().chain(self.destinations.values().flat_map(Destination::secrets))
    }

    /// The secrets that the planner may read: those of models and inputs.
    pub fn planner_secrets(&self) -> impl Iterator<Item = &Secret> {
        self.models.iter().flat_map(Model::secrets).chain(self.inputs.values().flat_map(Input::secrets))
    }
}
