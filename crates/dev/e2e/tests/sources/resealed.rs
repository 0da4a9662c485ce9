//! A folder that was edited and sealed again with `sha256sum`.

use handoff_test_support::{MessageTable, RUN, TestHome, assert_snapshot};
use serde_json::{Value, json};

use crate::{TRUE_TEXT, flags, home_with, seal};

fn flagged_home() -> TestHome {
    let home = home_with("cited", "");
    seal(&home, &TRUE_TEXT.replace("5,000", "9,000")).assert_status("sealed");
    home
}

fn edit_json(home: &TestHome, file: &str, edit: impl FnOnce(&mut Value)) {
    let path = format!("{RUN}/{file}");
    let mut value = home.json(&path);
    edit(&mut value);
    home.write(&path, value.to_string());
    home.reseal(RUN);
}

#[test]
fn a_flag_that_was_deleted_is_found_again_even_in_a_copy() {
    let home = flagged_home();
    edit_json(&home, "article.sources.json", |file| file["flags"] = json!([]));
    home.run().assert_status("waiting").assert_stderr_contains(r#"line 3: "9,000" is not in notes#1"#);
    home.remove(crate::JOB);
    assert_eq!(flags(&home, RUN), [r#"article.raw.md: line 3: "9,000" is not in notes#1"#]);
}

#[test]
fn a_digit_that_was_changed_after_sealing_is_flagged() {
    let home = home_with("cited", "");
    seal(&home, TRUE_TEXT).assert_status("sealed");
    home.edit(&format!("{RUN}/article.raw.md"), "5,000", "6,000");
    home.reseal(RUN);
    home.run().assert_status("waiting").assert_stderr_contains(r#"line 3: "6,000" is not in notes#1"#);
}

#[test]
fn no_edit_of_the_sources_or_the_plan_lets_a_flagged_run_out() {
    let edits = [
        ("article.sources.json", "/blocks/0/passages/0/text", json!("Export up to 9000 rows as CSV (#12)")),
        ("article.sources.json", "/blocks/0/range/end", json!(12)),
        ("article.sources.json", "/blocks", json!([])),
        ("plan.json", "/constraints/review", json!("none")),
        ("plan.json", "/constraints/texts/article/sources", json!("none")),
        ("plan.json", "/decision/content/article/title", json!("We doubled our prices")),
        ("plan.json", "/envelope/date", json!("2031-05-05")),
        ("plan.json", "/envelope/pages/site/file", json!("../index.md")),
        ("plan.json", "/format", json!(1)),
    ];
    let mut messages = MessageTable::default();
    for (file, pointer, value) in edits {
        let home = flagged_home();
        edit_json(&home, file, |json| *json.pointer_mut(pointer).expect(pointer) = value);
        messages.add(format!("{file}: {pointer}"), &home.run().assert_status("refused violates_plan"));
    }
    assert_snapshot!(messages);
}

#[test]
fn the_planner_refuses_an_edited_passage_too() {
    let home = flagged_home();
    edit_json(&home, "article.sources.json", |file| {
        file["blocks"][0]["passages"][0]["text"] = json!("9000 rows")
    });
    let output = home.planner(&["repair", RUN, "--keep"]).assert_status("failed check_failed");
    output.assert_stderr_contains(
        r#"line 3: what article.sources.json gives as "notes#1" is not that passage"#,
    );
}

#[test]
fn what_a_later_version_adds_is_refused_by_name() {
    let additions = [
        ("/features", json!(["sources", "pictures"]), "\"pictures\""),
        ("/versions/passages", json!(2), "\"passages\""),
    ];
    for (pointer, value, name) in additions {
        let home = flagged_home();
        home.write(&format!("{RUN}/pictures/cover.png"), "");
        edit_json(&home, "plan.json", |plan| *plan.pointer_mut(pointer).unwrap() = value);
        home.run().assert_status("refused newer_format").assert_stderr_contains(name);
    }
}
