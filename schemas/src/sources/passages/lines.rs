//! The passages of plain text. Each line is one, unless it only goes on from the line above.

use std::ops::Range;

use super::{Form, Span, json, sentences, trimmed};

/// Nobody wraps prose to fewer characters than this.
const WRAP_WIDTH_MIN: usize = 50;
/// How much sooner than they must a person may break a line.
const WRAP_SLACK: usize = 12;

/// A line that ends in one of these has not ended its sentence.
const DANGLING_WORDS: &str = "a an the that and or but not no of to in on for with by from than if is are was were will \
    el la los las un una que y o pero de del en con por para al es";

struct Line {
    /// Without the space around it.
    range: Range<usize>,
    is_indented: bool,
}

pub(super) fn cut(text: &str) -> Vec<Span> {
    let mut spans = Vec::new();
    let mut paragraph = Vec::new();
    let mut start = 0;
    let line_end = if text.contains('\n') { '\n' } else { '\r' };
    for written in text.split_inclusive(line_end).chain([""]) {
        let range = trimmed(text, start..start + written.len());
        if range.is_empty() {
            cut_paragraph(text, &paragraph, &mut spans);
            paragraph.clear();
        } else {
            paragraph.push(Line { is_indented: range.start > start, range });
        }
        start += written.len();
    }
    spans
}

fn cut_paragraph(text: &str, lines: &[Line], spans: &mut Vec<Span>) {
    let text_of = |line: &Line| &text[line.range.clone()];
    // One such line may be a date, as in `3. Mai`.
    let is_numbered = lines.iter().filter(|line| after_number(text_of(line)).is_some()).nth(1).is_some();
    let marker_bytes = |line: &Line| {
        let whole = text_of(line);
        let rest = after_bullet(whole).or_else(|| after_number(whole).filter(|_| is_numbered));
        rest.map(|rest| whole.len() - rest.len())
    };
    let mut rest = lines;
    while let [first, following @ ..] = rest {
        let (start, count) = if let Some(words) = after_heading_marks(text_of(first)) {
            (first.range.end - words.len(), 1)
        } else if let Some(marker) = marker_bytes(first) {
            let goes_on = |(above, line): &(&Line, &Line)| {
                marker_bytes(line).is_none() && (line.is_indented || runs_on(text_of(above), text_of(line)))
            };
            (first.range.start + marker, 1 + rest.iter().zip(following).take_while(goes_on).count())
        } else {
            let is_plain =
                |line: &&Line| marker_bytes(line).is_none() && after_heading_marks(text_of(line)).is_none();
            let (plain, later) = rest.split_at(rest.iter().take_while(is_plain).count());
            cut_plain_lines(text, plain, spans);
            rest = later;
            continue;
        };
        sentences::cut(text, start..rest[count - 1].range.end, Form::Text, spans);
        rest = &rest[count..];
    }
}

fn cut_plain_lines(text: &str, lines: &[Line], spans: &mut Vec<Span>) {
    if let [first, .., last] = lines
        && is_wrapped_prose(text, lines)
    {
        return sentences::cut(text, first.range.start..last.range.end, Form::Text, spans);
    }
    let text_of = |line: &Line| &text[line.range.clone()];
    for run in lines.chunk_by(|above, line| runs_on(text_of(above), text_of(line))) {
        // Half of a sentence can say the opposite of the whole. The lines of a log seldom make a whole one.
        if let [first, .., last] = run
            && ends_a_sentence(text_of(last))
            && !text_of(first).starts_with(char::is_lowercase)
        {
            sentences::cut(text, first.range.start..last.range.end, Form::Text, spans);
            continue;
        }
        for line in run.iter().filter(|line| !is_a_fence(text_of(line))) {
            match json::cut_line(text, line.range.clone()) {
                Some(item) => spans.extend(item),
                None => sentences::cut(text, line.range.clone(), Form::Text, spans),
            }
        }
    }
}

/// Whether a sentence seems to go on from one line to the next.
fn runs_on(above: &str, line: &str) -> bool {
    let line = line.trim_start_matches(['>', ' ']);
    let last_word = above.rsplit(' ').next().unwrap_or_default();
    let is_unfinished = above.ends_with(',') || DANGLING_WORDS.split(' ').any(|word| word == last_word);
    !ends_a_sentence(above)
        && !has_a_label(line)
        && !line.starts_with(['{', '"'])
        && (is_unfinished || line.starts_with(char::is_lowercase))
}

fn ends_a_sentence(line: &str) -> bool {
    line.trim_end_matches(sentences::CLOSERS).ends_with(['.', '!', '?', ':'])
}

/// As in `server: stop early`.
fn has_a_label(line: &str) -> bool {
    line.split(' ').next().is_some_and(|word| word.ends_with(':'))
}

fn is_a_fence(line: &str) -> bool {
    line.strip_prefix("```").is_some_and(|label| !label.contains([' ', '`']))
}

/// Each line is as full as the longest allows, a sentence runs over a break, and the last line ends one.
fn is_wrapped_prose(text: &str, lines: &[Line]) -> bool {
    let texts = || lines.iter().map(|line| &text[line.range.clone()]);
    let breaks = || texts().zip(texts().skip(1));
    let width = texts().map(|line| line.chars().count()).max().unwrap_or(0);
    let is_full = |(line, next): (&str, &str)| {
        let next_word = next.chars().take_while(|c| !c.is_whitespace()).count();
        line.chars().count() + 1 + next_word + WRAP_SLACK > width
    };
    width >= WRAP_WIDTH_MIN
        && texts().next_back().is_some_and(ends_a_sentence)
        && breaks().all(is_full)
        && breaks().any(|(line, _)| !ends_a_sentence(line))
        // Commit subjects can have all of that by chance.
        && texts().filter(|line| has_a_label(line)).count() * 2 <= lines.len()
}

fn after_bullet(line: &str) -> Option<&str> {
    line.strip_prefix(['-', '*', '•'])?.strip_prefix([' ', '\t'])
}

fn after_number(line: &str) -> Option<&str> {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
    (1..=3).contains(&(line.len() - rest.len())).then_some(rest)?.strip_prefix(['.', ')'])?.strip_prefix(' ')
}

fn after_heading_marks(line: &str) -> Option<&str> {
    line.strip_prefix('#')?.trim_start_matches('#').strip_prefix(' ')
}
