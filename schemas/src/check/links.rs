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

/// All that has the shape of an address, with a scheme or without.
pub(super) fn address_shapes(text: &str) -> impl Iterator<Item = &str> {
    let mut finder = LinkFinder::new();
    finder.kinds(&[LinkKind::Url]).url_must_have_scheme(false).links(text).map(|found| found.as_str())
}

/// The link that most sites make of such a shape: it has a scheme, or starts with `www.`.
pub(super) fn as_link(shape: &str) -> Option<String> {
    match shape.get(..4) {
        Some(start) if start.eq_ignore_ascii_case("www.") => Some(format!("http://{shape}")),
        _ => shape.contains("://").then(|| shape.to_owned()),
    }
}

fn bare_links((offset, text): (usize, &str)) -> impl Iterator<Item = Piece> {
    address_shapes(text).filter_map(as_link).map(move |text| Piece { offset, text })
}

pub(super) fn find(document: &Document, code_is_text: bool) -> Vec<Piece> {
    let bare = document.linkable(code_is_text).flat_map(bare_links);
    let written =
        document.targets.iter().map(|target| Piece { offset: target.offset, text: target.text.clone() });
    written.chain(bare).filter(|link| !link.text.starts_with('#') && !is_step_url(&link.text)).collect()
}

/// The links that a service makes of a text that it does not read as Markdown.
pub(super) fn find_as_typed(source: &str) -> Vec<Piece> {
    lines(source).flat_map(bare_links).collect()
}

/// Each line, with its offset.
pub(super) fn lines(source: &str) -> impl Iterator<Item = (usize, &str)> {
    source.split_inclusive('\n').scan(0, |end, line| Some((std::mem::replace(end, *end + line.len()), line)))
}

pub(super) fn is_step_url(target: &str) -> bool {
    placeholder::steps_in(target).next().is_some_and(|id| target == format!("{{steps.{id}.url}}"))
}

/// The inputs' address shapes, without the escapes that JSON or XML gives them.
pub(super) fn shown_shapes(inputs: &Inputs) -> impl Iterator<Item = String> {
    inputs.values().flat_map(|text| {
        let unescaped = text.replace("\\/", "/").replace('\\', " ").replace("&amp;", "&");
        address_shapes(&unescaped).map(str::to_owned).collect::<Vec<_>>()
    })
}

fn shown_links(inputs: &Inputs) -> IndexSet<Url> {
    shown_shapes(inputs).filter_map(|shape| Url::parse(&as_link(&shape)?).ok()).collect()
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

pub(super) fn absolute_fault(url: &Url, limits: &Links) -> Option<String> {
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
