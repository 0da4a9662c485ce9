//! `planner check`.

use handoff_test_support::TestHome;

use crate::SITE;

#[test]
fn one_bad_job_does_not_hide_the_others() {
    let home = TestHome::article_job(SITE);
    home.write("jobs/bad.toml", "prompt = \"Hello\"\nreveiw = \"none\"\n");
    let output = home
        .planner(&["check"])
        .assert_stderr_contains("jobs/bad.toml:2: `reveiw`: unknown key")
        .assert_stderr_contains("did you mean `review`?");
    assert_eq!((output.code, output.stdout.starts_with("digest: ok")), (Some(2), true));
    home.planner(&["plan", "bad"]).assert_status("error bad_job");
    home.planner(&["plan", "../jobs/digest"]).assert_status("error usage");
}
