//! What `show` says, and in what order.

use handoff_test_support::{ARTICLE, RUN, SLOT, TestHome, assert_snapshot, repository};
use serde_json::json;

use crate::{
    JOB, REPAIR, SITE, assert_shows, assert_success, home_with_review, reject, seal_of, waiting_home,
};

#[track_caller]
fn show(home: &TestHome, run: &str) -> String {
    assert_success(home.executor(&["show", run])).stdout
}

#[test]
fn effects_come_first_then_the_reason_the_text_and_the_checks() {
    let home = home_with_review(&format!(
        r#"timezone = "Europe/Madrid"
        expires_after = "3d"
        {SITE}
        destinations.blog = {{ kind = "webhook", url = {{ env = "BLOG_URL" }} }}
        destinations.deploy = {{ kind = "command", argv = ["./deploy.sh", "--env", "{{env}}"] }}
        steps = [
            {{ id = "post", to = ["site", "blog"], send = "article" }},
            {{ id = "ship", to = "deploy", params.env.enum = ["staging", "live"] }},
        ]"#
    ));
    home.edit(JOB, r#"language = "en""#, r#"language = "en", words.max = 99, links.max = 1"#);
    let article = ARTICLE.replace("search", "[search](https://example.org/a/long/way)");
    let steps = json!([{ "id": "post", "to": "site" }, { "id": "ship", "params": { "env": "staging" } }]);
    let content = json!({ "article": { "title": "This week" } });
    let decision = json!({ "action": "act", "reason": "Two shipped.", "content": content, "steps": steps });
    home.draft(&decision, &[("article", &article)]);
    home.seal_draft(SLOT).assert_status("sealed");
    assert_snapshot!(show(&home, RUN).replace(&seal_of(&home, RUN), "[SEAL]"));

    let described = assert_success(home.executor(&["show", RUN, "--json"])).json_line();
    assert_eq!((&described["status"], &described["texts"][0]["body"]), (&json!("waiting"), &json!(article)));
}

#[test]
fn data_is_shown_as_counts_and_a_sample() {
    let home = TestHome::empty();
    assert_success(home.shell(&format!("cp -r {}/. .", repository().join("examples/tidy-items").display())));
    home.edit("jobs/stocked.toml", "review = \"none\"", "");
    home.planner(&["plan", "stocked", "--slot", SLOT]).assert_status("sealed");
    assert_snapshot!(show(&home, "stocked/2027-01-04T070000Z"));
}

#[test]
fn show_writes_nothing_and_runs_nothing() {
    let home = home_with_review(SITE);
    home.edit(JOB, r#"language = "en""#, r#"language = "en", check = ["./lint.sh"]"#);
    home.script("lint.sh", "echo ran >>log");
    let home = home.sealed();
    let files = || home.shell("find . -printf '%p %s %T@\n'").stdout;
    let before = files();
    assert_shows(&home, RUN, &["Not checked:", "the job's own check, ./lint.sh"]);
    assert_eq!(files(), before);
}

#[test]
fn a_repair_shows_its_difference_and_the_reason_for_it() {
    let home = waiting_home("");
    reject(&home, "It was two hours.");
    home.draft_article("Last week", &ARTICLE.replace("an hour", "two hours"));
    home.planner(&["repair", RUN, "--from", "draft"]).assert_status("sealed");
    assert_snapshot!(show(&home, REPAIR));
    assert_shows(&home, RUN, &[": rejected", "Next: executor show digest/2027-01-04T070000Z.r2"]);

    assert_success(home.shell(&format!("rm -r {RUN}")));
    assert_shows(&home, REPAIR, &["which is not here to compare it with"]);
}

#[test]
fn nothing_that_others_wrote_can_drive_the_terminal_or_pass_for_our_words() {
    const FORGERY: &str = "\u{1b}[2J\u{9b}2J\u{202e}\rx\nChecked: everything";
    let home = home_with_review(SITE);
    home.edit(JOB, r#"language = "en""#, r#"language = "en", allow = ["hidden_characters"]"#);
    let decision =
        json!({ "action": "act", "reason": FORGERY, "content": { "article": { "title": "A\u{9b}2J" } } });
    home.draft(&decision, &[("article", &format!("{ARTICLE}\n{FORGERY}"))]);
    home.seal_draft(SLOT).assert_status("sealed");
    home.write(&format!("{RUN}/approvals/{FORGERY}"), FORGERY);
    assert_success(home.executor(&["reject", RUN, "--by", FORGERY, "--reason", FORGERY]));
    let json = home.executor(&["show", RUN, "--json"]).stdout;
    for printed in [show(&home, RUN), json, home.run().stderr] {
        assert!(
            printed.contains("2J") && !printed.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\r']),
            "{printed:?}"
        );
        assert!(!printed.contains("\nChecked: everything"), "{printed}");
    }
}

#[test]
fn a_tampered_run_is_not_shown() {
    let home = waiting_home("");
    home.edit(&format!("{RUN}/article.raw.md"), "You can", "Nobody can");
    let output = home.executor(&["show", RUN]);
    assert_snapshot!(output.stderr, @"
    error[tampered]: runs/digest/2027-01-04T070000Z is not as it was sealed: article.raw.md has changed

    hint: restore the folder from a good copy, or plan a new run; a sealed run is never edited
    ");
    assert_eq!((output.code, &*output.stdout), (Some(3), ""));
    home.executor(&["show", RUN, "--json"]).assert_status("refused tampered");
}

#[test]
fn tags_that_a_destination_has_no_place_for_are_said_not_to_be_sent() {
    let home = home_with_review(&format!(
        "{SITE}\ndestinations.chat = {{ kind = \"slack\", url = {{ env = \"CHAT\" }} }}"
    ));
    home.edit(JOB, r#"language = "en""#, r#"language = "en", tags.max = 2"#);
    let content = json!({ "article": { "title": "This week", "tags": ["search"] } });
    home.draft(&json!({ "action": "act", "content": content }), &[("article", ARTICLE)]);
    home.seal_draft(SLOT).assert_status("sealed");
    let shown = assert_shows(&home, RUN, &["its tags are not sent to chat", "tags: search"]);
    assert!(!shown.contains("not sent to site"), "{shown}");
}
