//! `{param}` and `{steps.ID.url}`: the only text that is filled in after the seal.

use std::ops::Range;

use serde_json::Value;

use crate::Name;

const AS_JSON: &str = ":json}";

/// The room kept for each `{steps.ID.url}` when a message's length is checked.
pub const URL_CHARS_RESERVED: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Placeholder {
    Param(Name),
    StepUrl(Name),
}

impl Placeholder {
    /// The step whose address it stands for.
    pub fn step(self) -> Option<Name> {
        match self {
            Self::StepUrl(id) => Some(id),
            Self::Param(_) => None,
        }
    }
}

/// Finds the placeholders in a text. A shell's `${name}`, curl's `%{name}` and `{{name}}` are none.
pub fn find(text: &str) -> impl Iterator<Item = (Range<usize>, Placeholder)> {
    find_in_argument(text).filter(|(range, _)| !text[range.clone()].ends_with(AS_JSON))
}

/// In a command line there is also `{name:json}`.
pub fn find_in_argument(text: &str) -> impl Iterator<Item = (Range<usize>, Placeholder)> {
    scan(text).filter(|(range, _)| !text[..range.start].ends_with(['$', '%']))
}

/// Those of all its words, in order.
pub fn in_command_line(argv: &[String]) -> impl Iterator<Item = Placeholder> {
    argv.iter().flat_map(|word| find_in_argument(word)).map(|(_, found)| found)
}

/// No program reads a request's template, so there `${price}` is a dollar sign and a placeholder.
pub(crate) fn find_in_request(text: &str) -> impl Iterator<Item = (Range<usize>, Placeholder)> {
    scan(text).filter(|(range, _)| !text[range.clone()].ends_with(AS_JSON))
}

fn scan(text: &str) -> impl Iterator<Item = (Range<usize>, Placeholder)> {
    text.match_indices('{').filter_map(|(open, _)| {
        let rest = &text[open + 1..];
        let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c))?;
        let close = ["}", AS_JSON].into_iter().find(|close| rest[end..].starts_with(close))?;
        let inside = Some(&rest[..end]).filter(|_| !text[..open].ends_with('{'))?;
        let placeholder = match inside.strip_prefix("steps.").and_then(|id| id.strip_suffix(".url")) {
            Some(id) => Placeholder::StepUrl(id.parse().ok()?),
            None if inside.starts_with(char::is_alphabetic) => Placeholder::Param(inside.parse().ok()?),
            None => return None,
        };
        Some((open..open + 1 + end + close.len(), placeholder))
    })
}

/// The steps whose addresses a text needs.
pub fn steps_in(text: &str) -> impl Iterator<Item = Name> {
    find(text).filter_map(|(_, placeholder)| placeholder.step())
}

/// Fills in the placeholders that have a value, in one pass, so that a value is never read as one.
pub fn fill(text: &str, value_of: impl Fn(&Placeholder) -> Option<String>) -> String {
    replace(text, find(text), |_, found| value_of(found))
}

/// As [`fill`], for one word of a command line.
pub fn fill_argument(word: &str, value_of: impl Fn(&Placeholder) -> Option<Value>) -> String {
    replace(word, find_in_argument(word), |written, found| {
        value_of(found)
            .map(|value| if written.ends_with(AS_JSON) { value.to_string() } else { param_text(&value) })
    })
}

/// `value_of` is also given the placeholder as it is written.
pub(crate) fn replace(
    text: &str,
    found: impl Iterator<Item = (Range<usize>, Placeholder)>,
    value_of: impl Fn(&str, &Placeholder) -> Option<String>,
) -> String {
    let mut filled = String::with_capacity(text.len());
    let mut copied = 0;
    for (range, placeholder) in found {
        if let Some(value) = value_of(&text[range.clone()], &placeholder) {
            filled.push_str(&text[copied..range.start]);
            filled.push_str(&value);
            copied = range.end;
        }
    }
    filled + &text[copied..]
}

/// A text with one value in place of every `{steps.ID.url}`, to be measured.
pub(crate) fn with_step_urls(text: &str, url: &str) -> String {
    fill(text, |found| match found {
        Placeholder::StepUrl(_) => Some(url.to_owned()),
        Placeholder::Param(_) => None,
    })
}

/// A parameter as a command sees it: a string bare, anything else as JSON.
pub fn param_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_programs_braces_are_left_alone() {
        assert_eq!(find("${HOME} %{http_code} {{name}} { print } {} a{2} {a,b} {open").count(), 0);
    }

    #[test]
    fn an_argument_can_take_a_value_as_json() {
        let filled = fill_argument(r#"{"a":{a:json}} {a}"#, |_| Some(r#"x","b":"y"#.into()));
        assert_eq!(filled, r#"{"a":"x\",\"b\":\"y"} x","b":"y"#);
    }

    #[test]
    fn a_value_is_never_filled_again() {
        let filled = fill("{a} {steps.post.url}", |found| match found {
            Placeholder::Param(_) => Some("{steps.post.url}".into()),
            Placeholder::StepUrl(id) => Some(format!("https://example.org/{id}")),
        });
        assert_eq!(filled, "{steps.post.url} https://example.org/post");
    }
}
