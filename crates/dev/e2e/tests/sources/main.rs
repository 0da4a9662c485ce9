//! Texts with `sources`, from a model or a person to their destination.

mod by_hand;
mod judge;
mod prompts;
mod repairs;
mod replies;
mod resealed;

use handoff_e2e::canned_model;
use handoff_test_support::{CommandOutput, RUN, SLOT, TestHome};
use serde_json::{Value, json};

const JOB: &str = "jobs/digest.toml";
const NOTES: &str = "- Export up to 5000 rows as CSV (#12)\n- Fix late reminders, see https://example.org/r\n- Thank @ana for the <b>dark</b> theme\n";
const TRUE_TEXT: &str = "## New\n\nYou can export 5,000 rows.\n\n## Fixed\n\nReminders are on time.\n";

/// `keys` go in the article's table, and may be followed by other tables.
fn home_with(sources: &str, keys: &str) -> TestHome {
    let home = TestHome::new(&format!(
        r###"prompt = "Tell our users what changed."
review = "if_flagged"
actions = ["act"]
inputs.notes.file = "notes.md"
destinations.site = {{ kind = "directory", path = "public" }}
[artifacts.article]
kind = "article"
sources = "{sources}"
title = "Changes to {{date}}"
language = "en"
tags.max = 0
outline = ["## New", "## Fixed"]
{keys}
"###
    ));
    home.write("notes.md", NOTES);
    home.write("handoff.toml", canned_model(&home));
    home
}

/// A reply of one cited block.
fn saying(text: &str, source: &str) -> Value {
    json!({ "section_1": [{ "sources": [source], "text": text }], "section_2": [] })
}

fn draft(home: &TestHome, body: &str, blocks: &Value) {
    home.draft(&json!({}), &[("article", body)]);
    home.write("draft/article.sources.json", json!({ "blocks": blocks }).to_string());
}

/// Seals a text whose two blocks cite the first two notes.
fn seal(home: &TestHome, body: &str) -> CommandOutput {
    draft(home, body, &json!([["notes#1"], ["notes#2"]]));
    home.seal_draft(SLOT)
}

fn article(home: &TestHome) -> String {
    home.read(&format!("{RUN}/article.raw.md"))
}

fn flags(home: &TestHome, run: &str) -> Vec<String> {
    serde_json::from_value(home.executor(&["show", run, "--json"]).json_line()["flags"].clone())
        .expect("a list")
}
