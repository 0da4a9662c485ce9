//! Reads a request as a web framework would.

use crate::Request;
use serde_json::Value;

/// The method, and the path's segments.
pub fn route(request: &Request) -> (&str, Vec<&str>) {
    let path = request.path.split('?').next().unwrap_or_default();
    (&request.method, path.split('/').filter(|segment| !segment.is_empty()).collect())
}

pub fn query(request: &Request, name: &str) -> Option<String> {
    let (_, query) = request.path.split_once('?')?;
    url::form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name).map(|(_, value)| value.into())
}

/// The page that `page` and `per_page` ask for, and whether there is another.
pub fn page(request: &Request, items: Vec<Value>, size_max: usize) -> (Value, bool) {
    let number = |name, usual| query(request, name).and_then(|text| text.parse().ok()).unwrap_or(usual);
    let (size, page) = (number("per_page", 30).min(size_max), number("page", 1));
    let has_more = items.len() > page * size;
    (items.into_iter().skip((page - 1) * size).take(size).collect(), has_more)
}

pub fn has_bearer(request: &Request, token: &str) -> bool {
    request.header("authorization").and_then(|value| value.strip_prefix("Bearer ")) == Some(token)
}
