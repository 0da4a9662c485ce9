//! A worked example. A small model imitates far better than it obeys: without one, it takes a list of
//! changes for the parts of a single invention, and explains that.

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
