//! The manual and the first five minutes, held against the binaries. Model replies here are canned.

mod following;
mod help;
mod init;
mod parsing;
mod reference;
mod streams;

use std::fs;

use handoff_test_support::repository;

/// The path and text of each page that people read.
fn pages() -> Vec<(String, String)> {
    let names = |folder: &str| {
        let entries = fs::read_dir(repository().join(folder)).expect("the folder exists").flatten();
        entries.map(|entry| format!("{folder}{}", entry.file_name().display())).collect::<Vec<_>>()
    };
    let of_examples = names("examples/").into_iter().map(|home| format!("{home}/README.md"));
    let paths = ["", "docs/", "docs/reference/", "examples/"].into_iter().flat_map(names).chain(of_examples);
    let paths = paths.filter(|path| path.ends_with(".md"));
    let pages =
        paths.filter_map(|path| Some((path.clone(), fs::read_to_string(repository().join(path)).ok()?)));
    pages.collect()
}
