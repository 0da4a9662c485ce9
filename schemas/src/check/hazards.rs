//! Finds what would do more than be read: markup that runs, characters that a reviewer cannot see,
//! mentions that notify, and a model's notes to itself.

use icu_properties::{
    CodePointMapData, CodePointSetData,
    props::{DefaultIgnorableCodePoint, Emoji, GeneralCategory, Script},
};

use super::{Fault, Rule, markdown::Document};
use crate::{
    job::{Allowance, TextLimits},
    text::quote,
};

const REASONING_MARKS: [&str; 12] = [
    "<think",
    "</think",
    "<reasoning",
    "</reasoning",
    "<thought",
    "</thought",
    "<scratchpad",
    "<|",
    "[think]",
    "[/think]",
    "[inst]",
    "[/inst]",
];

/// The first of each kind of hazard that the job does not allow, with its offset.
pub(super) fn find(
    source: &str,
    document: &Document,
    limits: &TextLimits,
    code_is_text: bool,
) -> Vec<(usize, Fault)> {
    let code = if code_is_text { document.code.as_slice() } else { &[] };
    let prose = || document.blocks.iter().map(|block| (block.offset, block.text.as_str()));
    let all = || {
        prose()
            .chain(document.html.iter().chain(code).map(|fragment| (fragment.offset, fragment.text.as_str())))
    };

    let mut faults = Vec::new();
    let mut refuse = |rule, offset, what: &str| {
        faults.push((offset, Fault::new(rule, format!("{what} is not allowed"))));
    };
    if !limits.allows(Allowance::FrontMatter) && opens_with_front_matter(source) {
        refuse(Rule::FrontMatter, 0, "front matter");
    }
    if !limits.allows(Allowance::Html)
        && let Some(html) = document.html.first()
    {
        refuse(Rule::Html, html.offset, &format!("raw HTML ({})", quote(html.text.trim())));
    }
    // An entity such as `&#8203;` is hidden only once it is rendered.
    let rendered_hidden = || prose().find_map(|(offset, text)| Some((offset, hidden_character(text)?.1)));
    if !limits.allows(Allowance::HiddenCharacters)
        && let Some((offset, c)) = hidden_character(source).or_else(rendered_hidden)
    {
        refuse(Rule::HiddenCharacter, offset, &format!("a hidden character (U+{:04X})", u32::from(c)));
    }
    if !limits.allows(Allowance::Mentions)
        && let Some((offset, name)) = all().find_map(|(offset, text)| Some((offset, mention(text)?)))
    {
        refuse(Rule::Mention, offset, &format!("an @mention ({})", quote(name)));
    }
    if !limits.allows(Allowance::ReasoningTags)
        && let Some((offset, mark)) = all().find_map(|(offset, text)| Some((offset, reasoning_mark(text)?)))
    {
        refuse(Rule::ReasoningTag, offset, &format!("a reasoning tag ({mark})"));
    }
    faults
}

/// Hugo, Jekyll, Zola and Forem run these, even inside a code block.
pub(super) fn template_markup(source: &str) -> Option<usize> {
    ["{{", "{%"].iter().filter_map(|mark| source.find(mark)).min()
}

pub(super) fn opens_with_front_matter(source: &str) -> bool {
    let start = source.trim_start();
    let is_json = start.strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"'));
    is_json || ["---", "+++", "#+"].iter().any(|fence| start.starts_with(fence))
}

pub(super) fn mention(text: &str) -> Option<&str> {
    text.match_indices('@').find_map(|(at, _)| {
        // After a letter or a slash, it is part of a mail address or of a link.
        let joined = text[..at].ends_with(|c: char| c.is_ascii_alphanumeric() || c == '/');
        let rest = &text[at + 1..];
        let length = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
        if joined || length == 0 { None } else { Some(&text[at..=at + length]) }
    })
}

fn reasoning_mark(text: &str) -> Option<&'static str> {
    let text = text.to_ascii_lowercase();
    REASONING_MARKS.into_iter().find(|mark| text.contains(mark))
}

/// Whether a character shows nothing of itself, or moves the text around it.
pub fn is_hidden(c: char) -> bool {
    use GeneralCategory::{Control, LineSeparator, ParagraphSeparator, PrivateUse};
    if c.is_ascii() {
        return c.is_ascii_control() && c != '\n' && c != '\t';
    }
    let category = CodePointMapData::<GeneralCategory>::new().get(c);
    matches!(category, Control | LineSeparator | ParagraphSeparator | PrivateUse)
        || CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(c)
        || ('\u{fff9}'..='\u{fffb}').contains(&c)
}

fn hidden_character(text: &str) -> Option<(usize, char)> {
    hidden_characters(text).next()
}

pub(super) fn hidden_characters(text: &str) -> impl Iterator<Item = (usize, char)> {
    text.char_indices().filter(|&(offset, c)| {
        let neighbours =
            || (text[..offset].chars().next_back(), text[offset + c.len_utf8()..].chars().next());
        is_hidden(c) && !is_part_of_the_writing(c, neighbours())
    })
}

/// Windows line ends, the joiners of emoji, and the joiners that Persian and Indic spelling need.
fn is_part_of_the_writing(c: char, (before, after): (Option<char>, Option<char>)) -> bool {
    let is_emoji = |c: char| !c.is_ascii() && CodePointSetData::new::<Emoji>().contains(c);
    let needs_joiners = |c: char| {
        let script = CodePointMapData::<Script>::new().get(c);
        !matches!(script, Script::Latin | Script::Greek | Script::Cyrillic | Script::Han)
            && !matches!(script, Script::Common | Script::Inherited | Script::Unknown)
            && !is_hidden(c)
    };
    match c {
        '\r' => after == Some('\n'),
        '\u{fe0e}' | '\u{fe0f}' => before.is_some_and(is_emoji) || after == Some('\u{20e3}'),
        '\u{200d}' if after.is_some_and(is_emoji) => before.is_some_and(|c| is_emoji(c) || c == '\u{fe0f}'),
        '\u{200c}' | '\u{200d}' => before.is_some_and(needs_joiners),
        _ => false,
    }
}
