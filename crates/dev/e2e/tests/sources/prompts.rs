//! What a capable model is told.

use handoff_e2e::{can_reply, canned_model, model_calls, take_prompts};
use handoff_test_support::{RUN, TestHome, assert_snapshot};
use serde_json::json;

use crate::{home_with, saying};

#[test]
fn a_cited_text_is_asked_for_with_the_ids_of_its_passages() {
    let home = home_with("cited", "prompt = 'Write for people who use it.'");
    can_reply(&home, "article", saying("You can export rows.", "notes#1"));
    home.plan().assert_status("sealed");
    assert_snapshot!(take_prompts(&home));
}

#[test]
fn a_job_with_no_inputs_and_no_choice_makes_one_call_with_one_limit_on_length() {
    let home = TestHome::new(
        r#"prompt = "Wish everyone a good week."
        actions = ["act"]
        artifacts.toot = { kind = "message", language = "en", after = "Yours, the team" }
        destinations.social = { kind = "mastodon", url = "https://example.org", account = "a", token.env = "TOKEN" }
        steps = [{ id = "wish", to = "social", send = "toot", prompt = "Our followers read it on Monday." }]"#,
    );
    home.write("handoff.toml", canned_model(&home));
    can_reply(&home, "toot", json!({ "text": "Have a good week." }));
    home.plan().assert_status("sealed");
    assert_eq!(model_calls(&home), 1);
    assert_snapshot!(take_prompts(&home));
    assert_eq!(home.read(&format!("{RUN}/toot.raw.md")), "Have a good week.\n\nYours, the team\n");
}

#[test]
fn a_lead_needs_no_sources() {
    let home = home_with("none", "lead = true");
    home.edit(crate::JOB, "if_flagged", "none");
    can_reply(
        &home,
        "article",
        json!({ "lead": "- A list", "section_1": "Export.", "section_2": "Reminders." }),
    );
    home.plan()
        .assert_status("failed check_failed")
        .assert_stderr_contains("it does not open with a paragraph");
    can_reply(
        &home,
        "article",
        json!({ "lead": "In short.", "section_1": "Export.", "section_2": "Reminders." }),
    );
    home.plan().assert_status("sealed");
    assert_eq!(crate::article(&home), "In short.\n\n## New\n\nExport.\n\n## Fixed\n\nReminders.\n");
}
