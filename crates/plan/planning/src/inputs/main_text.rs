//! The title and the paragraphs of a web page, without its menus, footers and scripts.

use std::collections::HashMap;

use dom_smoothie::{Config, Readability, TextMode};
use html5gum::{DefaultEmitter, Token, Tokenizer};

const ELEMENTS_MAX: usize = 50_000;
/// The parser's time grows with the square of this.
const DEPTH_MAX: usize = 256;
/// They have no end tag, or need none, so they do not nest by themselves.
const UNNESTED: &str =
    "area base br col dd dt embed hr img input li link meta option p param source td th tr track wbr";
const TITLE_CHARS_MAX: usize = 300;
const NO_TEXT: &str = "it has no main text; it may need a browser's scripts";

pub(super) struct MainText {
    pub title: String,
    pub paragraphs: Vec<String>,
}

impl MainText {
    /// The error says why there is none.
    pub fn of_html(html: &str) -> Result<Self, String> {
        require_within_limits(html)?;
        let config = Config {
            max_elements_to_parse: ELEMENTS_MAX,
            text_mode: TextMode::Formatted,
            ..Config::default()
        };
        // A stranger's page must not be able to end the run.
        let article = std::panic::catch_unwind(|| {
            let article = Readability::new(html, None, Some(config))?.parse()?;
            Ok::<_, dom_smoothie::ReadabilityError>((article.title, article.text_content.to_string()))
        });
        let Ok(Ok((title, text))) = article else { return Err(NO_TEXT.into()) };
        Self::of(&title, text.lines())
    }

    pub fn of_plain_text(text: &str) -> Result<Self, String> {
        Self::of("", text.replace("\r\n", "\n").split("\n\n"))
    }

    fn of<'t>(title: &str, paragraphs: impl Iterator<Item = &'t str>) -> Result<Self, String> {
        let on_one_line = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let paragraphs: Vec<_> = paragraphs.map(on_one_line).filter(|text| !text.is_empty()).collect();
        if paragraphs.is_empty() {
            return Err(NO_TEXT.into());
        }
        Ok(Self { title: handoff_schemas::text::shorten(&on_one_line(title), TITLE_CHARS_MAX), paragraphs })
    }
}

/// Counted on the tags alone, in one pass, before a tree is built.
fn require_within_limits(html: &str) -> Result<(), String> {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let mut open: HashMap<Vec<u8>, usize> = HashMap::new();
    let (mut elements, mut depth) = (0, 0);
    for token in Tokenizer::new_with_emitter(html, emitter).flatten() {
        match token {
            Token::StartTag(tag) => {
                elements += 1;
                // In HTML, `<div/>` opens an element all the same. In a drawing, `<path/>` does not.
                let is_drawn = tag.self_closing && open.get(&b"svg"[..]).is_some_and(|count| *count > 0);
                if !is_drawn && !UNNESTED.split(' ').any(|name| name.as_bytes() == &tag.name[..]) {
                    *open.entry(tag.name.to_vec()).or_default() += 1;
                    depth += 1;
                }
            }
            Token::EndTag(tag)
                if let Some(count) = open.get_mut(&tag.name[..]).filter(|count| **count > 0) =>
            {
                *count -= 1;
                depth -= 1;
            }
            _ => {}
        }
        if elements > ELEMENTS_MAX || depth > DEPTH_MAX {
            return Err(format!(
                "it is beyond the limit of {ELEMENTS_MAX} elements, nested {DEPTH_MAX} deep"
            ));
        }
    }
    Ok(())
}
