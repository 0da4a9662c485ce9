//! What a destination accepts. `check::limits` holds each plan and text against it before the seal.

use crate::placeholder::{self, URL_CHARS_RESERVED};

#[derive(Clone, Debug)]
pub struct Limits {
    pub takes: Takes,
    pub title: Title,
    pub tags: Option<TagRules>,
    pub lengths: Vec<Length>,
    /// It gets the text as typed, so Markdown hides no mention or link from it.
    pub is_plain_text: bool,
    /// It makes a link of a bare `example.com`.
    pub links_bare_domains: bool,
    /// What would run `{{` and `{%`.
    pub runs_templates: Option<&'static str>,
    /// Front matter would override what the job and the plan say.
    pub obeys_front_matter: bool,
    /// What it gets is meant for everyone, as an alert is not.
    pub is_public: bool,
}

/// What a step must send.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takes {
    Anything,
    /// Any artifact.
    File,
    /// An article or a message.
    Text,
    /// An article, a message, or the parameters `title` and `body` in their place.
    TextOrParams,
    Article,
}

/// Where an article's title goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Title {
    Apart {
        characters_max: usize,
    },
    /// In a header, where `=?` opens an encoded word.
    Header,
    /// Above the text, and counted with it.
    FirstLine,
}

#[derive(Clone, Copy, Debug)]
pub struct TagRules {
    pub most: usize,
    /// What `accepts` accepts, in words.
    pub shape: &'static str,
    pub accepts: fn(&str) -> bool,
}

/// A limit on a text, as the service counts.
#[derive(Clone, Copy, Debug)]
pub struct Length {
    pub most: usize,
    pub unit: &'static str,
    /// Its text still holds each `{steps.ID.url}`.
    pub count: fn(&str) -> usize,
}

impl Limits {
    pub(super) const NONE: Self = Self {
        takes: Takes::Anything,
        title: Title::Apart { characters_max: usize::MAX },
        tags: None,
        lengths: Vec::new(),
        is_plain_text: false,
        links_bare_domains: false,
        runs_templates: None,
        obeys_front_matter: false,
        is_public: false,
    };

    pub(super) fn plain_text(lengths: Vec<Length>) -> Self {
        Self { takes: Takes::Text, title: Title::FirstLine, lengths, is_plain_text: true, ..Self::NONE }
    }
}

impl Length {
    pub(super) fn bytes(most: usize) -> Self {
        Self { most, unit: "bytes", count: |text| with_room_for_urls(text).len() }
    }

    pub(super) fn characters(most: usize) -> Self {
        Self { most, unit: "characters", count: Self::count_characters }
    }

    /// In UTF-16 units, of which no service counts more.
    pub(super) fn count_characters(text: &str) -> usize {
        with_room_for_urls(text).encode_utf16().count()
    }
}

fn with_room_for_urls(text: &str) -> String {
    placeholder::with_step_urls(text, &"x".repeat(URL_CHARS_RESERVED))
}

/// A text for a destination that has no place for a title.
pub fn under_title(title: Option<&str>, body: &str) -> String {
    title.into_iter().chain([body.trim_end()]).collect::<Vec<_>>().join("\n\n")
}
