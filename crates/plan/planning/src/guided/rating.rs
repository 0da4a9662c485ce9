//! Rates a small model's sentence by the ways in which such models go wrong: they echo their
//! instructions, say again what they have just said, and drift away from their input.
//!
//! It compares words, so it can tell that a sentence is on the subject, but not that it is true.

use std::collections::HashSet;

use handoff_models::Rating;
use handoff_schemas::{
    check::{self, Inputs},
    job::TextLimits,
};
use indexmap::IndexSet;
use unicode_segmentation::UnicodeSegmentation;

const WORDS_MIN: usize = 5;
/// Words in a row that make a sentence a copy of something else.
const ECHO_WORDS: usize = 4;
const REPEAT_WORDS: usize = 6;
/// Shorter words are mostly grammar, and this much of a longer one is mostly its stem.
const STEM_CHARS: usize = 4;
/// A good sentence takes this share of its stems from the input, and this many that are not yet used.
const GROUNDED_PERCENT_MIN: usize = 50;
const FRESH_STEMS_MIN: usize = 2;

pub struct Rater<'a> {
    limits: &'a TextLimits,
    input_stems: HashSet<String>,
    instructions: Vec<String>,
}

impl<'a> Rater<'a> {
    pub fn new(limits: &'a TextLimits, inputs: &Inputs, instructions: &str) -> Self {
        Self {
            limits,
            input_stems: inputs.values().flat_map(|text| stems(&words(text))).collect(),
            instructions: words(instructions),
        }
    }

    pub fn rate(&self, sentence: &str, so_far: &str) -> Rating {
        let own = words(sentence);
        let earlier = words(so_far);
        let is_unusable = own.len() < WORDS_MIN
            || !is_balanced(sentence)
            || is_a_list(sentence)
            || ends_in_an_abbreviation(sentence)
            || !check::is_plain(sentence, self.limits)
            || share_a_run(&own, &self.instructions, ECHO_WORDS)
            || share_a_run(&own, &earlier, own.len().min(2 * REPEAT_WORDS))
            || stutters(&own);
        if is_unusable {
            return Rating::Unusable;
        }
        let used = stems(&earlier);
        let stems = stems(&own);
        let grounded: Vec<_> = stems
            .iter()
            .filter(|stem| self.input_stems.is_empty() || self.input_stems.contains(*stem))
            .collect();
        let fresh = grounded.iter().filter(|stem| !used.contains(**stem)).count();
        let percent = |count: usize| 100 * count / stems.len().max(1);
        let repeats = share_a_run(&own, &earlier, REPEAT_WORDS);
        if percent(grounded.len()) >= GROUNDED_PERCENT_MIN && fresh >= FRESH_STEMS_MIN && !repeats {
            Rating::Good
        } else {
            Rating::Weak(((percent(grounded.len()) + percent(fresh)) / if repeats { 4 } else { 1 }) as u8)
        }
    }
}

/// The words that carry the inputs' meaning, as written and in lower case.
pub fn input_words(inputs: &Inputs) -> Vec<String> {
    let words = inputs.values().flat_map(|text| text.unicode_words());
    let long =
        words.filter(|word| word.chars().count() >= STEM_CHARS && word.starts_with(char::is_alphabetic));
    let distinct: IndexSet<_> = long.flat_map(|word| [word.to_owned(), word.to_lowercase()]).collect();
    distinct.into_iter().collect()
}

fn words(text: &str) -> Vec<String> {
    text.unicode_words().map(str::to_lowercase).collect()
}

fn stems(words: &[String]) -> HashSet<String> {
    let long = words.iter().filter(|word| word.chars().count() >= STEM_CHARS);
    long.map(|word| word.chars().take(STEM_CHARS).collect()).collect()
}

fn share_a_run(sentence: &[String], other: &[String], length: usize) -> bool {
    sentence.windows(length).any(|run| other.windows(length).any(|theirs| theirs == run))
}

fn stutters(words: &[String]) -> bool {
    let mut seen = HashSet::new();
    !words.windows(ECHO_WORDS).all(|run| seen.insert(run))
}

fn is_balanced(sentence: &str) -> bool {
    let count = |mark: char| sentence.matches(mark).count();
    count('(') == count(')') && count('“') == count('”') && count('"') % 2 == 0 && count('`') % 2 == 0
}

fn is_a_list(sentence: &str) -> bool {
    sentence.contains(": - ") || sentence.matches(" - ").count() > 1
}

/// Such as `e.g.`, or the number of a list's first item.
fn ends_in_an_abbreviation(sentence: &str) -> bool {
    let last = sentence.trim_end_matches('.').rsplit([' ', '.']).next().unwrap_or_default();
    last.chars().count() == 1
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rate(sentence: &str, so_far: &str) -> Rating {
        let inputs =
            Inputs::from([("log".parse().unwrap(), "- Export reports as CSV\n- Fix late reminders".into())]);
        let mut limits = TextLimits::default();
        limits.keywords.forbidden.push("amazing".into());
        Rater::new(&limits, &inputs, "Tell our users what changed.").rate(sentence, so_far)
    }

    #[test]
    fn a_new_sentence_about_the_input_is_good() {
        assert_eq!(rate("Reports can be exported as CSV.", "We fixed the late reminders."), Rating::Good);
    }

    #[test]
    fn a_sentence_that_strays_is_only_a_last_resort() {
        assert!(matches!(rate("Our blockchain delights every single customer.", ""), Rating::Weak(_)));
    }

    #[test]
    fn the_usual_failures_are_never_used() {
        let sentences = [
            "Here we tell our users what changed.",
            "We fixed the late reminders.",
            "Reports and reports and reports and reports export.",
            "Reports can be exported, e.g.",
            "Reports can be exported (as CSV.",
            "These changed: - Export reports - Fix reminders.",
            "Reports have an amazing export now.",
            "Reports are at www.example.org from now on.",
        ];
        for sentence in sentences {
            assert_eq!(rate(sentence, "We fixed the late reminders."), Rating::Unusable, "{sentence}");
        }
    }
}
