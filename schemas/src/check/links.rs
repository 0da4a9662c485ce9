//! Finds every link that a site could make of a text, and holds each against the job.

use std::collections::HashSet;

use indexmap::IndexSet;
use linkify::{LinkFinder, LinkKind};
use url::Url;

use super::{
    Inputs,
    markdown::{Document, Piece},
};
use crate::{
    job::Links,
    placeholder,
    text::{list, quote},
};

/// Bare addresses: those with a scheme, and those that start with `www.`, which most sites link too.
fn bare_links(text: &str) -> Vec<String> {
    let mut finder = LinkFinder::new();
    finder.kinds(&[LinkKind::Url]).url_must_have_scheme(false);
    let as_link = |found: &str| match found.get(..4) {
        Some(start) if start.eq_ignore_ascii_case("www.") => Some(format!("http://{found}")),
        _ => found.contains("://").then(|| found.to_owned()),
    };
    finder.links(text).filter_map(|found| as_link(found.as_str())).collect()
}

/// In a text that is sent as it stands, backticks do not stop an address from becoming a link.
pub(super) fn find(document: &Document, code_is_text: bool) -> Vec<Piece> {
    let prose = document.blocks.iter().map(|block| (block.offset, &block.unlinked));
    let others = document.html.iter().chain(document.code.iter().filter(|_| code_is_text));
    let bare = (prose.chain(others.map(|piece| (piece.offset, &piece.text))))
        .flat_map(|(offset, text)| bare_links(text).into_iter().map(move |text| Piece { offset, text }));
    let written =
        document.targets.iter().map(|target| Piece { offset: target.offset, text: target.text.clone() });
    written.chain(bare).filter(|link| !link.text.starts_with('#') && !is_step_url(&link.text)).collect()
}

/// The links that a service makes of a text that it does not read as Markdown.
pub(super) fn find_as_typed(source: &str) -> Vec<Piece> {
    let on_line =
        |(offset, line): (usize, &str)| bare_links(line).into_iter().map(move |text| Piece { offset, text });
    lines(source).flat_map(on_line).collect()
}

/// Each line, with its offset.
pub(super) fn lines(source: &str) -> impl Iterator<Item = (usize, &str)> {
    source.split_inclusive('\n').scan(0, |end, line| Some((std::mem::replace(end, *end + line.len()), line)))
}

fn is_step_url(target: &str) -> bool {
    placeholder::steps_in(target).next().is_some_and(|id| target == format!("{{steps.{id}.url}}"))
}

fn shown_links(inputs: &Inputs) -> IndexSet<Url> {
    // In a JSON or XML input, an address is written with escapes.
    let unescaped =
        inputs.values().map(|text| text.replace("\\/", "/").replace('\\', " ").replace("&amp;", "&"));
    unescaped.flat_map(|text| bare_links(&text)).filter_map(|link| Url::parse(&link).ok()).collect()
}

/// The addresses in the inputs that a text may link to.
pub fn allowed_links(limits: &Links, inputs: &Inputs) -> Vec<String> {
    let shown = shown_links(inputs).into_iter().filter(|url| absolute_fault(url, limits).is_none());
    shown.map(String::from).collect()
}

pub(crate) fn host_matches(pattern: &str, url: &Url) -> bool {
    let (name, subdomains) = pattern.strip_prefix("*.").map_or((pattern, false), |name| (name, true));
    let (Ok(name), Some(host)) = (url::Host::parse(name), url.host_str()) else { return false };
    if subdomains { host.ends_with(&format!(".{name}")) } else { host == name.to_string() }
}

fn absolute_fault(url: &Url, limits: &Links) -> Option<String> {
    if !matches!(url.scheme(), "http" | "https") {
        let allowed = limits.schemes.iter().any(|scheme| scheme.eq_ignore_ascii_case(url.scheme()));
        return (!allowed).then(|| "is not http or https".into());
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Some("holds a user name, which can hide its real host".into());
    }
    let hosts = limits.hosts.as_ref()?;
    (!hosts.iter().any(|pattern| host_matches(pattern, url))).then(|| format!("is not on {}", list(hosts)))
}

/// Each link's fault, with its offset.
pub(super) fn faults<'a>(
    links: &'a [Piece],
    limits: &'a Links,
    inputs: &Inputs,
) -> impl Iterator<Item = (usize, String)> + use<'a> {
    let shown: Option<HashSet<_>> =
        limits.from.filter(|_| !links.is_empty()).map(|_| shown_links(inputs).into_iter().collect());
    links.iter().filter_map(move |link| {
        let fault = match Url::parse(&link.text) {
            // Browsers and mail readers disagree on which host follows a backslash.
            _ if link.text.contains('\\') => Some("holds a backslash".into()),
            Ok(url) => absolute_fault(&url, limits).or_else(|| {
                shown
                    .as_ref()
                    .is_some_and(|shown| !shown.contains(&url))
                    .then(|| "is not in the inputs".into())
            }),
            Err(url::ParseError::RelativeUrlWithoutBase) if limits.hosts.is_none() && shown.is_none() => None,
            Err(_) => Some("is not a whole address".into()),
        };
        Some((link.offset, format!("the link {} {}", quote(&link.text), fault?)))
    })
}
