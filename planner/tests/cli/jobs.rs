//! `planner check`.

use handoff_test_support::{MessageTable, TestHome, assert_snapshot};

use crate::SITE;

#[test]
fn one_bad_job_does_not_hide_the_others() {
    let home = TestHome::article_job(SITE);
    home.write("jobs/bad.toml", "prompt = \"Hello\"\nreveiw = \"none\"\n");
    let output = home.planner(&["check"]);
    assert_snapshot!(output.stderr, @"
    error[bad_job]: jobs/bad.toml:2: `reveiw`: unknown key

    hint: did you mean `review`?
    ");
    assert_snapshot!(output.stdout, @"digest: ok. HuggingFaceTB/SmolLM2-1.7B-Instruct (embedded); steps: `site`; no review");
    assert_eq!(output.code, Some(2));
    home.planner(&["plan", "bad"]).assert_status("error bad_job");
    home.planner(&["plan", "../jobs/digest"]).assert_status("error usage");
}

#[test]
fn a_job_that_only_seal_can_serve_is_ok_with_a_note() {
    let home = TestHome::empty();
    home.write("jobs/digest.toml", format!("artifacts.article.kind = 'article'\n{SITE}"));
    let output = home.planner(&["check"]).assert_exit_code(0);
    assert_snapshot!(output.stderr, @"note: `digest` needs a `prompt` for `planner plan`. Without one, use `planner seal`");
}

#[test]
fn a_value_of_the_wrong_shape_is_told_how_to_be_written() {
    let mut messages = MessageTable::default();
    for keys in ["review = false", "[steps]\nid = 'a'"] {
        let home = TestHome::empty();
        home.write("jobs/digest.toml", keys);
        messages.add(keys, &home.planner(&["check"]).assert_exit_code(2));
    }
    assert_snapshot!(messages);
}
