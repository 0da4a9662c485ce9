//! `planner seal --from`.

use handoff_test_support::{ARTICLE, RUN, SLOT, TestHome, assert_snapshot};

use crate::SITE;

#[test]
fn files_saved_on_windows_seal_the_same_text() {
    let home = TestHome::article_job(SITE);
    home.write(
        "draft/decision.json",
        "\u{feff}{\r\n\"action\": \"act\", \"content\": {\"article\": {\"title\": \"This week\"}}}\r\n",
    );
    home.write("draft/article.raw.md", format!("\u{feff}{}", ARTICLE.replace('\n', "\r\n")));
    home.seal_draft(SLOT).assert_status("sealed");
    assert_eq!(home.read(&format!("{RUN}/article.raw.md")), ARTICLE);
}

#[test]
fn a_fault_names_its_file_and_place_and_loses_nothing() {
    let home = TestHome::article_job(SITE);
    let output = home.seal_draft(SLOT).assert_status("error usage");
    assert_snapshot!(output.stderr, @"");
    home.write("draft/decision.json", "{\n\"action\": \"act\",\n}");
    let output = home.seal_draft(SLOT).assert_status("failed check_failed");
    assert_snapshot!(output.stderr, @"");
    home.write("draft/decision.json", r#"{"content": {"article": {"titel": "x"}}}"#);
    let output = home.seal_draft(SLOT).assert_status("failed check_failed");
    assert_snapshot!(output.stderr, @"");

    let body = ARTICLE.replace("The reminders", "The <b>reminders</b>");
    home.draft_article("This week", &body);
    let output = home.seal_draft(SLOT).assert_status("failed check_failed");
    assert_snapshot!(output.stderr, @"");
    assert_eq!((home.read("draft/article.raw.md"), home.path(RUN).exists()), (body, false));
}

#[test]
fn a_sealed_plans_decision_is_a_valid_decision_file() {
    let home = TestHome::article_job(SITE).sealed();
    let decision = home.json(&format!("{RUN}/plan.json"))["decision"].clone();
    home.draft(&decision, &[]);
    home.seal_draft("2027-01-11T07:00:00Z").assert_status("sealed");
    assert_eq!(home.json("runs/digest/2027-01-11T070000Z/plan.json")["decision"], decision);
}

#[test]
fn two_manual_runs_in_one_second_are_two_runs() {
    let home = TestHome::article_job(SITE);
    home.draft_article("This week", ARTICLE);
    home.shell("planner seal digest --from draft; planner seal digest --from draft");
    assert_eq!(home.names("runs/digest").len(), 2);
}
