//! `planner init` and `planner check`.

use handoff_testkit::{TestHome, repository};

use crate::{JOB, SITE};

#[test]
fn init_writes_a_job_that_passes_and_replaces_nothing() {
    let home = TestHome::empty();
    home.planner(&["init"]).says("planner plan digest | executor run -");
    assert_eq!((home.planner(&["check"]).code, home.path("notes.md").exists()), (Some(0), true));
    home.write(JOB, "mine");
    assert_eq!((home.planner(&["init"]).says("kept").code, home.read(JOB)), (Some(0), "mine".into()));
}

#[test]
fn init_in_a_repository_reads_its_log() {
    let home = TestHome::empty();
    home.shell("git init -q && git -c user.name=t -c user.email=t@example.org commit -q --allow-empty -m First && planner init");
    assert!(home.read(JOB).contains(r#"["git", "log""#) && !home.path("notes.md").exists());
    assert_eq!(home.planner(&["check"]).code, Some(0));
}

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

#[test]
fn every_job_in_the_manual_passes() {
    let pages = std::fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|page| page.extension().is_some_and(|extension| extension == "md"));
    let mut checked = 0;
    for page in pages.chain([repository().join("README.md")]) {
        let text = std::fs::read_to_string(&page).unwrap();
        let blocks = text.split("```toml\n").skip(1).filter_map(|rest| rest.split("```").next());
        for job in blocks.filter(|block| block.starts_with("# jobs/")) {
            let ran = TestHome::new(job).planner(&["check"]);
            assert_eq!(ran.code, Some(0), "{}: {}", page.display(), ran.stderr);
            checked += 1;
        }
    }
    assert!(checked >= 2, "found {checked} jobs");
}
