//! `planner check`.

use handoff_test_support::TestHome;

use crate::SITE;

#[test]
fn one_bad_job_does_not_hide_the_others() {
    let home = TestHome::article_job(SITE);
    home.write("jobs/bad.toml", "prompt = \"Hello\"\nreveiw = \"none\"\n");
    let ran = home
        .planner(&["check"])
        .says("jobs/bad.toml:2: `reveiw`: unknown key")
        .says("did you mean `review`?");
    assert_eq!((ran.code, ran.stdout.starts_with("digest: ok")), (Some(2), true));
    home.planner(&["plan", "bad"]).is("error bad_job");
    home.planner(&["plan", "../jobs/digest"]).is("error usage");
}
