//! Web and mail addresses, which are compared whole.

use linkify::{LinkFinder, LinkKind};
use url::Url;

use super::{Fact, Literal};
use crate::check::links;

/// The addresses of a claim, and its text without them.
pub(super) fn take(text: &str, link_targets: &[String]) -> (Vec<Literal>, String) {
    let literal = |written: &str| Literal { written: written.into(), needs: vec![vec![fact(written)]] };
    let leads_elsewhere = |target: &&String| !target.starts_with('#') && !links::is_step_url(target);
    let mut literals: Vec<_> =
        link_targets.iter().filter(leads_elsewhere).map(|target| literal(target)).collect();
    let mut rest = String::with_capacity(text.len());
    let mut copied = 0;
    for (start, address) in find(text) {
        literals.push(literal(address));
        rest.push_str(&text[copied..start]);
        rest.push_str(" ; ");
        copied = start + address.len();
    }
    (literals, rest + &text[copied..])
}

pub(super) fn shown(content: &str) -> impl Iterator<Item = Fact> {
    find(content).flat_map(|(_, address)| {
        // `…/pull/12` bears out `#12`.
        let last = address.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        [fact(address), fact(&address.replace("&amp;", "&")), Fact::Reference(last.into())]
    })
}

/// Each address, with its offset. A bare name such as `example.org` is read as a name.
fn find(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let found = LinkFinder::new().url_must_have_scheme(false).links(text);
    let is_whole =
        |link: &linkify::Link<'_>| *link.kind() == LinkKind::Email || links::as_link(link.as_str()).is_some();
    found.filter(is_whole).map(|link| (link.start(), link.as_str()))
}

fn fact(address: &str) -> Fact {
    let address = address.strip_prefix("mailto:").unwrap_or(address);
    let parsed = links::as_link(address).and_then(|link| Url::parse(&link).ok());
    Fact::Address(
        parsed.map_or_else(|| address.to_lowercase(), |url| url.as_str().trim_end_matches('/').into()),
    )
}
