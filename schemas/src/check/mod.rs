//! The pure checks between a job, its plan and its artifacts.
//!
//! Checks parse and refuse; they never rewrite. Each [`Fault`] has a [`Rule`], a [`Subject`] and, where it is at
//! one place in a text, a [`Position`]. Its message is worded so that a person or a model can fix it.

mod bare_names;
mod body;
mod content;
mod data;
mod fault;
mod hazards;
mod keywords;
mod language;
mod limits;
mod links;
mod markdown;
mod rule;
mod run;
mod step_urls;

pub use body::{artifact, count_words};
pub use content::{TAG_CHARS_MAX, TITLE_CHARS_MAX, is_plain};
pub(crate) use content::{content, heading_faults, tag_faults};
pub use fault::{Fault, Faults, Position, Subject};
pub use hazards::is_hidden;
use indexmap::IndexMap;
pub use keywords::Searchable;
pub(crate) use limits::effects;
pub use links::allowed_links;
pub(crate) use links::host_matches;
pub use markdown::markdown_parser;
pub use rule::Rule;
pub use run::{Checked, Files, RunCheckError, run, verify_run};

use crate::Name;

/// The text of each input that could be read.
pub type Inputs = IndexMap<Name, String>;
