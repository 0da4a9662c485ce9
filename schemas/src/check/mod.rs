//! The pure checks between a job, its plan and its artifacts.
//!
//! Checks parse and refuse; they never rewrite. Each fault is worded so that a person or a model can
//! mend it.

mod bare_names;
mod body;
mod content;
mod data;
mod hazards;
mod keywords;
mod language;
mod limits;
mod links;
mod markdown;
mod run;
mod step_urls;

use std::fmt;

pub use body::{artifact, count_words};
pub use content::{TAG_CHARS_MAX, TITLE_CHARS_MAX, is_plain};
pub(crate) use content::{content, heading_faults, tag_faults};
pub use hazards::is_hidden;
use indexmap::IndexMap;
pub use keywords::Searchable;
pub(crate) use limits::effects;
pub use links::allowed_links;
pub(crate) use links::host_matches;
pub use markdown::markdown_parser;
pub use run::{Checked, Files, run};

use crate::Name;

/// The text of each input that could be read.
pub type Inputs = IndexMap<Name, String>;

/// Everything that is wrong with a choice or a text, up to a number that is still worth reading.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Faults(Vec<String>);

impl Faults {
    const LISTED_MAX: usize = 12;

    pub fn one(fault: impl Into<String>) -> Self {
        Self(vec![fault.into()])
    }

    pub fn add(&mut self, fault: impl Into<String>) {
        self.extend([fault.into()]);
    }

    pub(crate) fn add_about(&mut self, subject: impl fmt::Display, faults: impl IntoIterator<Item = String>) {
        self.extend(faults.into_iter().map(|fault| format!("{subject}: {fault}")));
    }

    /// The value, if nothing is wrong.
    pub fn or<T>(self, value: T) -> Result<T, Self> {
        if self.0.is_empty() { Ok(value) } else { Err(self) }
    }
}

impl Extend<String> for Faults {
    fn extend<I: IntoIterator<Item = String>>(&mut self, faults: I) {
        self.0.extend(faults.into_iter().take(Self::LISTED_MAX - self.0.len()));
    }
}

impl IntoIterator for Faults {
    type Item = String;
    type IntoIter = std::vec::IntoIter<String>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl fmt::Display for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("; "))
    }
}
