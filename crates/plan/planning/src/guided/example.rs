//! A worked example. A small model imitates far better than it obeys: without one, it takes a list of
//! changes for the parts of a single invention, and explains that.

use handoff_schemas::check::Searchable;

/// What the example is about.
const SUBJECT: [&str; 10] =
    ["oven", "timer", "lock", "screen", "recipes", "metric", "cups", "shopping", "basket", "fax"];
/// One word may be chance.
const COPIED_WORDS_MIN: usize = 2;

pub const MATERIAL: &str = "\
changes:
```
- Show the oven timer on the lock screen
- recipes: allow metric cups
- Fix crash on empty shopping basket
- Drop the fax export
```

Tell our customers what is new.";

pub const ARTICLE: &str = "\
# Oven timer on the lock screen, and metric cups

## Overview

The oven timer now shows on the lock screen. Recipes can now use metric cups.

## Also

We fixed a crash on an empty shopping basket. The fax export has been dropped.";

pub const DECISION: &str = r#"{"reason": "It tells what is new.", "content": {"article": {"title": "Oven timer on the lock screen"}}}"#;

pub fn text() -> String {
    [MATERIAL, ARTICLE].join("\n")
}

/// The words that `written` can have only from the example, since the job's `own` texts lack them.
pub fn copied_words(written: &str, own: &str) -> Vec<&'static str> {
    let written = Searchable::new(written);
    let own = own.to_lowercase();
    let is_copied = |word: &&str| written.holds(word) && !own.contains(word.trim_end_matches('s'));
    let copied: Vec<_> = SUBJECT.into_iter().filter(is_copied).collect();
    if copied.len() < COPIED_WORDS_MIN { Vec::new() } else { copied }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_is_a_copy_only_if_the_inputs_lack_its_words() {
        let log = "- Show reports on the home screen";
        assert_eq!(copied_words("Show the Oven timer on the lock screen", log), ["oven", "timer", "lock"]);
        assert_eq!(copied_words("Reports on the lock screen", log), [""; 0]);
        assert_eq!(
            copied_words("Oven timer for recipes", "- Timers for each recipe\n- Ovens preheat"),
            [""; 0]
        );
    }

    #[test]
    fn the_subject_is_that_of_the_example() {
        assert_eq!(copied_words(MATERIAL, ""), SUBJECT);
    }
}
