use handoff_test_support::{MessageTable, RUN, SLOT, assert_snapshot};
use serde_json::json;

use crate::{JOB, TRUE_TEXT, article, draft, flags, home_with, seal};

#[test]
fn each_fault_of_sources_is_named_with_its_line_by_both_binaries() {
    let quotation = "## New\n\nYou can export 5,000 rows.\n\n## Fixed\n\nIt says \"fix early reminders\".\n";
    let cases = [
        (TRUE_TEXT.to_owned(), json!([["notes#1"], ["notes#4"]]), r#"line 7: there is no passage "notes#4""#),
        (TRUE_TEXT.to_owned(), json!([["notes#1"]]), r#"line 7: "Reminders are on time." cites no passage"#),
        (
            TRUE_TEXT.replace("5,000", "5,001"),
            json!([["notes#1"], ["notes#2"]]),
            r#"line 3: "5,001" is not in notes#1"#,
        ),
        (
            quotation.to_owned(),
            json!([["notes#1"], ["notes#2"]]),
            r#"line 7: the quotation "fix early reminders" is not in notes#2"#,
        ),
    ];
    for (body, blocks, flag) in cases {
        let home = home_with("cited", "");
        draft(&home, &body, &blocks);
        home.seal_draft(SLOT).assert_status("sealed").assert_stderr_contains(flag);
        home.run().assert_status("waiting").assert_stderr_contains(flag);

        home.edit(JOB, "if_flagged", "none");
        home.run().assert_status("waiting");
        home.seal_draft("2027-01-05T07:00:00Z")
            .assert_status("failed check_failed")
            .assert_stderr_contains(flag);
    }
}

#[test]
fn a_sources_file_that_cannot_be_used_is_named() {
    let mut messages = MessageTable::default();
    for text in ["", r#"[["notes#1"]]"#, r#"{"blocks": ["notes#1"]}"#, r#"{"blocks": [[], [], []]}"#] {
        let home = home_with("cited", "");
        draft(&home, TRUE_TEXT, &json!([]));
        home.write("draft/article.sources.json", text);
        messages.add(text, &home.seal_draft(SLOT).assert_status("failed check_failed"));
    }
    assert_snapshot!(messages);
}

#[test]
fn a_draft_from_windows_gives_the_same_run() {
    let home = home_with("cited", "");
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    home.write("notes.md", saved(crate::NOTES));
    draft(&home, &saved(TRUE_TEXT), &json!([]));
    home.write("draft/article.sources.json", saved("{\"blocks\": [\n[\"notes#1\"],\n[\"notes#2\"]]}\n"));
    home.seal_draft(SLOT).assert_status("sealed");
    assert_eq!((article(&home).as_str(), flags(&home, RUN)), (TRUE_TEXT, vec![]));
}

#[test]
fn the_ranges_can_be_audited_without_handoff() {
    let home = home_with("cited", "");
    seal(&home, TRUE_TEXT).assert_status("sealed");
    let block = &home.json(&format!("{RUN}/article.sources.json"))["blocks"][1];
    let range = |of: &serde_json::Value| {
        serde_json::from_value::<std::ops::Range<usize>>(of["range"].clone()).unwrap()
    };
    assert_eq!(&article(&home)[range(block)], "Reminders are on time.");
    assert_eq!(
        home.read(&format!("{RUN}/inputs/notes.txt"))[range(&block["passages"][0])],
        block["passages"][0]["text"]
    );
}

#[test]
fn check_warns_of_a_cited_text_with_no_judge_and_refuses_what_nothing_could_flag() {
    let home = home_with("cited", "");
    assert_snapshot!(home.planner(&["check"]).assert_exit_code(0).stderr, @"digest: `article` is cited and the job has no [judge], so a sentence with no literal passes whatever it says");
    home.edit(JOB, "sources = ", "# ");
    assert_snapshot!(home.planner(&["check"]).assert_exit_code(2).stderr, @r#"
    error[bad_job]: jobs/digest.toml:2: `review`: `if_flagged` needs `sources` on every text, and `article` has none

    hint: add sources = "quoted" or "cited" to artifacts.article, or set review = "required"
    "#);
    let step = "[destinations.hook]\nkind = 'webhook'\nurl = 'https://example.org'\n[[steps]]\nid = 'tell'\nto = 'hook'\nsend = 'article'\nparams.note.type = 'string'";
    home_with("quoted", step)
        .planner(&["check"])
        .assert_exit_code(2)
        .assert_stderr_contains("no parameter of free text");
}

#[test]
fn the_jobs_own_link_needs_no_source_and_nobody_elses_gains_by_it() {
    let home = home_with("cited", "links.from = 'inputs'\nafter = 'Leave at https://example.org/u/{date}'");
    seal(&home, &TRUE_TEXT.replace("time.", "time: https://example.org/u"))
        .assert_status("failed check_failed");
    seal(&home, TRUE_TEXT).assert_status("sealed");
    home.run().assert_status("published");
}

#[test]
fn a_tables_header_needs_no_citation_and_a_quoted_text_no_tags_of_its_own() {
    let home = home_with("cited", "");
    draft(&home, "| Format | Rows |\n| - | - |\n| CSV | 5000 |\n", &json!([[], ["notes#1"]]));
    home.seal_draft(SLOT).assert_status("sealed");
    home.run().assert_status("published");

    let home = home_with("quoted", "");
    home.edit(JOB, "tags.max = 0", "");
    draft(&home, "Export up to 5000 rows as CSV (#12)\n", &json!([["notes#1"]]));
    home.write("draft/decision.json", r#"{"content": {"article": {"tags": ["bankrupt"]}}}"#);
    home.seal_draft(SLOT).assert_status("sealed");
    assert_eq!(flags(&home, RUN), [r#"article.raw.md: the tag "bankrupt" is not one that the job lists"#]);
}
