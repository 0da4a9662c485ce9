//! A mail address, with or without a name.

use std::{fmt, str::FromStr};

/// `news@example.org`, or `Our news <news@example.org>`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mailbox {
    pub name: Option<String>,
    pub address: String,
}

impl FromStr for Mailbox {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, address) =
            text.strip_suffix('>').and_then(|text| text.split_once('<')).unwrap_or(("", text));
        let name = name.trim().trim_matches('"');
        let is_made_of = |part: &str, others: &str| {
            let is_word = |word: &str| {
                !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
            };
            part.split('.').all(is_word)
        };
        let is_address = (address.split_once('@')).is_some_and(|(user, host)| {
            user.len() <= 64 && is_made_of(user, "-_+='") && is_made_of(host, "-")
        });
        if address.contains('{') {
            return Err(
                "a mail's addresses are fixed, and take no placeholder. To write to each item's own, use a mail service's API, with kind = \"http\"",
            );
        }
        if !is_address || name.contains(|c: char| c.is_control() || c == '>') {
            return Err(
                r#"expected one address in ASCII, as "news@example.org" or "Our news <news@example.org>""#,
            );
        }
        let name = if name.is_empty() { None } else { Some(name.to_owned()) };
        Ok(Self { name, address: address.to_owned() })
    }
}

impl fmt::Display for Mailbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "{name} <{}>", self.address),
            None => f.write_str(&self.address),
        }
    }
}

crate::stored_as_string!(Mailbox, "@");
