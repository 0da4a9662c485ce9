//! How the ledger says that one step acted on an item, where a bare id says that the whole run did.
//!
//! A mark is `ID:STEP`. It is always recorded beside its bare id, so that a reader which knows nothing of marks takes
//! the item for seen.

use std::collections::HashSet;

use crate::plan::Items;

pub fn mark(id: &str, step: &str) -> String {
    format!("{id}:{step}")
}

/// The item's id, and the step if it is a mark.
pub fn split_mark(text: &str) -> (&str, Option<&str>) {
    text.split_once(':').map_or((text, None), |(id, step)| (id, Some(step)))
}

/// What a run wants to act on that one other slot has acted on already.
pub fn repeated(wanted: &Items, acted: &Items) -> Items {
    let mut all = Items::new();
    for (input, acted) in acted {
        let Some(wanted) = wanted.get(input) else { continue };
        let (wanted_by_step, acted_by_step) = (marked_ids(wanted), marked_ids(acted));
        let acted: HashSet<_> = acted.iter().collect();
        // Only if both go step by step can the two share an item.
        let is_repeat = |text: &&String| {
            acted.contains(text)
                && !(wanted_by_step.contains(text.as_str()) && acted_by_step.contains(text.as_str()))
        };
        let repeats: Vec<_> = wanted.iter().filter(is_repeat).cloned().collect();
        if !repeats.is_empty() {
            all.insert(input.clone(), repeats);
        }
    }
    all
}

fn marked_ids(texts: &[String]) -> HashSet<&str> {
    texts.iter().map(|text| split_mark(text)).filter_map(|(id, step)| step.and(Some(id))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_slots_share_an_item_only_by_different_steps() {
        let items =
            |ids: &str| Items::from([("feed".parse().unwrap(), ids.split(' ').map(String::from).collect())]);
        for (wanted, acted, expected) in [
            ("a a:reply", "a a:label", ""),
            ("a a:reply a:label", "a a:label", "a:label"),
            ("a a:reply", "a", "a"),
            ("a b", "a a:label", "a"),
            ("a b", "b c", "b"),
        ] {
            let found: Vec<_> = repeated(&items(wanted), &items(acted)).into_values().flatten().collect();
            assert_eq!(found.join(" "), expected, "{wanted} after {acted}");
        }
    }
}
