//! Cuts a long stretch of text between sentences, or else between words.
//!
//! Unicode's own rules are not used: they change with its versions, and they would cut Thai in mid-word.

use std::ops::Range;

use super::{Form, PASSAGE_BYTES_MAX, Span, trimmed};

pub(super) const CLOSERS: [char; 9] = ['"', '\'', ')', ']', '”', '’', '»', '」', '』'];

/// A stretch is cut at the last end of a sentence within this many characters, or else at the first after them.
const CHARS_WANTED: usize = 500;
/// From here on, a space will do.
const CHARS_BETWEEN_WORDS: usize = 2000;
/// `Dr.`, `Sr.` and `J.` end no sentence.
const ABBREVIATION_CHARS_MAX: usize = 3;

/// A stretch with no letter or digit, such as a rule of dashes, is no passage.
pub(super) fn cut(text: &str, range: Range<usize>, form: Form, spans: &mut Vec<Span>) {
    let mut rest = trimmed(text, range);
    while !rest.is_empty() {
        let end = rest.start + first_length(&text[rest.clone()], form);
        let range = trimmed(text, rest.start..end);
        if text[range.clone()].contains(char::is_alphanumeric) {
            spans.push(Span { range, form });
        }
        rest = trimmed(text, end..rest.end);
    }
}

fn first_length(text: &str, form: Form) -> usize {
    let room = text.floor_char_boundary(PASSAGE_BYTES_MAX);
    let mut sentence_end = None;
    let mut word_end = None;
    for (count, (offset, _)) in text[..room].char_indices().enumerate().skip(1) {
        let long_enough = if count > CHARS_BETWEEN_WORDS { sentence_end.or(word_end) } else { sentence_end };
        if let Some(end) = long_enough.filter(|_| count >= CHARS_WANTED) {
            return end;
        }
        let (before, after) = text.split_at(offset);
        let is_line_break =
            form == Form::JsonStringPart && before.ends_with("\\n") && !after.starts_with("\\n");
        if is_line_break || ends_a_sentence(before, after) {
            sentence_end = Some(offset);
        } else if after.starts_with(char::is_whitespace) || before.ends_with(['、', '，', '；']) {
            word_end = Some(offset);
        }
    }
    // What runs on for all of that room is no word, so it may be cut anywhere.
    if room == text.len() { room } else { sentence_end.or(word_end).unwrap_or(room) }
}

fn ends_a_sentence(before: &str, after: &str) -> bool {
    let before = before.strip_suffix(CLOSERS).unwrap_or(before);
    if before.ends_with(['。', '！', '？', '।', '؟']) {
        return !after.starts_with(CLOSERS);
    }
    let Some(words) = before.strip_suffix(['.', '!', '?']) else { return false };
    let last_word = words.chars().rev().take_while(|c| c.is_alphabetic()).take(ABBREVIATION_CHARS_MAX + 1);
    let last_word: Vec<_> = last_word.collect();
    let is_abbreviation = before.ends_with('.')
        && last_word.len() <= ABBREVIATION_CHARS_MAX
        && last_word.last().is_some_and(|first| first.is_uppercase() || last_word.len() == 1);
    after.starts_with(char::is_whitespace)
        && !after.trim_start().starts_with(char::is_lowercase)
        && !is_abbreviation
}
