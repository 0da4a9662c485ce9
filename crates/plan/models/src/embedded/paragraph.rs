//! Leads a small model through a paragraph, one whole sentence at a time.
//!
//! The grammar leaves it no way to write markup, and never cuts it short: a sentence that is too long,
//! or that the caller rates badly, is thrown away and drawn again.

use handoff_inference::{Grammar, InferenceError};
use handoff_schemas::{
    check::{Searchable, count_words},
    text::capitalised,
};

use super::AssistantTurn;
use crate::provider::{Prose, Rating};

const SENTENCE_TOKENS_MAX: usize = 70;
/// Draws for a sentence that the paragraph could do without, and for one that it needs.
const SPARE_DRAWS: usize = 3;
const NEEDED_DRAWS: usize = 6;
const DRAWS_MAX: usize = 12;
/// Each draw is bolder than the last, or the model would write the same sentence again.
const BOLDNESS_PER_DRAW: f32 = 0.15;
const BOLDNESS_MAX: f32 = 0.6;

/// No markup, and a full stop only inside a name such as `plan.json`.
const WORD: &str = r"[^\s<>@#*\[\]{}|\\&~.!?。！？]+(\.[a-z0-9][a-z0-9,;:)`]*)*";
/// The line break lets the model say that a full stop is the end, and not the middle of a name.
const END: &str = r#"[.!?。！？]["”)]?\n?"#;

pub(super) fn write(turn: &mut AssistantTurn<'_>, prose: &Prose<'_>) -> Result<String, InferenceError> {
    let mut paragraph = String::new();
    loop {
        let words = count_words(&paragraph);
        let written = Searchable::new(&paragraph);
        let keyword = prose.keywords.iter().find(|keyword| !written.holds(keyword));
        let is_short = words < *prose.words.start() || paragraph.chars().count() < *prose.characters.start();
        let is_needed = is_short || keyword.is_some() || paragraph.is_empty();
        if !is_needed && words >= prose.words_wanted {
            return Ok(paragraph);
        }
        // A paragraph that is still too short fails the caller's checks, which say why.
        let Some(sentence) = draw(turn, prose, &paragraph, keyword, is_needed)? else { return Ok(paragraph) };
        tracing::info!("  | {}", sentence.trim_start());
        paragraph += &sentence;
    }
}

/// The next sentence, with the space before it.
fn draw(
    turn: &mut AssistantTurn<'_>,
    prose: &Prose<'_>,
    paragraph: &str,
    keyword: Option<&String>,
    is_needed: bool,
) -> Result<Option<String>, InferenceError> {
    let space = if paragraph.is_empty() { "" } else { " " };
    let opening = keyword.map(|keyword| format!("{space}{}", capitalised(keyword)));
    let grammar = Grammar::Regex(match opening {
        Some(_) => format!("[,:]?( {WORD})+{END}"),
        None => format!(r"{space}[\p{{Lu}}\p{{Lo}}0-9¿¡]({WORD})?( {WORD})*{END}"),
    });
    let opening = opening.unwrap_or_default();

    let draws_max = if is_needed { DRAWS_MAX } else { SPARE_DRAWS };
    let mut best_rating = Rating::Unusable;
    let mut best = None;
    for drawn in 0..draws_max {
        if drawn >= NEEDED_DRAWS && best.is_some() {
            break;
        }
        let boldness = BOLDNESS_MAX.min(drawn as f32 * BOLDNESS_PER_DRAW);
        let (rest, is_whole) =
            turn.write(&format!("{paragraph}{opening}"), &grammar, SENTENCE_TOKENS_MAX, boldness)?;
        let sentence = format!("{opening}{}", rest.trim_end());
        let longer = format!("{paragraph}{sentence}");
        let fits =
            count_words(&longer) <= *prose.words.end() && longer.chars().count() <= *prose.characters.end();
        if !is_whole || !fits {
            continue;
        }
        match (prose.rate)(sentence.trim_start(), paragraph) {
            Rating::Good => return Ok(Some(sentence)),
            rating if rating > best_rating => {
                best_rating = rating;
                best = Some(sentence);
            }
            _ => {}
        }
    }
    Ok(if is_needed { best } else { None })
}
