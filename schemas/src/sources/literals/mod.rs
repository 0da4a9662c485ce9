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
mod units;

use std::collections::{HashMap, HashSet};

use chrono::NaiveDate;
use indexmap::IndexSet;
use locale::Locale;
use phrases::Phrases;
use tokens::{Token, TokenKind, Tokens};

use super::{
    Passage, SourcesFile,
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

/// Claims that answer to the same passages.
pub(super) struct Group<'a> {
    pub claims: Vec<Claim<'a>>,
    pub passages: Vec<&'a Passage<'a>>,
}

/// A passage, once it has been read.
struct Evidence {
    content: String,
    /// By their place among the wanted facts. The rest are not kept, since a passage shows far more.
    facts: HashSet<usize>,
}

impl Context<'_> {
    /// For each claim, its literals that are not in `passages`, worded for a message.
    pub fn missing<'a>(self, claims: Vec<Claim<'a>>, passages: &'a [Passage<'a>]) -> Vec<Vec<String>> {
        self.missing_in_groups(&[Group { claims, passages: passages.iter().collect() }])
    }

    /// A passage is read once however many claims cite it, and not at all if they have no literal.
    pub fn missing_in_groups(self, groups: &[Group<'_>]) -> Vec<Vec<String>> {
        let of_group = |group: &Group<'_>| -> Vec<_> {
            group.claims.iter().map(|claim| (self.literals(claim), Phrases::of(claim))).collect()
        };
        let sought: Vec<_> = groups.iter().map(of_group).collect();
        let literals = sought.iter().flatten().flat_map(|(literals, _)| literals);
        let wanted: IndexSet<_> = literals.flat_map(|literal| literal.needs.iter().flatten()).collect();
        let of_slot: HashSet<_> =
            dates::of_slot(self.date).iter().filter_map(|it| wanted.get_index_of(it)).collect();

        let mut read: HashMap<String, Evidence> = HashMap::new();
        let mut missing = Vec::new();
        for (group, sought) in groups.iter().zip(&sought) {
            let has_phrases = sought.iter().any(|(_, phrases)| !phrases.is_empty());
            let needs_passages = has_phrases || sought.iter().any(|(literals, _)| !literals.is_empty());
            let passages = || group.passages.iter().take_while(|_| needs_passages);
            for passage in passages() {
                read.entry(passage.id()).or_insert_with(|| self.evidence(passage, &wanted));
            }
            let evidence: Vec<_> = passages().map(|passage| &read[&passage.id()]).collect();
            let haystack =
                has_phrases.then(|| phrases::Haystack::of(evidence.iter().map(|it| it.content.as_str())));

            let mut shown: Vec<_> = evidence.iter().map(|it| &it.facts).collect();
            // A title or a heading answers to all that the text cites, which is too many to ask one by one.
            let merged: HashSet<_>;
            if shown.len() > SourcesFile::CITATIONS_MAX {
                merged = shown.drain(..).flatten().copied().collect();
                shown.push(&merged);
            }
            shown.push(&of_slot);
            let is_shown = |fact: &Fact| {
                wanted.get_index_of(fact).is_some_and(|at| shown.iter().any(|facts| facts.contains(&at)))
            };
            for (literals, phrases) in sought {
                let unshown =
                    literals.iter().filter(|it| !it.needs.iter().any(|facts| facts.iter().all(is_shown)));
                let unquoted = haystack.iter().flat_map(|haystack| phrases.missing_from(haystack));
                missing.push(Vec::from_iter(
                    unshown.map(|it| self.worded(it)).chain(unquoted).collect::<IndexSet<_>>(),
                ));
            }
        }
        missing
    }

    fn evidence(self, passage: &Passage<'_>, wanted: &IndexSet<&Fact>) -> Evidence {
        let mut facts = HashSet::new();
        let mut show = |fact: Fact| facts.extend(wanted.get_index_of(&fact));
        let content = tokens::normalised(&passage.content());
        let has_decimal_comma =
            self.language.is_some_and(|it| Locale::of_language(it).decimal_mark == Some(','));
        let clearer = has_decimal_comma.then(|| tokens::normalised(&passage.content_with_clear_fractions()));
        let tokens = Tokens::of(clearer.as_ref().unwrap_or(&content));
        read(&tokens, Locale::of_passage(&tokens, self.language), |_, reading| {
            reading.shows.into_iter().for_each(&mut show)
        });
        addresses::shown(&content).for_each(&mut show);
        Evidence { content, facts }
    }

    fn worded(self, literal: &Literal) -> String {
        let digits = literal.written.trim_matches(|c: char| !c.is_ascii_digit());
        let is_ambiguous = self.language.is_none() && numbers::is_ambiguous(digits);
        let remark =
            if is_ambiguous { ", which is ambiguous unless the artifact has a `language`," } else { "" };
        format!("{}{remark}", quote(&literal.written))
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

/// A word with a digit in it, a file's or a site's name, an option or a mention.
fn name(token: &Token<'_>) -> Option<Reading> {
    if token.kind != TokenKind::Name {
        return None;
    }
    let spelling = token.lower.trim_start_matches("www.");
    let mut reading = Reading::of_one_fact(1, Fact::Spelling(spelling.into()));
    // `@ana42` also bears out `ana42`.
    reading.shows.extend(spelling.strip_prefix('@').map(|name| Fact::Spelling(name.into())));
    // A commit is known by any start of its hash.
    if spelling.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        reading
            .shows
            .extend((7..spelling.len().min(16)).map(|length| Fact::Spelling(spelling[..length].into())));
    }
    Some(reading)
}
