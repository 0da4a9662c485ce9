//! Cuts a text into numerals, words, names and symbols.

use std::ops::Range;

use icu_normalizer::ComposingNormalizerBorrowed;
use icu_properties::{CodePointMapData, props::GeneralCategory};

use crate::check::is_written_without_spaces;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TokenKind {
    /// Digits, with any `.` or `,` between them. A `v` before them is part of it.
    Numeral,
    Word,
    /// `sha256`, `1a2b3c`, `main.rs`, `@ana`
    Name,
    Symbol,
}

#[derive(Debug)]
pub(super) struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    pub lower: String,
    /// No space comes before it.
    pub is_joined: bool,
    start: usize,
}

pub(super) struct Tokens<'a> {
    text: &'a str,
    all: Vec<Token<'a>>,
}

/// One spelling for what looks alike: every script's digits as ASCII, and every dash as a hyphen.
pub(super) fn normalised(text: &str) -> String {
    if text.is_ascii() {
        return text.to_owned();
    }
    let is_digit =
        |code: u32| CodePointMapData::<GeneralCategory>::new().get32(code) == GeneralCategory::DecimalNumber;
    let plain = |c: char| match c {
        '‐' | '‑' | '‒' | '–' | '−' => '-',
        '⁄' => '/',
        '٫' => '.',
        '٬' => ',',
        // Unicode keeps each script's ten digits together and in order.
        _ if !c.is_ascii() && is_digit(c.into()) => {
            let before = (0..u32::from(c)).rev().take_while(|code| is_digit(*code)).count();
            char::from(b'0' + (before % 10) as u8)
        }
        _ => c,
    };
    ComposingNormalizerBorrowed::new_nfkc().normalize(text).chars().map(plain).collect()
}

impl<'a> Tokens<'a> {
    pub fn of(text: &'a str) -> Self {
        let mut all = Vec::new();
        let mut rest = text.trim_start();
        let mut last_end = usize::MAX;
        while let Some(first) = rest.chars().next() {
            let start = text.len() - rest.len();
            let (kind, length) = first_token(&text[..start], rest, first);
            let written = &rest[..length];
            all.push(Token {
                kind,
                text: written,
                lower: written.to_lowercase(),
                is_joined: start == last_end,
                start,
            });
            last_end = start + length;
            rest = rest[length..].trim_start();
        }
        Self { text, all }
    }

    pub fn get(&self, at: usize) -> Option<&Token<'a>> {
        self.all.get(at)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Token<'a>> {
        self.all.iter()
    }

    /// In lower case. It is empty past either end, so `at.wrapping_sub(1)` needs no check.
    pub fn word(&self, at: usize) -> &str {
        self.get(at).map_or("", |token| &token.lower)
    }

    /// The same, but only if no space comes before it.
    pub fn joined(&self, at: usize) -> &str {
        self.get(at).filter(|token| token.is_joined).map_or("", |token| &token.lower)
    }

    pub fn is_numeral(&self, at: usize) -> bool {
        self.get(at).is_some_and(|token| token.kind == TokenKind::Numeral)
    }

    /// A numeral of digits alone, as many as `lengths` allows.
    pub fn integer(&self, at: usize, lengths: std::ops::RangeInclusive<usize>) -> Option<u32> {
        let digits = self.word(at);
        (self.is_numeral(at) && lengths.contains(&digits.len())).then(|| digits.parse().ok())?
    }

    pub fn written(&self, tokens: Range<usize>) -> &'a str {
        let last = &self.all[tokens.end - 1];
        &self.text[self.all[tokens.start].start..last.start + last.text.len()]
    }
}

pub(super) fn is_in_a_word(c: char) -> bool {
    c.is_alphanumeric() && !is_written_without_spaces(c)
}

fn length_of(text: &str, is_part: impl Fn(char) -> bool) -> usize {
    text.find(|c| !is_part(c)).unwrap_or(text.len())
}

