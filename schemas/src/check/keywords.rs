//! Finds whole words and phrases, whatever their letter case, spacing or Unicode form.

use icu_normalizer::ComposingNormalizerBorrowed;
use icu_properties::{CodePointMapData, props::LineBreak};

pub struct Searchable(String);

impl Searchable {
    pub fn new(text: &str) -> Self {
        let folded = ComposingNormalizerBorrowed::new_nfkc().normalize(text).to_lowercase().replace('’', "'");
        Self(crate::text::on_one_line(&folded))
    }

    pub fn holds(&self, phrase: &str) -> bool {
        let Self(phrase) = Self::new(phrase);
        let first = phrase.chars().next();
        let last = phrase.chars().next_back();
        self.0.match_indices(&phrase).any(|(start, _)| {
            let before = &self.0[..start];
            let after = &self.0[start + phrase.len()..];
            !in_one_word(before.chars().next_back(), first) && !in_one_word(last, after.chars().next())
        })
    }
}

fn in_one_word(left: Option<char>, right: Option<char>) -> bool {
    [left, right].into_iter().all(|c| c.is_some_and(|c| c.is_alphanumeric() && !is_written_without_spaces(c)))
}

/// Chinese, Japanese, Thai and their kin, and Korean, whose particles join the word before them.
pub(crate) fn is_written_without_spaces(c: char) -> bool {
    !c.is_ascii()
        && matches!(
            CodePointMapData::<LineBreak>::new().get(c),
            LineBreak::Ideographic
                | LineBreak::ConditionalJapaneseStarter
                | LineBreak::ComplexContext
                | LineBreak::H2
                | LineBreak::H3
        )
}
