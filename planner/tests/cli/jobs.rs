//! `planner check`.

use handoff_test_support::{TestHome, assert_snapshot};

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
