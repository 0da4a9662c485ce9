//! Which language's numbers a text or a passage has.
//!
//! A passage is often a few words, too few for the language check's detector. It is enough to tell English from
//! Spanish by their commonest words, and to know when neither shows.

use super::tokens::Tokens;
use crate::job::Language;

const ENGLISH: [&str; 26] = [
    "you", "we", "can", "this", "will", "not", "the", "and", "of", "to", "in", "is", "was", "for", "with",
    "on", "by", "from", "are", "were", "at", "that", "it", "now", "have", "than",
];
const SPANISH: [&str; 20] = [
    "el", "la", "los", "las", "de", "del", "y", "en", "que", "un", "una", "con", "por", "para", "es", "se",
    "al", "más", "fue", "hay",
];
const DECIMAL_COMMA: [&str; 24] = [
    "cat", "ces", "dan", "deu", "ell", "eus", "fin", "fra", "glg", "hun", "ind", "ita", "nld", "nob", "nor",
    "pol", "por", "ron", "rus", "spa", "swe", "tur", "ukr", "vie",
];
const DECIMAL_POINT: [&str; 7] = ["eng", "heb", "hin", "jpn", "kor", "tha", "zho"];
/// Where Spanish is written with a decimal point.
const POINT_IN_SPANISH: [&str; 9] = ["-mx", "-us", "-pr", "-do", "-gt", "-hn", "-ni", "-pa", "-sv"];

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Locale {
    /// Its three-letter code.
    language: Option<&'static str>,
    pub decimal_mark: Option<char>,
    /// A passage showed no language, and is taken to be in that of the text.
    pub is_a_guess: bool,
}

impl Locale {
    pub fn of_text(tokens: &Tokens<'_>, planned: Option<&Language>) -> Self {
        planned.map(Self::of_language).or_else(|| Self::by_words(tokens)).unwrap_or_default()
    }

    pub fn of_passage(tokens: &Tokens<'_>, of_text: Option<&Language>) -> Self {
        let of_text = of_text.map(Self::of_language).unwrap_or_default();
        match Self::by_words(tokens) {
            Some(found) if found.language == of_text.language => of_text,
            Some(found) => found,
            None => Self { is_a_guess: true, ..of_text },
        }
    }

    pub fn may_be_english(self) -> bool {
        self.is_a_guess || matches!(self.language, None | Some("eng"))
    }

    pub fn may_be_spanish(self) -> bool {
        self.is_a_guess || matches!(self.language, None | Some("spa"))
    }

    pub fn is_spanish(self) -> bool {
        self.language == Some("spa")
    }

    pub fn of_language(language: &Language) -> Self {
        let locale = Self::of_code(language.three_letter_code());
        let tag = language.to_string().to_lowercase();
        let has_point = locale.is_spanish() && POINT_IN_SPANISH.iter().any(|region| tag.ends_with(region));
        if has_point { Self { decimal_mark: Some('.'), ..locale } } else { locale }
    }

    fn of_code(code: &'static str) -> Self {
        let marks = [(DECIMAL_COMMA.contains(&code), ','), (DECIMAL_POINT.contains(&code), '.')];
        let decimal_mark = marks.into_iter().find_map(|(is_used, mark)| is_used.then_some(mark));
        Self { language: Some(code), decimal_mark, is_a_guess: false }
    }

    fn by_words(tokens: &Tokens<'_>) -> Option<Self> {
        let count =
            |words: &[&str]| tokens.iter().filter(|token| words.contains(&token.lower.as_str())).count();
        let (english, spanish) = (count(&ENGLISH), count(&SPANISH));
        [(english > 2 * spanish, "eng"), (spanish > 2 * english, "spa")]
            .into_iter()
            .find_map(|(is_clear, code)| is_clear.then(|| Self::of_code(code)))
    }
}
