//! `read`: the addresses that a model may pick from, and the pages at those that it picked.

use std::{thread, time::Instant};

use handoff_home::WebPage;
use handoff_schemas::{
    Code, Problem,
    check::Inputs,
    decision::{self, Unmatched},
    job::{Input, Param, Read},
    plan::PlannedInput,
    text::shorten,
};
use indexmap::IndexSet;
use serde_json::json;

use super::main_text::MainText;

/// For each page, unless the input has `max_bytes`.
const PAGE_BYTES: usize = 20_000;
/// A shorter paragraph, such as a heading, goes with the next.
const PASSAGE_BYTES_MIN: usize = 200;
/// A longer paragraph is cut between words, so that it cannot take up a page's whole share.
const PASSAGE_CHARS_MAX: usize = 3000;
const ADDRESS_BYTES_MAX: usize = 2048;

/// The http and https addresses that its input shows, in order.
pub(super) fn addresses(read: &Read, inputs: &Inputs) -> Result<Vec<String>, Problem> {
    let failed = |cause: String, hint: &str| Problem::new(Code::InputFailed, cause, hint);
    let source = Param::Shown { from: read.from.clone(), field: read.field.clone() };
    if let Some(Unmatched { cause, hint }) = decision::unmatched(&source, inputs) {
        return Err(failed(cause, &hint));
    }
    let values = decision::shown_values(&read.from, read.field.as_deref(), inputs)
        .map_err(|cause| failed(cause, "fix `from`, or remove `field`"))?;
    let is_an_address =
        |text: &&str| text.len() <= ADDRESS_BYTES_MAX && handoff_sys::http::parse_url(text).is_ok();
    let texts = values.iter().filter_map(|value| value.as_str()).filter(|text| !text.is_empty());
    let addresses: IndexSet<_> = texts.clone().filter(is_an_address).map(str::to_owned).collect();
    if addresses.is_empty() && texts.count() > 0 {
        return Err(failed(
            format!("`{}` shows no http or https address there", read.from),
            "set `field` to where each item has its address",
        ));
    }
    Ok(addresses.into_iter().collect())
}

/// A JSON array with an item for each paragraph, so that each is a passage that knows its page.
pub(super) fn pages(input: &Input, read: &Read, picked: &[String], record: &mut PlannedInput) -> String {
    let fetch = |address: &str| {
        let url = handoff_sys::http::parse_url(address)?;
        let (began, timeout) = (Instant::now(), input.timeout().duration());
        let page = WebPage::fetch(url, &read.private_hosts, timeout)?;
        if page.is_html {
            MainText::of_html(page.text, timeout.saturating_sub(began.elapsed()))
        } else {
            MainText::of_plain_text(&page.text)
        }
    };
    let fetched: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> = picked.iter().map(|address| scope.spawn(|| fetch(address))).collect();
        workers
            .into_iter()
            .map(|worker| worker.join().unwrap_or_else(|_| Err("it could not be parsed".into())))
            .collect()
    });

    let readable = fetched.iter().flatten().count().max(1);
    let share = input.max_bytes.map_or(PAGE_BYTES, |bytes| bytes as usize / readable);
    let (mut items, mut is_cut) = (Vec::new(), false);
    for (address, page) in picked.iter().zip(fetched) {
        let MainText { title, paragraphs } = match page {
            Ok(page) => page,
            Err(cause) => {
                record.missing_feeds.push(format!("{}: {cause}", shorten(address, 200)));
                continue;
            }
        };
        let (count_before, mut bytes) = (items.len(), 0);
        for text in passages(paragraphs) {
            // Under `title`, a quotation of any paragraph would be the title.
            let item = json!({ "link": address, "page": title, "text": text }).to_string();
            bytes += item.len() + ",\n".len();
            if bytes > share {
                is_cut = true;
                break;
            }
            items.push(item);
        }
        if items.len() == count_before {
            record.missing_feeds.push(format!(
                "{}: its first paragraph does not fit in its share of `max_bytes`",
                shorten(address, 200)
            ));
        }
    }
    let text = if items.is_empty() { "[]\n".into() } else { format!("[\n{}\n]\n", items.join(",\n")) };
    record.cut_at_bytes = is_cut.then_some(text.len());
    text
}

fn passages(paragraphs: Vec<String>) -> Vec<String> {
    let mut passages: Vec<String> = Vec::new();
    for paragraph in &paragraphs {
        let mut rest = paragraph.as_str();
        while !rest.is_empty() {
            let limit = rest.char_indices().nth(PASSAGE_CHARS_MAX).map(|(offset, _)| offset);
            let after = |mark: &str, limit: usize| rest[..limit].rfind(mark).map(|at| at + mark.len());
            let end = limit.map_or(rest.len(), |limit| {
                [". ", "。", " "].iter().find_map(|mark| after(mark, limit)).unwrap_or(limit)
            });
            match passages.last_mut().filter(|last| last.len() < PASSAGE_BYTES_MIN) {
                Some(last) => *last = format!("{last}\n{}", rest[..end].trim_end()),
                None => passages.push(rest[..end].trim_end().to_owned()),
            }
            rest = &rest[end..];
        }
    }
    passages
}
