//! The title and the paragraphs of a web page, without its menus, footers and scripts.

use std::{collections::HashMap, sync::mpsc, thread, time::Duration};

use dom_smoothie::{Config, Readability};
use handoff_schemas::text::{on_one_line, shorten};
use html5gum::Token;

use super::html;

const ELEMENTS_MAX: usize = 50_000;
/// The parser's time grows with the square of this.
const DEPTH_MAX: usize = 256;
/// They have no end tag, or need none, so they do not nest by themselves.
const UNNESTED: &str =
    "area base br col dd dt embed hr img input li link meta option p param source td th tr track wbr";
/// Room to recurse through every element. Only what is used is taken from memory.
const STACK_BYTES: usize = 256 << 20;
const TITLE_CHARS_MAX: usize = 300;
const NO_TEXT: &str = "it has no main text; it may need a browser's scripts";

pub(super) struct MainText {
    pub title: String,
    pub paragraphs: Vec<String>,
}

impl MainText {
    /// The error says why there is none.
    pub fn of_html(html: String, timeout: Duration) -> Result<Self, String> {
        // A page can be made to take the parser minutes, or to panic it. Its thread is then left to end with the planner.
        let (sender, receiver) = mpsc::channel();
        let parser = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            // Nobody listens once the time is up.
            let _ = sender.send(Self::parse(&html));
        });
        parser.map_err(|error| format!("it could not be parsed: {error}"))?;
        receiver.recv_timeout(timeout).unwrap_or_else(|_| Err("it could not be parsed in time".into()))
    }

    fn parse(html: &str) -> Result<Self, String> {
        require_within_limits(html)?;
        let config = Config { max_elements_to_parse: ELEMENTS_MAX, ..Config::default() };
        let article = Readability::new(html, None, Some(config))
            .and_then(|mut page| page.parse())
            .map_err(|_| NO_TEXT)?;
        Self::of(&article.title, html::paragraphs_of(&article.content).iter().map(String::as_str))
    }

    pub fn of_plain_text(text: &str) -> Result<Self, String> {
        Self::of("", text.replace("\r\n", "\n").split("\n\n"))
    }

    fn of<'t>(title: &str, paragraphs: impl Iterator<Item = &'t str>) -> Result<Self, String> {
        let paragraphs: Vec<_> = paragraphs.map(on_one_line).filter(|text| !text.is_empty()).collect();
        if paragraphs.is_empty() {
            return Err(NO_TEXT.into());
        }
        Ok(Self { title: shorten(&on_one_line(title), TITLE_CHARS_MAX), paragraphs })
    }
}

/// Counted on the tags alone, before a tree is built. Tags that are badly nested can make a deeper tree than this sees.
fn require_within_limits(html: &str) -> Result<(), String> {
    let mut open: HashMap<Vec<u8>, usize> = HashMap::new();
    let (mut elements, mut depth) = (0, 0);
    for token in html::tokens(html) {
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
