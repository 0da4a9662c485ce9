//! A language that ISO 639 knows, kept as it was written.

use std::{fmt, str::FromStr};

use crate::text::quote;

/// A language tag, such as `en`, `es` or `pt-BR`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Language {
    tag: String,
    iso: isolang::Language,
}

impl Language {
    pub fn english_name(&self) -> &'static str {
        self.iso.to_name()
    }

    pub(crate) fn three_letter_code(&self) -> &'static str {
        self.iso.to_639_3()
    }
}

impl FromStr for Language {
    type Err = String;

    fn from_str(tag: &str) -> Result<Self, String> {
        let well_formed = tag.len() <= 35 && tag.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        let primary = tag.split('-').next().unwrap_or_default();
        let iso = isolang::Language::from_639_1(primary).or_else(|| isolang::Language::from_639_3(primary));
        match iso {
            Some(iso) if well_formed => Ok(Self { tag: tag.to_owned(), iso }),
            _ => Err(format!(r#"{} is not a language code, such as "en", "es" or "pt-BR""#, quote(tag))),
        }
    }
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.tag)
    }
}

crate::stored_as_string!(Language, "^[a-z]{2,3}(-[A-Za-z0-9-]*)?$");
