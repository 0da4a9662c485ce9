//! `next`: reads a list that an API gives a page at a time.

use std::{collections::HashSet, time::Instant};

use handoff_home::{Page, Source};
use handoff_schemas::{job::Setting, json};
use serde_json::Value;
use url::Url;

use super::{
    InputError,
    items::{ItemList, require_few},
    json_list::{self, Filter},
};

pub(super) const PAGES_MAX: usize = 100;

/// It stops early once it has more new items than `max_items`.
pub(super) fn read(
    source: Source<'_>,
    url: &Setting,
    next: &str,
    reserved: &HashSet<String>,
) -> Result<ItemList, InputError> {
    let input = source.input;
    let began = Instant::now();
    let mut filter = Filter::of(input);
    let mut all = ItemList { items: Vec::new(), is_array: true };
    let mut visited = HashSet::new();
    let (mut address, mut bytes) = (None, 0);
    for number in 1..=PAGES_MAX {
        let on_this_page = |error| InputError::OnPage { number, error: Box::new(error) };
        let time_left = input.timeout().duration().saturating_sub(began.elapsed());
        let asked: Option<Url> = address.take();
        let page = source
            .page(url, asked.clone(), time_left)
            .map_err(InputError::Unreadable)
            .map_err(on_this_page)?;
        if asked.as_ref().is_some_and(|asked| asked.origin() != page.address.origin()) {
            return Err(on_this_page(InputError::NextOnAnotherOrigin));
        }
        let mut list = json_list::items(&page.text, input).map_err(on_this_page)?;
        if !list.is_array && !list.items.is_empty() {
            return Err(on_this_page(InputError::PageNotAList));
        }
        let is_empty = list.items.is_empty();
        filter.apply(&mut list);
        bytes += list.items.iter().map(|item| item.text().len()).sum::<usize>();
        all.items.append(&mut list.items);
        require_few(all.items.len())?;

        let has_enough = input.max_items.is_some_and(|most| all.count_new(input, reserved) > most as usize);
        address = if has_enough { None } else { next_address(&page, next).map_err(on_this_page)? };
        visited.extend(asked.into_iter().chain([page.address]));
        match &address {
            None => return filter.finish().map(|()| all),
            // Some services go on naming the last page, which is empty.
            Some(next) if visited.contains(next) && is_empty => return filter.finish().map(|()| all),
            Some(next) if visited.contains(next) => return Err(on_this_page(InputError::PagesLoop)),
            Some(_) if bytes > source.bytes_max() => {
                return Err(InputError::PagesTooLarge { bytes_max: source.bytes_max() });
            }
            Some(_) => {}
        }
    }
    Err(InputError::TooManyPages)
}

fn next_address(page: &Page, next: &str) -> Result<Option<Url>, InputError> {
    let written = if next == "link" {
        next_link(&page.links).map(str::to_owned)
    } else {
        // The page was read as JSON when its list was selected. A duplicate key is all that can be wrong with it.
        let reply = json::parse(page.text.as_bytes())
            .map_err(|error| InputError::ListNotJson { line: 1, cause: error.to_string() })?;
        match reply.pointer(next) {
            None | Some(Value::Null | Value::Bool(false)) => None,
            Some(Value::String(text)) if text.is_empty() => None,
            Some(Value::String(text)) if text.starts_with(['/', '?']) || text.contains("://") => {
                Some(text.clone())
            }
            Some(_) => return Err(InputError::NextNotAnAddress),
        }
    };
    let Some(written) = written else { return Ok(None) };
    let address = page.address.join(&written).map_err(|_| InputError::NextNotAnAddress)?;
    // It would be sent the input's headers.
    if address.origin() != page.address.origin() {
        return Err(InputError::NextOnAnotherOrigin);
    }
    Ok(Some(address))
}

/// From `<ADDRESS>; rel="prev", <ADDRESS>; rel="next"`. An address may hold commas.
fn next_link(links: &str) -> Option<&str> {
    links.split('<').filter_map(|link| link.split_once('>')).find_map(|(address, parameters)| {
        let mut parameters = parameters.split([';', ',']).filter_map(|parameter| parameter.split_once('='));
        let (_, relations) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("rel"))?;
        relations.split([' ', '"']).any(|relation| relation.eq_ignore_ascii_case("next")).then_some(address)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_link_is_found_in_each_form_that_the_header_takes() {
        let headers = [
            r#"</0>; rel="prev", </2?a=1,2>; rel="next""#,
            "</2?a=1,2>;REL=next,</9>;rel=last",
            r#"</2?a=1,2>; title="b"; rel="next last""#,
        ];
        for header in headers {
            assert_eq!(next_link(header), Some("/2?a=1,2"), "{header}");
        }
        assert_eq!(next_link(r#"</1>; rel="prev"; title="next""#), None);
    }
}
