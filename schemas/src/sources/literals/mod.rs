//! Finds the literals of a text, and looks for each in the passages that the text cites.
//!
//! A text and a passage are read in the same way, into [`Reading`]s. A reading says which facts would bear it out
//! if it is the text's, and which it shows if it is a passage's. So `1,000` finds `1000`, and `4 de enero` finds
//! `2027-01-04`, by looking up a key.

mod addresses;
mod dates;
mod locale;
mod number_words;
mod numbers;
mod phrases;
mod quantities;
mod tokens;

use std::collections::HashMap;

use chrono::NaiveDate;
use indexmap::IndexSet;
use locale::Locale;
use phrases::Phrases;
use tokens::{Token, TokenKind, Tokens};

use super::{
    Passage,
    blocks::{Block, BlockKind},
};
use crate::{job::Language, text::quote};

/// What a passage may show.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Fact {
    /// As it is written, in lower case: a version, a hash, a file's name, a time, or what has no one value.
    Spelling(String),
    /// A number whose last zeros count, since `1.10` may be a version.
    Digits(String),
    /// A number without those zeros.
    Value(String),
    /// The same, where a unit or a separator shows that it is a quantity.
    Quantity(String),
    /// A value, or a spelling, with its unit. The unit of a bare number is empty.
    Amount(String, &'static str),
    /// A unit that may be that of a bare number near it.
    Unit(&'static str),
    /// `#12`
    Reference(String),
    Date {
        year: Option<u32>,
        month: u32,
        day: Option<u32>,
    },
    /// A month, or a day of it, that is given with no year.
    Yearless {
        month: u32,
        day: Option<u32>,
    },
    Address(String),
}

/// A few tokens that are one literal, or that could bear one out.
#[derive(Default)]
struct Reading {
    tokens: usize,
    /// It is borne out by all the facts of any one of these. With none, it is not a literal.
    needs: Vec<Vec<Fact>>,
    shows: Vec<Fact>,
}

impl Reading {
    fn of_one_fact(tokens: usize, fact: Fact) -> Self {
        Self { tokens, needs: vec![vec![fact.clone()]], shows: vec![fact] }
    }
}

struct Literal {
    written: String,
    needs: Vec<Vec<Fact>>,
}

/// A block, a heading, a title or a tag.
pub(super) struct Claim<'a> {
    text: &'a str,
    is_a_quotation: bool,
    code: &'a [String],
    link_targets: &'a [String],
}

impl<'a> Claim<'a> {
    pub fn of_block(block: &'a Block) -> Self {
        let is_a_quotation = block.kind == BlockKind::Quotation;
        Self { text: &block.text, is_a_quotation, code: &block.code, link_targets: &block.link_targets }
    }

    pub fn of_line(text: &'a str) -> Self {
        Self { text, is_a_quotation: false, code: &[], link_targets: &[] }
    }

    pub fn saying(self, text: &'a str) -> Self {
        Self { text, ..self }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    /// The text's, if its plan names one.
    pub language: Option<&'a Language>,
    /// The slot's, which counts as shown.
    pub date: NaiveDate,
}

impl Context<'_> {
    /// For each claim, its literals that are not in `passages`, worded for a message.
    ///
    /// The passages are read once, however many literals there are, and not at all if there are none.
    pub fn missing(self, claims: &[Claim<'_>], passages: &[Passage<'_>]) -> Vec<Vec<String>> {
        let literals: Vec<_> = claims.iter().map(|claim| self.literals(claim)).collect();
        let phrases: Vec<_> = claims.iter().map(Phrases::of).collect();
        let wanted = literals.iter().flatten().flat_map(|literal| literal.needs.iter().flatten());
        let mut is_shown: HashMap<_, _> = wanted.map(|fact| (fact, false)).collect();
        let has_phrases = phrases.iter().any(|phrases| !phrases.is_empty());
        let needs_passages = has_phrases || !is_shown.is_empty();
        let contents: Vec<_> = passages
            .iter()
            .take_while(|_| needs_passages)
            .map(|it| tokens::normalised(&it.content()))
            .collect();

        let wants_addresses =
            is_shown.keys().any(|fact| matches!(fact, Fact::Address(_) | Fact::Reference(_)));
        let wants_facts = !is_shown.is_empty();
        let mut show = |fact: Fact| {
            if let Some((wanted, _)) = is_shown.get_key_value(&fact) {
                is_shown.insert(*wanted, true);
            }
        };
        dates::of_slot(self.date).into_iter().for_each(&mut show);
        for content in contents.iter().take_while(|_| wants_facts) {
            let tokens = Tokens::of(content);
            read(&tokens, Locale::of_passage(&tokens, self.language), |_, reading| {
                reading.shows.into_iter().for_each(&mut show)
            });
            if wants_addresses {
                addresses::shown(content).for_each(&mut show);
            }
        }

        let haystack = has_phrases.then(|| phrases::Haystack::of(&contents));
        let missing_of = |(literals, phrases): (&Vec<Literal>, &Phrases)| {
            let is_borne_out =
                |it: &&Literal| it.needs.iter().any(|facts| facts.iter().all(|fact| is_shown[fact]));
            let unshown =
                literals.iter().filter(|literal| !is_borne_out(literal)).map(|it| quote(&it.written));
            let unquoted = haystack.iter().flat_map(|haystack| phrases.missing_from(haystack));
            Vec::from_iter(unshown.chain(unquoted).collect::<IndexSet<_>>())
        };
        literals.iter().zip(&phrases).map(missing_of).collect()
    }

    fn literals(self, claim: &Claim<'_>) -> Vec<Literal> {
        let (mut literals, rest) = addresses::take(&tokens::normalised(claim.text), claim.link_targets);
        let tokens = Tokens::of(&rest);
        read(&tokens, Locale::of_text(&tokens, self.language), |at, reading| {
            if !reading.needs.is_empty() {
                literals.push(Literal {
                    written: tokens.written(at..at + reading.tokens).into(),
                    needs: reading.needs,
                });
            }
        });
        literals
    }
}

/// Gives each reading with the index of its first token.
fn read(tokens: &Tokens<'_>, locale: Locale, mut take: impl FnMut(usize, Reading)) {
    let mut at = 0;
    while let Some(token) = tokens.get(at) {
        let reading = dates::read(tokens, at, locale)
            .or_else(|| quantities::read(tokens, at, locale))
            .or_else(|| name(token));
        let next = at + reading.as_ref().map_or(1, |reading| reading.tokens);
        if let Some(reading) = reading {
            take(at, reading);
        }
        at = next;
    }
}

/// A word with a digit in it, a file's or a site's name, or a mention.
fn name(token: &Token<'_>) -> Option<Reading> {
    if token.kind != TokenKind::Name {
        return None;
    }
    let spelling = token.lower.trim_start_matches("www.");
    let mut reading = Reading::of_one_fact(1, Fact::Spelling(spelling.into()));
    // `@ana42` also bears out `ana42`.
    reading.shows.extend(spelling.strip_prefix('@').map(|name| Fact::Spelling(name.into())));
    Some(reading)
}
