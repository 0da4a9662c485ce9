//! Finds what would do more than be read: markup that runs, characters that a reviewer cannot see,
//! mentions that notify, and a model's notes to itself.

use icu_properties::{
    CodePointMapData, CodePointSetData,
    props::{DefaultIgnorableCodePoint, Emoji, GeneralCategory, Script},
};

use super::markdown::Document;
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
) -> Vec<(usize, String)> {
    let prose = || document.blocks.iter().map(|block| (block.offset, block.text.as_str()));
    let html = || document.html.iter().map(|piece| (piece.offset, piece.text.as_str()));
    let code =
        || document.code.iter().filter(|_| code_is_text).map(|piece| (piece.offset, piece.text.as_str()));

    // An entity such as `&#8203;` is hidden only once it is rendered.
    let rendered_hidden = || prose().find_map(|(offset, text)| Some((offset, hidden_character(text)?.1)));
    let found = [
        (Allowance::FrontMatter, opens_with_front_matter(source).then(|| (0, "front matter".to_owned()))),
        (
            Allowance::Html,
            html().next().map(|(offset, text)| (offset, format!("raw HTML ({})", quote(text.trim())))),
        ),
        (
            Allowance::HiddenCharacters,
            (hidden_character(source).or_else(rendered_hidden))
                .map(|(offset, c)| (offset, format!("a hidden character (U+{:04X})", u32::from(c)))),
        ),
        (
            Allowance::Mentions,
            (prose().chain(html()).chain(code())).find_map(|(offset, text)| {
                Some((offset, format!("an @mention ({})", quote(mention(text)?))))
            }),
        ),
        (
            Allowance::ReasoningTags,
            (prose().chain(html()).chain(code())).find_map(|(offset, text)| {
                Some((offset, format!("a reasoning tag ({})", reasoning_mark(text)?)))
            }),
        ),
    ];
    let refused = found.into_iter().filter(|(allowance, _)| !limits.allows(*allowance));
    refused
        .filter_map(|(_, found)| found)
        .map(|(offset, what)| (offset, format!("{what} is not allowed")))
        .collect()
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
        (!joined && length > 0).then(|| &text[at..=at + length])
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
    text.char_indices().find(|&(offset, c)| {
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
