//! Markdown as HTML, for the destinations that take nothing else.

use handoff_schemas::check::markdown_parser;
use pulldown_cmark::{Event, html::push_html};

pub fn from_markdown(markdown: &str) -> String {
    write(&mut markdown_parser(markdown))
}

pub fn escape(text: &str) -> String {
    write(&mut std::iter::once(Event::Text(text.into())))
}

fn write(events: &mut dyn Iterator<Item = Event<'_>>) -> String {
    let mut html = String::new();
    push_html(&mut html, events);
    html
}
