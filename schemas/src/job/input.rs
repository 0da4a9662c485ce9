//! `[inputs.NAME]`: what the model is shown.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Argv, Period, Secret, Setting};

/// Exactly one of `file`, `command` and `url`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table with `file`, `command` or `url`")]
pub struct Input {
    file: Option<PathBuf>,
    command: Option<Argv>,
    url: Option<Setting>,
    /// Request headers, for a `url`.
    #[serde(default)]
    pub headers: IndexMap<String, Setting>,
    /// Cut a longer input here. The plan records the cut.
    pub max_bytes: Option<u32>,
    /// Go on without this input if it cannot be read. The plan records why.
    #[serde(default)]
    pub optional: bool,
    /// If this input is empty, seal a skip with no model call.
    #[serde(default)]
    pub skip_if_empty: bool,
    /// Read it again before the first effect. If it has changed, the run is `stale`.
    #[serde(default)]
    pub pin: bool,
    /// By default 1m.
    timeout: Option<Period>,
}

#[derive(Clone, Copy, Debug)]
pub enum InputSource<'a> {
    File(&'a Path),
    Command(&'a Argv),
    Url(&'a Setting),
}

impl Input {
    /// The largest input. One above it is refused unless `max_bytes` cuts it.
    pub const BYTES_MAX: usize = 8 << 20;

    pub fn source(&self) -> InputSource<'_> {
        self.only_source().expect("a linted input has one source")
    }

    pub(super) fn only_source(&self) -> Option<InputSource<'_>> {
        match (&self.file, &self.command, &self.url) {
            (Some(path), None, None) => Some(InputSource::File(path)),
            (None, Some(argv), None) => Some(InputSource::Command(argv)),
            (None, None, Some(url)) => Some(InputSource::Url(url)),
            _ => None,
        }
    }

    pub fn timeout(&self) -> Period {
        self.timeout.unwrap_or(Period::seconds(60))
    }

    pub(super) fn secrets(&self) -> impl Iterator<Item = &Secret> {
        self.url.iter().chain(self.headers.values()).filter_map(Setting::secret)
    }
}
