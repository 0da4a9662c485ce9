//! Checks what a plan says of an artifact: its title, language, tags and outline.

use std::collections::HashSet;

use super::{
    Faults, Searchable, hazards, links,
    markdown::{Document, split_heading},
};
use crate::{
    decision::Content,
    job::{Allowance, Artifact, Outline, TextLimits},
    text::{list, quote},
};

pub const TITLE_CHARS_MAX: usize = 200;
pub const TAG_CHARS_MAX: usize = 50;
const KEYWORDS_MAX: usize = 50;

pub(crate) fn content(artifact: &Artifact, content: &Content) -> Faults {
    let limits = artifact.limits();
    let mut faults = Faults::default();
    if let Some(language) =
        limits.language.as_ref().filter(|language| content.language.as_ref() != Some(language))
    {
        faults.add(format!("`language` must be `{language}`"));
    }
    if content.keywords.len() > KEYWORDS_MAX {
        faults.add(format!("there are more than {KEYWORDS_MAX} keywords"));
    }
    if !artifact.is_article() {
        if content.title.is_some() || !content.tags.is_empty() || !content.outline.is_empty() {
            faults.add("a message has no title, tags or outline");
        }
        return faults;
    }

    match &content.title {
        Some(title) => faults.extend(line_faults("the title", title, TITLE_CHARS_MAX, limits)),
        None => faults.add("the title is missing"),
    }

    if !limits.tags.count().contains(content.tags.len()) {
        faults.add(format!("there are {} tags; allowed: {}", content.tags.len(), limits.tags.count()));
    }
    let mut seen = HashSet::new();
    faults.extend(content.tags.iter().flat_map(|tag| match &limits.tags.allowed {
        Some(allowed) if !allowed.contains(tag) => {
            vec![format!("the tag {} is not one of {}", quote(tag), list(allowed))]
        }
        _ if !seen.insert(tag.to_lowercase()) => vec![format!("the tag {} is repeated", quote(tag))],
        _ => tag_faults(tag, limits),
    }));

    match &limits.outline {
        Outline::Fixed(headings) if *headings == content.outline => {}
        Outline::Fixed(headings) => faults.add(format!("the outline must be {}", list(headings))),
        chosen if !chosen.count().contains(content.outline.len()) => {
            faults.add(format!(
                "the outline has {} headings; allowed: {}",
                content.outline.len(),
                chosen.count()
            ));
        }
        Outline::Chosen(_) => {
            faults.extend(content.outline.iter().flat_map(|heading| heading_faults(heading, limits)))
        }
    }
    faults
}

pub(crate) fn tag_faults(tag: &str, limits: &TextLimits) -> Vec<String> {
    let mut faults = line_faults("the tag", tag, TAG_CHARS_MAX, limits);
    // Site generators make a folder of each tag.
    if tag.contains(['/', '\\', ',']) || tag.starts_with('.') {
        faults.push(format!("the tag {} holds a slash or a comma, or starts with a dot", quote(tag)));
    }
    faults
}

pub(crate) fn heading_faults(heading: &str, limits: &TextLimits) -> Vec<String> {
    match split_heading(heading) {
        Some((_, text)) => line_faults("the heading", text, TITLE_CHARS_MAX, limits),
        None => vec![format!(r###"{} is not a Markdown heading, such as "## Summary""###, quote(heading))],
    }
}

/// Whether a line holds only words that the job allows: no markup, link or forbidden word.
pub fn is_plain(line: &str, limits: &TextLimits) -> bool {
    line_faults("", line, usize::MAX, limits).is_empty()
}

/// A title, tag or heading is one line of plain words.
pub(super) fn line_faults(what: &str, line: &str, chars_max: usize, limits: &TextLimits) -> Vec<String> {
    let about = |fault: &str| format!("{what} {}: {fault}", quote(line));
    if line.trim().is_empty() || line.trim() != line || line.contains(['\n', '\r', '\t']) {
        return vec![about("it must be one line of text, with no space around it")];
    }
    if line.chars().count() > chars_max {
        return vec![about(&format!("it is longer than {chars_max} characters"))];
    }
    let document = Document::parse(line);
    let mut faults: Vec<_> =
        hazards::find(line, &document, limits, true).iter().map(|(_, f)| about(f)).collect();
    // Some themes put a title on the page unescaped, where backticks protect nothing and a tag need not close.
    let opens_a_tag = line
        .split('<')
        .skip(1)
        .any(|rest| rest.starts_with(|c: char| c.is_alphabetic() || "/!?".contains(c)));
    if opens_a_tag && document.html.is_empty() && !limits.allows(Allowance::Html) {
        faults.push(about("raw HTML is not allowed"));
    }
    if !links::find(&document, true).is_empty() {
        faults.push(about("a link is not allowed here"));
    }
    let words = Searchable::new(&document.visible);
    let forbidden = limits.keywords.forbidden.iter().filter(|keyword| words.holds(keyword));
    faults.extend(forbidden.map(|keyword| about(&format!("the word {} is forbidden", quote(keyword)))));
    faults
}
