//! Has a small model turn one passage into a sentence, and keeps it only if it has the passage's words and no others.
//!
//! That does not prove it true: the same words can be put together to mean something else.

use std::collections::HashSet;

use handoff_models::{ModelReply, ReplyFormat};
use handoff_schemas::{check, transcript::Message};
use rust_stemmers::{Algorithm, Stemmer};

use super::candidates::{Candidate, split_label, without_references};
use crate::{
    model_chain::{Conversation, TaskError},
    sourced::Composer,
};

/// A longer passage does not fit in one sentence, and is likely to be prose already.
const WORDS_MAX: usize = 30;
const GRAMMAR: &str = r"start: /[A-Z`][^\n*\[\]<>|\\~{}@]{8,300}\./";
const EXAMPLES: [(&str, &str); 6] = [
    ("Show the oven timer on the lock screen", "The oven timer is now shown on the lock screen."),
    ("recipes: allow metric cups (#204)", "Metric cups are now allowed in recipes."),
    ("fix(basket): handle a missing `items` list", "A missing `items` list is now handled in the basket."),
    ("feat: add support for export to PDF", "Support for export to PDF has been added."),
    (
        "sync: skip drafts that were not saved, and keep the rest",
        "In sync, drafts that were not saved are now skipped, and the rest are kept.",
    ),
    ("Council votes to close two libraries", "The council votes to close two libraries."),
];
/// They only hold a sentence together. A `not`, an `or` or a `without` is not among them.
const GRAMMAR_WORDS: &str =
    "a an the is are was were be been being has have now it its their they s in of for to and that";
const IRREGULAR: [(&str, &str); 22] = [
    ("built", "build"),
    ("caught", "catch"),
    ("chosen", "choose"),
    ("done", "do"),
    ("does", "do"),
    ("drawn", "draw"),
    ("fed", "feed"),
    ("found", "find"),
    ("given", "give"),
    ("grown", "grow"),
    ("held", "hold"),
    ("hidden", "hide"),
    ("kept", "keep"),
    ("left", "leave"),
    ("made", "make"),
    ("said", "say"),
    ("sent", "send"),
    ("shown", "show"),
    ("taken", "take"),
    ("thrown", "throw"),
    ("told", "tell"),
    ("written", "write"),
];

/// `None` if the passage is to be quoted instead.
pub(super) fn rewrite(
    conversation: &mut Conversation<'_, '_>,
    composer: &Composer<'_>,
    Candidate { passage, wording, .. }: &Candidate<'_>,
) -> Result<Option<String>, TaskError> {
    let language = composer.artifact.content().language.as_ref();
    let is_english = language.map_or(wording.is_ascii(), |language| language.english_name() == "English");
    if !is_english || check::count_words(wording) > WORDS_MAX {
        return Ok(None);
    }
    let mut question = vec![Message::system(
        "You rewrite a note as one plain sentence. You keep its words, and add nothing.",
    )];
    question.extend(
        EXAMPLES.iter().flat_map(|(note, sentence)| [Message::user(*note), Message::assistant(*sentence)]),
    );
    question.push(Message::user(wording));
    let ModelReply::Whole(sentence) = conversation.ask(&question, ReplyFormat::Grammar(GRAMMAR))? else {
        return Ok(None);
    };
    let is_kept = has_the_same_words(&sentence, wording)
        && !sentence.contains("__")
        && check::is_plain(&sentence, composer.context.job.artifacts[composer.artifact.name].limits())
        && composer.is_inert(&sentence)
        && !composer.sourced.has_stray_literal(&sentence, passage);
    tracing::debug!(is_kept, sentence, "rewrote {}", passage.id());
    Ok(is_kept.then_some(sentence))
}

/// It may leave out a label and a reference.
fn has_the_same_words(sentence: &str, wording: &str) -> bool {
    let (_, said) = split_label(without_references(wording));
    let own = stems(sentence);
    own.is_subset(&stems(wording)) && own.is_superset(&stems(said))
}

fn stems(text: &str) -> HashSet<String> {
    let stemmer = Stemmer::create(Algorithm::English);
    let text = text.to_lowercase().replace("n't", " not").replace("n’t", " not");
    let words = text.split(|c: char| !c.is_alphanumeric());
    let meaningful =
        words.filter(|word| !word.is_empty() && GRAMMAR_WORDS.split(' ').all(|other| other != *word));
    let regular = meaningful
        .map(|word| IRREGULAR.iter().find(|(form, _)| *form == word).map_or(word, |(_, base)| base));
    // The stemmer makes `ad` of `added`, and leaves `add` alone. `do` only carries a `not`.
    let stems = regular.map(|word| stemmer.stem(word).trim_end_matches('d').to_owned());
    stems.filter(|stem| stem != "do").collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_worked_examples_would_be_kept() {
        for (note, sentence) in EXAMPLES {
            assert!(has_the_same_words(sentence, note), "{sentence}");
        }
    }

    #[test]
    fn a_word_that_is_added_or_lost_refuses_a_sentence() {
        let note = "sync: don't send drafts twice (#12)";
        assert!(has_the_same_words("Drafts are not sent twice.", note));
        for sentence in
            ["Drafts are sent twice.", "Drafts are not sent.", "Drafts are not sent twice by default."]
        {
            assert!(!has_the_same_words(sentence, note), "{sentence}");
        }
    }
}
