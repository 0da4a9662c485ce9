use handoff_e2e::{can_reply, take_prompts};
use handoff_test_support::RUN;
use serde_json::json;

use crate::{JOB, TRUE_TEXT, home_with, saying, seal};

#[test]
fn a_repair_is_told_the_flags() {
    let home = home_with("cited", "");
    seal(&home, &TRUE_TEXT.replace("5,000", "9,000")).assert_status("sealed");
    can_reply(&home, "article", saying("You can export 5,000 rows.", "notes#1"));
    home.planner(&["repair", RUN]).assert_status("sealed");
    assert!(take_prompts(&home).contains(r#"line 3: "9,000" is not in notes#1"#));
    home.executor(&["run", &format!("{RUN}.r2")]).assert_status("published");
}

#[test]
fn keep_takes_the_jobs_new_title_and_greeting() {
    let home = home_with("cited", "before = 'Hello.'");
    seal(&home, TRUE_TEXT).assert_status("sealed");
    home.edit(JOB, "Hello.", "Good morning.");
    home.edit(JOB, "Changes to", "News of");
    home.run().assert_status("refused job_changed");
    home.planner(&["repair", RUN, "--keep"]).assert_status("sealed");
    assert_eq!(home.read(&format!("{RUN}.r2/article.raw.md")), format!("Good morning.\n\n{TRUE_TEXT}"));
    home.executor(&["run", &format!("{RUN}.r2")]).assert_status("published");
    assert!(home.names("public")[0].contains("news-of-2027-01-04"));
}

#[test]
fn a_text_that_is_out_keeps_its_citations_and_the_next_text_sees_it() {
    let rest = r#"[artifacts.note]
kind = "message"
sources = "quoted"
keywords.required = ["{steps.post.url}"]
[destinations.chat]
kind = "command"
argv = ["./chat"]
[[steps]]
id = "post"
to = "site"
send = "article"
[[steps]]
id = "tell"
to = "chat"
send = "note"
when = ["test", "-e", "open"]"#;
    let home = home_with("cited", rest);
    home.script("chat", "cat >told");
    can_reply(&home, "article", saying("You can export 5,000 rows.", "notes#1"));
    can_reply(&home, "note", json!({ "text": ["notes#1"] }));
    home.plan().assert_status("sealed");
    assert_eq!((home.run().code, home.names("public").len()), (Some(75), 1));

    home.write("open", "");
    can_reply(&home, "article", "not asked");
    take_prompts(&home);
    home.planner(&["repair", RUN]).assert_status("sealed");
    assert!(
        take_prompts(&home)
            .contains("`article` is written already:\n```\n## New\n\nYou can export 5,000 rows.\n")
    );
    home.executor(&["run", &format!("{RUN}.r2")]).assert_status("published");
    assert!(home.read("told").starts_with("Export up to 5000 rows as CSV (#12)\n\nfile://"));
    assert_eq!(home.names("public").len(), 1);
}

#[test]
fn the_date_is_the_local_one_and_outlives_an_edit_of_the_time_zone() {
    let home = home_with("cited", "");
    home.edit(JOB, "actions", "timezone = 'America/Los_Angeles'\nactions");
    seal(&home, TRUE_TEXT).assert_status("sealed");
    home.edit(JOB, "America/Los_Angeles", "Asia/Tokyo");
    home.executor(&["verify", RUN, "--json"]).assert_status("sealed");
    home.shell(&format!("planner repair {RUN} --keep | executor run -")).assert_status("published");
    assert!(home.names("public")[0].contains("changes-to-2027-01-03"));
}

#[test]
fn what_follows_a_rejection_waits_though_it_has_no_flag() {
    let home = home_with("cited", "");
    seal(&home, TRUE_TEXT).assert_status("sealed");
    home.executor(&["reject", RUN, "--reason", "It is false."]);
    home.planner(&["repair", RUN, "--keep"]).assert_status("sealed");
    home.executor(&["run", &format!("{RUN}.r2")]).assert_status("waiting");
    home.planner(&["repair", &format!("{RUN}.r2"), "--keep"]).assert_status("sealed");
    home.executor(&["run", &format!("{RUN}.r3")]).assert_status("waiting");
    home.shell(&format!("executor approve {RUN}.r3 | executor run -")).assert_status("published");
}