fn first_token(before: &str, text: &str, first: char) -> (TokenKind, usize) {
    if first == '@' && !before.ends_with(|c| is_in_a_word(c) || c == '/') {
        let length = length_of(&text[1..], |c| is_in_a_word(c) || c == '_');
        return if length > 0 { (TokenKind::Name, 1 + length) } else { (TokenKind::Symbol, 1) };
    }
    if text.strip_prefix("--").is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_lowercase()))
        && !before.ends_with(|c| is_in_a_word(c) || c == '-')
    {
        return (TokenKind::Name, length_of(text, |c| is_in_a_word(c) || c == '-'));
    }
    // `.5`
    if first == '.'
        && numeral_length(&text[1..]) > 0
        && before.chars().next_back().is_none_or(|c| " ($€£-".contains(c))
    {
        return (TokenKind::Numeral, 1 + numeral_length(&text[1..]));
    }
    if !is_in_a_word(first) {
        return (if first.is_alphabetic() { TokenKind::Word } else { TokenKind::Symbol }, first.len_utf8());
    }
    // Only from the start of a run of such characters, or `a-a-a-…` would be read again from each `a`.
    if !before.ends_with(is_in_a_dotted_name)
        && let Some(length) = dotted_name(text)
    {
        return (TokenKind::Name, length);
    }
    let word = length_of(text, is_in_a_word);
    let has_digit = |part: &str| part.contains(|c: char| c.is_ascii_digit());
    let marker = usize::from(matches!(first, 'v' | 'V'));
    let digits = up_to_a_date(before, &text[marker..]);
    if digits > 0 {
        let end = marker + digits;
        let letters = &text[end..end + length_of(&text[end..], is_in_a_word)];
        let is_a_time = letters.starts_with('T') && text[end + letters.len()..].starts_with(':');
        if !has_digit(letters) || is_a_time {
            return (TokenKind::Numeral, end);
        }
        return (TokenKind::Name, end + letters.len());
    }
    if first == 'T' && before.ends_with(|c: char| c.is_ascii_digit()) {
        return (TokenKind::Word, 1);
    }
    match text[..word].rfind(|c: char| !c.is_ascii_digit()) {
        _ if !has_digit(&text[..word]) => (TokenKind::Word, word),
        // `python3.11`
        Some(last_letter) => {
            let digits_start = text.ceil_char_boundary(last_letter + 1);
            let version = numeral_length(&text[digits_start..]);
            let version = text[digits_start..digits_start + version].split(',').next().unwrap_or_default();
            (TokenKind::Name, digits_start + version.len())
        }
        None => (TokenKind::Name, word),
    }
}

fn numeral_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let is_part = |at: &usize| {
        bytes[*at].is_ascii_digit()
            || (*at > 0 && b".,".contains(&bytes[*at]) && bytes.get(at + 1).is_some_and(u8::is_ascii_digit))
    };
    (0..bytes.len()).take_while(is_part).count()
}

/// The length of a numeral. In a CSV's `2026-12-21,318` or `31,2026-12-21`, the comma is no part of one.
fn up_to_a_date(before: &str, text: &str) -> usize {
    let whole = numeral_length(text);
    let is_digit = |c: char| c.is_ascii_digit();
    // The two parts of a date before its last, or the hour before a time's minutes.
    let ends_a_date = |mark: char, parts: usize| {
        let earlier = (0..parts).try_fold(before, |rest, _| {
            rest.strip_suffix(mark)
                .filter(|rest| rest.ends_with(is_digit))
                .map(|rest| rest.trim_end_matches(is_digit))
        });
        earlier.is_some()
    };
    let opens_a_date = |mark: char, parts: usize| {
        let later = (0..parts).try_fold(&text[whole..], |rest, _| {
            rest.strip_prefix(mark)
                .filter(|rest| rest.starts_with(is_digit))
                .map(|rest| rest.trim_start_matches(is_digit))
        });
        later.is_some()
    };
    const FORMS: [(char, usize); 3] = [('-', 2), ('/', 2), (':', 1)];
    let comma = if FORMS.into_iter().any(|(mark, parts)| ends_a_date(mark, parts)) {
        text[..whole].find(',')
    } else {
        text[..whole].rfind(',').filter(|_| FORMS.into_iter().any(|(mark, parts)| opens_a_date(mark, parts)))
    };
    comma.unwrap_or(whole)
}

fn is_in_a_dotted_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_.".contains(c)
}

/// `example.org`, `main.rs` or `app-1.2.tar.gz`.
fn dotted_name(text: &str) -> Option<usize> {
    let name = text[..length_of(text, is_in_a_dotted_name)].trim_end_matches(['.', '-', '_']);
    let (stem, ending) = name.rsplit_once('.')?;
    let is_an_ending = ending.len() >= 2 && ending.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_whole = !text[name.len()..].starts_with(is_in_a_word);
    (is_an_ending && is_whole && !stem.ends_with('.')).then_some(name.len())
}
