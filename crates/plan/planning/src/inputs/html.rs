//! What a reader would see of a piece of HTML.

use html5gum::{DefaultEmitter, Token, Tokenizer};

/// Tags that may stand inside a word.
const INLINE: [&str; 15] =
    ["a", "abbr", "b", "code", "em", "i", "mark", "s", "small", "span", "strong", "sub", "sup", "tt", "u"];

pub fn text_of(html: &str) -> String {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let mut text = String::new();
    let mut is_shown = true;
    for token in Tokenizer::new_with_emitter(html, emitter).flatten() {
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

/// Decodes references such as `&#8217;`, and takes any `<` for the character that it is.
pub fn with_references_decoded(text: &str) -> String {
    text_of(&text.replace('<', "&lt;"))
}
