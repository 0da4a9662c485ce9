//! An article as it will look, with nothing in it that runs, loads or hides where it leads.

use askama::filters::Safe;
use handoff_schemas::check::markdown_parser;
use pulldown_cmark::{Alignment, CodeBlockKind, Event, HeadingLevel, Tag, TagEnd, html};
use url::Url;

use crate::page::escaped;

pub(crate) fn preview(source: &str) -> Safe<String> {
    let mut closings = Vec::new();
    let ours = |markup: String| Event::InlineHtml(markup.into());
    let events = markdown_parser(source).map(|event| {
        match event {
            Event::Html(text) => Event::Text(text),
            Event::InlineHtml(text) => Event::Code(text),
            // A code block's language would become a class, and a column's alignment a style.
            Event::Start(Tag::HtmlBlock | Tag::CodeBlock(_)) => {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))
            }
            Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
            Event::Start(Tag::Table(columns)) => {
                Event::Start(Tag::Table(vec![Alignment::None; columns.len()]))
            }
            Event::Start(Tag::Heading { level, .. }) => ours(format!("<{}>", below_ours(level))),
            Event::End(TagEnd::Heading(level)) => ours(format!("</{}>", below_ours(level))),
            Event::Start(Tag::Link { dest_url, .. }) => {
                let (opening, closing) = link(&dest_url);
                closings.push(closing);
                ours(opening)
            }
            Event::Start(Tag::Image { dest_url, .. }) => {
                closings.push(format!(" <small>{}</small></span>", escaped(&dest_url)));
                ours(r#"<span class="image"><b>Image, not loaded:</b> "#.into())
            }
            Event::End(TagEnd::Link | TagEnd::Image) => ours(closings.pop().unwrap_or_default()),
            // A footnote's label would become an id.
            Event::FootnoteReference(label) => ours(format!("<sup>{}</sup>", escaped(&label))),
            Event::Start(Tag::FootnoteDefinition(label)) => {
                ours(format!("<blockquote><sup>{}</sup>", escaped(&label)))
            }
            Event::End(TagEnd::FootnoteDefinition) => ours("</blockquote>".into()),
            other => other,
        }
    });
    let mut markup = String::new();
    html::push_html(&mut markup, events);
    Safe(markup)
}

/// The markup around a link's text. It names the host, which the text may lie about.
fn link(target: &str) -> (String, String) {
    match web_address(target) {
        Some(url) => (
            format!(r#"<a href="{}" rel="noreferrer nofollow">"#, escaped(url.as_str())),
            format!("<small>{}</small></a>", escaped(url.host_str().unwrap_or_default())),
        ),
        None => (r#"<span class="link">"#.into(), format!("<small>{}</small></span>", escaped(target))),
    }
}

/// The only kind of address that a page links to.
pub(crate) fn web_address(target: &str) -> Option<Url> {
    Url::parse(target).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// The page has the first two levels and the title the third, so an article's `##` is the fourth.
fn below_ours(level: HeadingLevel) -> HeadingLevel {
    HeadingLevel::try_from((level as usize + 2).max(4)).unwrap_or(HeadingLevel::H6)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_article_brings_no_markup_of_its_own() {
        let source = "<script>a</script>\n\nb <img src=x> [c](javascript:d) ![e](https://example.org/f.png)\n\n\
            ```g\tbutton\nh\n```\n\n[i](https://example.org/\"onclick=\"j)";
        let Safe(markup) = preview(source);
        for forbidden in ["<script", "<img", "href=\"javascript", "button", "\"onclick"] {
            assert!(!markup.contains(forbidden), "{forbidden} in {markup}");
        }
        assert!(markup.contains("&lt;script&gt;a") && markup.contains("<small>https://example.org/f.png"));
    }

    #[test]
    fn a_footnote_is_shown_as_it_will_be_sent() {
        let Safe(markup) = preview("It is safe.[^a]\n\n[^a]: Untested\n\n[^unused]: Hidden");
        assert!(markup.contains("safe.<sup>a</sup>") && markup.contains("<p>Hidden</p>"), "{markup}");
        assert!(!markup.contains("id="), "{markup}");
    }

    #[test]
    fn a_link_names_the_host_that_it_really_leads_to() {
        let Safe(markup) = preview("[example.org](https://example.org@example.net/)");
        assert!(markup.contains("example.org<small>example.net</small></a>"), "{markup}");
    }
}
