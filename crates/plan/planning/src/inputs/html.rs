//! What a reader would see of a piece of HTML.

use html5gum::{DefaultEmitter, Token, Tokenizer};

/// Tags that may stand inside a word.
const INLINE: [&str; 15] =
    ["a", "abbr", "b", "code", "em", "i", "mark", "s", "small", "span", "strong", "sub", "sup", "tt", "u"];

const BLOCKS: &str = "p div li dt dd tr pre blockquote figcaption caption section article h1 h2 h3 h4 h5 h6";

/// What is inside a script or a style comes as text, not as tags.
pub fn tokens(html: &str) -> impl Iterator<Item = Token> {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    Tokenizer::new_with_emitter(html, emitter).flatten()
}

pub fn text_of(html: &str) -> String {
    let mut text = String::new();
    let mut is_shown = true;
    for token in tokens(html) {
        let (name, opens) = match token {
            Token::String(piece) if is_shown => {
                text += &String::from_utf8_lossy(&piece);
                continue;
            }
            Token::StartTag(tag) => (tag.name, true),
            Token::EndTag(tag) => (tag.name, false),
            _ => continue,
        };
        let name = String::from_utf8_lossy(&name);
        is_shown = !(opens && matches!(&*name, "script" | "style" | "iframe" | "noscript"));
        if !INLINE.contains(&&*name) {
            text.push(' ');
        }
    }
    text
}

/// The paragraphs of a page. No two figures may run together, since texts are checked against them.
pub fn paragraphs_of(html: &str) -> Vec<String> {
    let mut paragraphs = vec![String::new()];
    let mut struck_depth = 0_usize;
    for token in Tokenizer::new(html).flatten() {
        let (name, opens) = match token {
            Token::String(piece) if struck_depth == 0 => (piece.value, None),
            Token::StartTag(tag) => (tag.name, Some(true)),
            Token::EndTag(tag) => (tag.name, Some(false)),
            _ => continue,
        };
        let name = String::from_utf8_lossy(&name);
        let piece = match (&*name, opens) {
            (text, None) => text,
            // What was struck out is no longer said.
            ("del" | "s" | "strike", Some(opens)) => {
                struck_depth = if opens { struck_depth + 1 } else { struck_depth.saturating_sub(1) };
                " "
            }
            ("sup", Some(true)) => "^",
            ("sub", Some(true)) => "_",
            ("td" | "th", Some(false)) => " | ",
            (name, _) if BLOCKS.split(' ').any(|block| block == name) => {
                paragraphs.push(String::new());
                continue;
            }
            ("sup" | "sub", _) => " ",
            (name, _) if INLINE.contains(&name) => continue,
            _ => " ",
        };
        paragraphs.last_mut().into_iter().for_each(|paragraph| paragraph.push_str(piece));
    }
    paragraphs
}

/// Decodes references such as `&#8217;`, and takes any `<` for the character that it is.
pub fn with_references_decoded(text: &str) -> String {
    text_of(&text.replace('<', "&lt;"))
}
