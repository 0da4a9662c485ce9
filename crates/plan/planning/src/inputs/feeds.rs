//! `feed` inputs: RSS, Atom and JSON Feed, as one list of plain items, newest first.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    thread,
};

use chrono::{DateTime, Utc};
use feed_rs::{
    model::{Entry, Feed, Text},
    parser::{Builder, ParseErrorKind, ParseFeedError},
};
use handoff_home::{Raw, Source};
use handoff_schemas::{check::is_hidden, job::Setting, json, text::shorten};
use serde::Serialize;

use super::{
    InputError, html,
    items::{ItemList, ListItem, require_few},
};

const TITLE_CHARS_MAX: usize = 300;
const SUMMARY_CHARS_MAX: usize = 500;

/// An item as the model is shown it.
#[derive(Serialize)]
struct FeedItem {
    title: String,
    link: Option<String>,
    date: Option<DateTime<Utc>>,
    feed: String,
    summary: String,
}

/// Feeds are fetched side by side, so a dead one costs only its own time limit.
pub(super) fn read(
    source: Source<'_>,
    places: &[Setting],
    missing: &mut Vec<String>,
) -> Result<ItemList, InputError> {
    let results: Vec<_> = thread::scope(|scope| {
        let readers: Vec<_> =
            places.iter().map(|place| scope.spawn(move || items_of(source, place))).collect();
        let panicked = |place: &Setting| InputError::FeedParserPanicked { feed: place.to_string() };
        readers
            .into_iter()
            .zip(places)
            .map(|(reader, place)| reader.join().unwrap_or_else(|_| Err(panicked(place))))
            .collect()
    });
    let goes_on = source.input.optional && results.iter().any(Result::is_ok);
    let mut items = Vec::new();
    for result in results {
        match result {
            Ok(found) => items.extend(found),
            Err(error) if goes_on => missing.push(source.home.secrets.redact(&error.to_string())),
            Err(error) => return Err(error),
        }
    }
    require_few(items.len())?;
    items.sort_by_key(|(_, shown)| Reverse(shown.date));
    let mut met = HashSet::new();
    items.retain(|(identity, _)| met.insert(identity.clone()));
    let items = items.iter().map(|(identity, shown)| ListItem::new(identity, json::line(shown).trim_end()));
    Ok(ItemList { items: items.collect(), is_array: true })
}

/// Each item, with what tells it from every other.
fn items_of(source: Source<'_>, place: &Setting) -> Result<Vec<(String, FeedItem)>, InputError> {
    let raw = source.feed(place).map_err(InputError::Unreadable)?;
    let feed = parse(&raw, place)?;
    let name = feed.title.as_ref().map(title).unwrap_or_default();
    let shown: Vec<_> = feed.entries.iter().map(|entry| shown(entry, &name)).collect();
    let mut uses_of_link = HashMap::<_, usize>::new();
    for item in &shown {
        *uses_of_link.entry(item.link.clone()).or_default() += 1;
    }

    let identity = |entry: &Entry, item: &FeedItem| match (entry.id.trim(), &item.link) {
        // A link outlasts an edit of the title.
        ("", Some(link)) if uses_of_link[&item.link] == 1 => link.clone(),
        ("", link) => format!("{} {} {}", link.as_deref().unwrap_or_default(), item.title, item.summary),
        (uri, _) if url::Url::parse(uri).is_ok() => uri.to_owned(),
        // An id such as `1` means something only in its own feed.
        (id, _) => format!("{place} {id}"),
    };
    Ok(feed.entries.iter().zip(shown).map(|(entry, item)| (identity(entry, &item), item)).collect())
}

fn parse(raw: &Raw, place: &Setting) -> Result<Feed, InputError> {
    // A relative link must not pick up the private part of a secret address.
    let base = raw.address.as_ref().map(|url| match place {
        Setting::Plain(_) => url.to_string(),
        Setting::Secret(_) => url.origin().ascii_serialization(),
    });
    // Left to itself, the parser makes up a random id for an item that has none.
    let parser = Builder::new().base_uri(base).id_generator(|_, _, _| String::new()).build();
    let bytes = raw.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&raw.bytes);
    parser.parse(bytes).map_err(|error| match error {
        ParseFeedError::ParseError(ParseErrorKind::NoFeedRoot) => {
            InputError::NotAFeed { feed: place.to_string() }
        }
        error => InputError::InvalidFeed { feed: place.to_string(), cause: shorten(&error.to_string(), 200) },
    })
}

fn shown(entry: &Entry, feed: &str) -> FeedItem {
    let described = entry.media.iter().find_map(|media| media.description.as_ref());
    // A summary holds HTML under any label.
    let bodies = [
        entry.summary.as_ref().map(|summary| (&summary.content, true)),
        entry
            .content
            .as_ref()
            .and_then(|content| Some((content.body.as_ref()?, content.content_type.subty() != "plain"))),
        described.map(|description| (&description.content, true)),
    ];
    let plain = |(body, is_html): (&String, bool)| if is_html { html::text_of(body) } else { body.clone() };
    let mut summaries = bodies.into_iter().flatten().map(|body| one_line(&plain(body), SUMMARY_CHARS_MAX));
    let summary = summaries.find(|summary| !summary.is_empty()).unwrap_or_default();
    let page = entry.links.iter().find(|link| link.rel.as_deref().is_none_or(|rel| rel == "alternate"));
    let link =
        page.map(|link| link.href.trim()).or(Some(entry.id.trim()).filter(|id| id.starts_with("http")));
    let title = entry.title.as_ref().map(title).filter(|title| !title.is_empty());
    FeedItem {
        // A microblog's items have no title.
        title: title.unwrap_or_else(|| shorten(&summary, 80)),
        link: link.filter(|link| !link.is_empty()).map(str::to_owned),
        date: entry.published.or(entry.updated),
        feed: feed.to_owned(),
        summary,
    }
}

fn title(text: &Text) -> String {
    let is_html = text.content_type.to_string().contains("html");
    let plain =
        if is_html { html::text_of(&text.content) } else { html::with_references_decoded(&text.content) };
    one_line(&plain, TITLE_CHARS_MAX)
}

fn one_line(text: &str, chars_max: usize) -> String {
    let words: Vec<_> = text.split_whitespace().collect();
    // Emoji, Persian and Indic scripts need their joiners.
    let is_noise = |c| is_hidden(c) && !matches!(c, '\u{200c}' | '\u{200d}');
    shorten(&words.join(" ").replace(is_noise, ""), chars_max)
}
