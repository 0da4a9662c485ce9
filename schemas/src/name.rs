//! Names that are safe as they stand in a path, a header, a command line and a prompt.

use std::{borrow::Borrow, fmt, ops::Deref, str::FromStr};

use serde_json::Value;

use crate::{Digest, placeholder::param_text};

const NAME_BYTES_MAX: usize = 64;

/// The name of a job, input, artifact, destination, step or parameter.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Name(String);

impl Name {
    /// `clean.rows`: the one kind of name with a dot, by which a step sends part of a data artifact.
    pub(crate) fn dotted(&self, part: &str) -> Self {
        Self(format!("{self}.{part}"))
    }

    /// `reply/412`: the text that an artifact with `each` has for one value.
    pub(crate) fn for_value(&self, value: &Value) -> Self {
        let id = param_text(value).parse();
        self.for_item(&id.unwrap_or_else(|_| Self(Digest::of_json(value.clone()).short())))
    }

    pub(crate) fn for_item(&self, id: &Self) -> Self {
        Self(format!("{self}/{id}"))
    }

    /// The `412` of `reply/412`.
    pub fn item(&self) -> Option<&str> {
        self.split_once('/').map(|(_, id)| id)
    }

    /// The `reply` of `reply/412`, and all of any other name.
    pub fn artifact(&self) -> &str {
        without_item(self)
    }
}

pub(crate) fn without_item(name: &str) -> &str {
    name.split_once('/').map_or(name, |(artifact, _)| artifact)
}

impl FromStr for Name {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let allowed = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
        let starts_well = text.starts_with(|c: char| c.is_ascii_alphanumeric());
        if starts_well && text.len() <= NAME_BYTES_MAX && text.chars().all(allowed) {
            Ok(Self(text.to_owned()))
        } else {
            Err(format!(
                "{} is not a name: use 1 to {NAME_BYTES_MAX} ASCII letters, digits, `-` or `_`, \
                 starting with a letter or digit",
                crate::text::quote(text)
            ))
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        &self.0
    }
}

crate::stored_as_string!(Name, "^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$");
