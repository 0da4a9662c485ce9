//! Bluesky links nothing by itself: each link and hashtag needs a facet, placed by UTF-8 bytes.

use handoff_schemas::{job::Bluesky, text::shorten};
use linkify::{LinkFinder, LinkKind};
use serde_json::{Value, json};

const TAG_CHARS_MAX: usize = 64;

#[derive(Default)]
struct RichText {
    text: String,
    facets: Vec<Value>,
}

/// The text as it is shown, and its facets. An earlier step's address is shown short, as the app would.
pub fn linked<'a>(text: &str, step_urls: impl Iterator<Item = &'a String> + Clone) -> (String, Vec<Value>) {
    let mut post = RichText::default();
    let mut rest = text;
    // The first in the text and, where one address begins another, the longer.
    let next = |rest: &str| {
        step_urls
            .clone()
            .filter_map(|url| Some((rest.find(url)?, url)))
            .min_by_key(|(at, url)| (*at, usize::MAX - url.len()))
    };
    while let Some((at, url)) = next(rest) {
        post.add_sealed(&rest[..at]);
        let bare = url.split_once("://").map_or(url.as_str(), |(_, bare)| bare);
        post.add_link(&shorten(bare, Bluesky::STEP_URL_CHARACTERS - 1), url);
        rest = &rest[at + url.len()..];
    }
    post.add_sealed(rest);
    (post.text, post.facets)
}

impl RichText {
    fn add_sealed(&mut self, text: &str) {
        for span in LinkFinder::new().kinds(&[LinkKind::Url]).spans(text) {
            match span.as_str() {
                link if span.kind().is_some() && crate::is_web_address(link) => self.add_link(link, link),
                words => words.split_inclusive(char::is_whitespace).for_each(|word| self.add_word(word)),
            }
        }
    }

    fn add_word(&mut self, word: &str) {
        let opens_a_word = self.text.chars().next_back().is_none_or(char::is_whitespace);
        let tag = word.strip_prefix('#').filter(|_| opens_a_word).unwrap_or_default();
        let tag = tag.trim_end_matches(|c: char| {
            c.is_whitespace() || c.is_ascii_punctuation() || "…。、！？".contains(c)
        });
        // `#412` is a number.
        if !tag.contains(char::is_alphabetic) || tag.chars().count() > TAG_CHARS_MAX {
            return self.text.push_str(word);
        }
        let (shown, rest) = word.split_at(1 + tag.len());
        self.add_facet(shown, json!({ "$type": "app.bsky.richtext.facet#tag", "tag": tag }));
        self.text.push_str(rest);
    }

    fn add_link(&mut self, shown: &str, uri: &str) {
        self.add_facet(shown, json!({ "$type": "app.bsky.richtext.facet#link", "uri": uri }));
    }

    fn add_facet(&mut self, shown: &str, feature: Value) {
        let index = json!({ "byteStart": self.text.len(), "byteEnd": self.text.len() + shown.len() });
        self.facets.push(json!({ "index": index, "features": [feature] }));
        self.text.push_str(shown);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_and_hashtags_are_placed_by_bytes() {
        let step_url = format!("https://example.org/{}", "a".repeat(60));
        let sealed = format!("Café ☕ https://example.org/é#top, #año! #412 a#b {step_url}.");
        let (text, facets) = linked(&sealed, [&step_url].into_iter());
        let shown: Vec<_> = (facets.iter())
            .map(|facet| {
                let at = |end: &str| facet["index"][end].as_u64().unwrap() as usize;
                let feature = &facet["features"][0];
                (
                    &text[at("byteStart")..at("byteEnd")],
                    feature["uri"].as_str().or(feature["tag"].as_str()).unwrap(),
                )
            })
            .collect();
        let short = format!("example.org/{}…", "a".repeat(27));
        let link = "https://example.org/é#top";
        assert_eq!(shown, [(link, link), ("#año", "año"), (&short, &step_url)]);
        assert_eq!(text, sealed.replace(&step_url, &short));
    }
}
