//! Quotations and code, which are searched for as they stand.

use indexmap::IndexSet;

use super::{
    Claim,
    tokens::{is_in_a_word, normalised},
};
use crate::{check::is_written_without_spaces, sources::on_one_line, text::quote};

/// Each costs a pass over the cited passages.
const PHRASES_MAX: usize = 100;
/// `t` is what is left of `n't`.
const NEGATIONS: [&str; 9] = ["not", "no", "never", "cannot", "without", "t", "nunca", "sin", "ni"];
const MARKS: [(char, &[char]); 8] = [
    ('"', &['"', '”']),
    ('“', &['”', '"']),
    ('„', &['“', '”']),
    ('«', &['»']),
    ('「', &['」']),
    ('『', &['』']),
    ('‘', &['’']),
    ('\'', &['\'']),
];

pub(super) struct Phrases {
    quotations: IndexSet<String>,
    code: IndexSet<String>,
}

/// The cited passages, one after another, so that a quotation may run on into the next.
pub(super) struct Haystack {
    text: String,
    words: String,
}

impl Haystack {
    pub fn of<'a>(contents: impl Iterator<Item = &'a str>) -> Self {
        let text = contents.collect::<Vec<_>>().join(" ");
        Self { words: words(&text), text }
    }

    /// Letter case and punctuation may differ, and it may leave out any words but a negation.
    fn has_quotation(&self, quotation: &str) -> bool {
        let mut rest = self.words.as_str();
        quotation.split("...").map(words).filter(|part| part != " ").enumerate().all(|(index, part)| {
            let Some(at) = rest.find(&part) else { return false };
            // Before the first part, only the nearest word is taken to be left out.
            let mut left_out = rest[..at].rsplit(' ').take(if index == 0 { 1 } else { usize::MAX });
            let drops_a_negation = left_out.any(|word| NEGATIONS.contains(&word));
            // The space that ends one part may open the next.
            rest = &rest[at + part.len() - 1..];
            !drops_a_negation
        })
    }

    /// `2.4` is not in `2.4.1`, nor `--force` in `--force-all`.
    fn has_code(&self, code: &str) -> bool {
        let is_in_a_name = |c: char| is_in_a_word(c) || c == '_';
        let runs_on = |edge: Option<char>, mut beyond: Box<dyn Iterator<Item = char> + '_>| {
            let (next, after) = (beyond.next(), beyond.next());
            let is_digit = |c: Option<char>| c.is_some_and(|c| c.is_ascii_digit());
            edge.is_some_and(is_in_a_name)
                && (next.is_some_and(is_in_a_name)
                    || (next == Some('-') && after.is_some_and(is_in_a_name))
                    || (matches!(next, Some('.' | ',')) && is_digit(edge) && is_digit(after)))
        };
        // A passage's `v2.4` is the version `2.4`.
        let is_a_version = code.starts_with(|c: char| c.is_ascii_digit());
        self.text.match_indices(code).any(|(at, _)| {
            let before = &self.text[..at];
            let before = before.strip_suffix('v').filter(|_| is_a_version).unwrap_or(before);
            !runs_on(code.chars().next(), Box::new(before.chars().rev()))
                && !runs_on(code.chars().next_back(), Box::new(self.text[at + code.len()..].chars()))
        })
    }
}

impl Phrases {
    pub fn of(claim: &Claim<'_>) -> Self {
        let text = normalised(claim.text);
        let quotations = if claim.is_a_quotation {
            vec![without_source_links(&text, claim)]
        } else {
            between_marks(&text)
        };
        let code = claim.code.iter().map(|code| on_one_line(&normalised(code)));
        Self {
            quotations: quotations.into_iter().map(str::to_owned).collect(),
            code: code.filter(|code| !code.is_empty()).collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.quotations.is_empty() && self.code.is_empty()
    }

    pub fn missing_from(&self, haystack: &Haystack) -> Vec<String> {
        let quotations = self.quotations.iter().take(PHRASES_MAX).filter(|it| !haystack.has_quotation(it));
        let code = self.code.iter().take(PHRASES_MAX).filter(|it| !haystack.has_code(it));
        let is_beyond_limit = self.quotations.len().max(self.code.len()) > PHRASES_MAX;
        (quotations.map(|it| format!("the quotation {}", quote(it))))
            .chain(code.map(|it| format!("the code {}", quote(it))))
            .chain(
                is_beyond_limit.then(|| {
                    format!("for all that is known, what it quotes beyond the limit of {PHRASES_MAX}")
                }),
            )
            .collect()
    }
}

/// The links that `source_links` adds to a quotation are not part of it.
fn without_source_links<'t>(text: &'t str, claim: &Claim<'_>) -> &'t str {
    claim.link_targets.iter().rev().fold(text, |text, target| {
        let labelled = text.strip_suffix(')').and_then(|text| text.rsplit_once(" ("));
        labelled.filter(|(_, host)| target.contains(host)).map_or(text, |(rest, _)| rest)
    })
}

/// A double mark that is never closed quotes the rest. A single one is then an apostrophe.
fn between_marks(text: &str) -> Vec<&str> {
    let mut quotations = Vec::new();
    let mut never_closed = Vec::new();
    let mut from = 0;
    for (at, c) in text.char_indices() {
        let Some((_, closers)) = MARKS.iter().find(|(opener, _)| *opener == c && at >= from) else {
            continue;
        };
        let (is_single, rest) = (matches!(c, '\'' | '‘'), &text[at + c.len_utf8()..]);
        let is_straight = matches!(c, '\'' | '"');
        if never_closed.contains(&c)
            || (is_straight && (text[..at].ends_with(is_in_a_word) || rest.starts_with(' ')))
        {
            continue;
        }
        let closes =
            |(at, closer): &(usize, &str)| !is_single || !rest[at + closer.len()..].starts_with(is_in_a_word);
        match rest.match_indices(*closers).find(closes) {
            Some((length, closer)) => {
                quotations.push(&rest[..length]);
                from = text.len() - rest.len() + length + closer.len();
            }
            None if is_single => never_closed.push(c),
            None => {
                quotations.push(rest);
                break;
            }
        }
    }
    quotations
}

/// In lower case, with one space around each word. A script that has no spaces gets one around each character.
fn words(text: &str) -> String {
    let mut words = String::from(" ");
    for c in text.chars().flat_map(char::to_lowercase).chain([' ']) {
        let stands_alone = is_written_without_spaces(c) && c.is_alphanumeric();
        if (stands_alone || !c.is_alphanumeric()) && !words.ends_with(' ') {
            words.push(' ');
        }
        words.extend(c.is_alphanumeric().then_some(c).into_iter().chain(stands_alone.then_some(' ')));
    }
    words
}
