//! `[artifacts.NAME]` with `kind = "edit"`: changes to files that the job's inputs show.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Argv, Bounds, each::input_in, is_default};
use crate::check::Inputs;

// A plan stores the `EditLimits` that this is turned into, so a new key here is not a new format.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct WrittenEdit {
    /// What the model is told about this edit, besides the job's prompt.
    pub prompt: Option<String>,
    /// The only paths that it may touch, each with the "inputs.NAME" that shows that file whole.
    files: IndexMap<String, String>,
    /// The lines that it adds and removes, together. By default 1 to 200.
    #[serde(default)]
    #[schemars(skip_serializing_if = "is_default")]
    lines: Bounds,
    /// The operator's own check. The patch is on stdin, and exit 0 passes it.
    check: Option<Argv>,
}

impl WrittenEdit {
    pub(super) fn limits(&self) -> EditLimits {
        EditLimits { files: self.files.clone(), lines: self.lines.or(1, 200), check: self.check.clone() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct EditLimits {
    pub files: IndexMap<String, String>,
    pub lines: Bounds,
    #[serde(default, skip_serializing_if = "is_default")]
    pub check: Option<Argv>,
}

impl EditLimits {
    /// The input that shows a file.
    pub fn input_of(&self, path: &str) -> Option<&str> {
        input_in(self.files.get(path)?)
    }

    /// A file as the run saw it. `None` for a path that the edit may not touch.
    pub fn contents<'i>(&self, path: &str, inputs: &'i Inputs) -> Option<&'i str> {
        inputs.get(self.input_of(path)?).map(String::as_str)
    }
}
