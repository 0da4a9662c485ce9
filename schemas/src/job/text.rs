//! An article or a message as a job file has it, and the rules on where its words come from.

use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Allowance, Argv, Bounds, Each, Keywords, Language, Links, Outline, Tags, TextLimits, is_default,
};
use crate::{
    Name,
    placeholder::{self, Placeholder},
};

// A plan stores the two types that this is turned into, so a new key here is not a new format.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct WrittenText {
    /// What the model is told about this text, besides the job's prompt.
    pub prompt: Option<String>,
    /// One text for each value of this parameter of the steps that send it.
    each: Option<Name>,
    /// With `each`: the inputs that a text is shown besides its own item. By default, all the others.
    pub inputs: Option<Vec<Name>>,
    /// Whether the text must quote the inputs, or cite them.
    sources: Sources,
    /// End each block in a link to its passages, where they have one.
    source_links: bool,
    /// For an article. It may hold {date}, and the parameter of `each`. By default, the model chooses.
    title: Option<String>,
    /// For an article: an opening paragraph before the first heading.
    lead: bool,
    /// Your own text above the model's, such as a greeting. It may hold {date}.
    before: Option<String>,
    /// Your own text below the model's. It may hold {date}.
    after: Option<String>,
    /// By default, the model chooses.
    language: Option<Language>,
    /// For an article.
    #[schemars(skip_serializing_if = "is_default")]
    outline: Outline,
    /// For an article.
    #[schemars(skip_serializing_if = "is_default")]
    tags: Tags,
    #[schemars(skip_serializing_if = "is_default")]
    keywords: Keywords,
    #[schemars(skip_serializing_if = "is_default")]
    words: Bounds,
    /// A message has at most 2000 by default.
    #[schemars(skip_serializing_if = "is_default")]
    characters: Bounds,
    #[schemars(skip_serializing_if = "is_default")]
    links: Links,
    /// What is refused unless it is listed here.
    #[schemars(skip_serializing_if = "is_default")]
    allow: Vec<Allowance>,
    /// The operator's own check. The text is on stdin, and exit 0 passes it.
    check: Option<Argv>,
}

impl WrittenText {
    pub(super) fn limits(&self) -> TextLimits {
        let Self { language, outline, tags, keywords, words, characters, links, allow, check, .. } =
            self.clone();
        TextLimits { language, outline, tags, keywords, words, characters, links, allow, check }
    }

    pub(super) fn rules(&self) -> TextRules {
        let Self { sources, source_links, title, lead, before, after, each, inputs, .. } = self.clone();
        let each = each.map(|param| Each::new(param, inputs));
        // A TOML string of several lines ends in a line break.
        let trimmed = |text: Option<String>| text.map(|text| text.trim().to_owned());
        TextRules { sources, source_links, title, lead, before: trimmed(before), after: trimmed(after), each }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Sources {
    #[default]
    None,
    Quoted,
    Cited,
}

/// Where a text's words come from: the inputs, or the job itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[non_exhaustive]
pub struct TextRules {
    #[serde(skip_serializing_if = "is_default")]
    pub sources: Sources,
    #[serde(skip_serializing_if = "is_default")]
    pub source_links: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub lead: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub before: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub after: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub each: Option<Each>,
}

impl TextRules {
    /// Those of a text that has none of these keys.
    pub const NONE: &Self = &Self {
        sources: Sources::None,
        source_links: false,
        title: None,
        lead: false,
        before: None,
        after: None,
        each: None,
    };

    pub fn has_sources(&self) -> bool {
        self.sources != Sources::None
    }

    /// A model that only quotes makes up no tags.
    pub fn asks_for_tags(&self, limits: &TextLimits) -> bool {
        limits.tags.count().most() > 0 && (self.sources != Sources::Quoted || limits.tags.allowed.is_some())
    }

    pub fn title_on(&self, date: NaiveDate) -> Option<String> {
        self.title.as_ref().map(|title| dated(title, date))
    }

    /// The title of one item's text.
    pub fn title_for(&self, value: &serde_json::Value, date: NaiveDate) -> Option<String> {
        let is_each = |name: &Name| self.each.as_ref().is_some_and(|each| each.param == *name);
        Some(placeholder::fill(self.title.as_ref()?, |found| match found {
            Placeholder::Param(name) if is_each(name) => Some(placeholder::param_text(value)),
            Placeholder::Param(name) if &**name == "date" => Some(date.to_string()),
            Placeholder::Param(_) | Placeholder::StepUrl(_) => None,
        }))
    }

    pub fn frame_on(&self, date: NaiveDate) -> Frame {
        let on = |text: &Option<String>| text.as_ref().map(|text| dated(text, date));
        Frame { before: on(&self.before), after: on(&self.after) }
    }
}

fn dated(template: &str, date: NaiveDate) -> String {
    placeholder::fill(template, |found| match found {
        Placeholder::Param(name) if &**name == "date" => Some(date.to_string()),
        Placeholder::Param(_) | Placeholder::StepUrl(_) => None,
    })
}

/// The job's own `before` and `after`, which a blank line parts from the rest of the text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Frame {
    pub fn is_empty(&self) -> bool {
        self.before.is_none() && self.after.is_none()
    }

    /// Adds whichever of the two the body lacks.
    pub fn around(&self, body: &str) -> String {
        if self.is_empty() {
            return body.to_owned();
        }
        let inside = body[self.inside(body)].trim_matches('\n').trim_end();
        let parts = [self.before.as_deref(), Some(inside), self.after.as_deref()];
        parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n") + "\n"
    }

    /// The bytes of a body that are not the job's.
    pub fn inside(&self, body: &str) -> std::ops::Range<usize> {
        let start = self.end_of_before(body).unwrap_or(0);
        start..self.start_of_after(body).unwrap_or(body.len()).max(start)
    }

    pub(crate) fn end_of_before(&self, body: &str) -> Option<usize> {
        let rest = body.strip_prefix(self.before.as_ref()?)?.strip_prefix("\n\n")?;
        Some(body.len() - rest.len())
    }

    pub(crate) fn start_of_after(&self, body: &str) -> Option<usize> {
        let rest = body.trim_end().strip_suffix(self.after.as_ref()?)?;
        rest.ends_with("\n\n").then_some(rest.len())
    }
}
