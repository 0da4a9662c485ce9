//! Markdown as HTML, for the destinations that take nothing else.

use pulldown_cmark::{Event, Options, Parser, html::push_html};

/// With the extensions that the checks read, so that no markup appears that they did not see.
pub fn from_markdown(markdown: &str) -> String {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_FOOTNOTES;
    write(&mut Parser::new_ext(markdown, options))
}

pub fn escape(text: &str) -> String {
    write(&mut std::iter::once(Event::Text(text.into())))
}

fn write(events: &mut dyn Iterator<Item = Event<'_>>) -> String {
    let mut html = String::new();
    push_html(&mut html, events);
    html
}
