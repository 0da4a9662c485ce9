//! What one step hands to its destination, whichever kind that is.

use std::{collections::BTreeMap, path::PathBuf};

use chrono::{DateTime, Utc};
use handoff_schemas::{
    Digest, Name, RunId,
    job::{Language, under_title},
    placeholder::{self, Placeholder, param_text},
    plan::{ArtifactKind, PlannedArtifact},
    text::quote,
};
use serde_json::{Value, json};

const SLUG_WORDS_BYTES_MAX: usize = 60;

#[derive(Clone, Debug)]
pub struct Delivery {
    pub job: Name,
    pub run: RunId,
    /// The step's instance: `post`, or `label[412]`.
    pub step: String,
    pub key: Digest,
    pub params: BTreeMap<Name, Value>,
    pub title: Option<String>,
    pub tags: Vec<String>,
    pub language: Option<Language>,
    pub body: Option<String>,
    /// What the body is. A notice's is no artifact.
    pub artifact: Option<PlannedArtifact>,
    /// The addresses that earlier steps gave back.
    pub urls: BTreeMap<Name, String>,
    /// No attempt that is in doubt began before this. A search uses it; no envelope may.
    pub since: DateTime<Utc>,
    /// A file that the destination may keep while the step is being sent.
    pub trace: PathBuf,
}

impl Delivery {
    /// A notice to an operator: a title and a plain text. `key` tells one notice from another.
    pub fn notice(
        job: Name,
        run: RunId,
        step: String,
        key: Digest,
        title: String,
        body: String,
        trace: PathBuf,
    ) -> Self {
        let (params, tags, language, artifact, urls) = Default::default();
        let (title, body) = (Some(title), Some(body));
        Self {
            job,
            run,
            step,
            key,
            params,
            title,
            tags,
            language,
            body,
            artifact,
            urls,
            since: Utc::now(),
            trace,
        }
    }

    /// A command line with this delivery's values in its placeholders.
    pub fn filled(&self, argv: &[String]) -> Vec<String> {
        let value_of = |found: &Placeholder| match found {
            Placeholder::Param(name) => self.params.get(name).map(param_text),
            Placeholder::StepUrl(id) => self.urls.get(id).cloned(),
        };
        argv.iter().map(|word| placeholder::fill(word, value_of)).collect()
    }

    /// What a step's commands are told.
    pub fn variables(&self) -> [(&'static str, String); 6] {
        let Self { run, step, key, params, title, tags, .. } = self;
        [
            ("HANDOFF_RUN", run.to_string()),
            ("HANDOFF_STEP", step.clone()),
            ("HANDOFF_KEY", key.to_string()),
            ("HANDOFF_TITLE", title.clone().unwrap_or_default()),
            ("HANDOFF_TAGS", json!(tags).to_string()),
            ("HANDOFF_PARAMS", json!(params).to_string()),
        ]
    }

    pub(crate) fn text(&self) -> &str {
        self.body.as_deref().unwrap_or_default()
    }

    pub(crate) fn is_markdown(&self) -> bool {
        self.artifact.as_ref().is_some_and(|artifact| artifact.kind == ArtifactKind::Article)
    }

    /// Such as `csv`, if the body is data.
    pub(crate) fn data_extension(&self) -> Option<&str> {
        let data = self.artifact.as_ref().filter(|artifact| artifact.kind == ArtifactKind::Data)?;
        data.file.rsplit('.').next()
    }

    /// For a destination that has no place for a title.
    pub(crate) fn text_under_title(&self) -> String {
        under_title(self.title.as_deref(), self.text())
    }

    /// The title's words, then enough of the key to make the name this effect's own.
    pub(crate) fn slug(&self) -> String {
        let mut words = slug::slugify(self.title.as_deref().unwrap_or(&self.step));
        words.truncate(SLUG_WORDS_BYTES_MAX);
        format!("{}-{}", words.trim_end_matches('-'), self.key.short()).trim_start_matches('-').to_owned()
    }

    /// A comment to search by, which no reader of rendered Markdown sees.
    pub(crate) fn marker(&self) -> String {
        format!("<!-- handoff {} -->", self.key)
    }

    pub(crate) fn marked(&self, markdown: &str) -> String {
        format!("{}\n\n{}", markdown.trim_end(), self.marker())
    }

    /// What a person would look for.
    pub(crate) fn opening(&self) -> String {
        quote(self.title.as_deref().unwrap_or(self.text().trim()))
    }
}
