use handoff_e2e::{can_reply, model_calls, take_prompts};
use handoff_test_support::{RUN, assert_snapshot};
use serde_json::json;

use crate::{JOB, article, flags, home_with, saying};

#[test]
fn a_clean_run_goes_out_by_itself_and_its_result_says_what_was_proved() {
    let home = home_with("cited", "");
    can_reply(&home, "article", saying("You can export 5,000 rows.", "notes#1"));
    home.plan().assert_status("sealed");
    home.run().assert_status("published");
    assert_eq!((article(&home).as_str(), model_calls(&home)), ("## New\n\nYou can export 5,000 rows.\n", 1));
    let checks = &home.json(&format!("{RUN}/publish-result.json"))["checks"];
    let lines = |list: &str| {
        checks[list]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|it| it.as_str())
            .filter(|it| it.starts_with("article"))
            .collect::<Vec<_>>()
            .join("\n")
    };
    assert_snapshot!(format!("{}\n\n{}", lines("checked"), lines("not_checked")), @"
    article.raw.md: headings, length (6 words), links (0), keywords, markup
    article.raw.md: literals: each block (1) cites passages, and its literals are in them; the title is the job's

    article.raw.md: that its language is en (the text is too short to tell)
    article.raw.md: what it says apart from its literals, since no judge read it
    article.raw.md: whether the inputs are true, and whether the choice and placing of passages is fair
    ");
}

#[test]
fn an_invented_figure_goes_back_to_the_model_and_then_waits_and_says_why() {
    let home = home_with("cited", "");
    can_reply(&home, "article", saying("You can export 9,000 rows.", "notes#1"));
    home.plan().assert_status("sealed");
    assert_eq!(
        take_prompts(&home).matches(r#"That was refused: line 3: "9,000" is not in notes#1"#).count(),
        2
    );
    assert_snapshot!(home.run().assert_status("waiting").stderr, @r#"
    waiting: a flag needs review, and the run expires at [TIME].
      article.raw.md: line 3: "9,000" is not in notes#1.
      Nothing has been sent.

    hint: read it with `executor show digest/2027-01-04T070000Z`, then run one of:
      executor approve digest/2027-01-04T070000Z
      executor reject digest/2027-01-04T070000Z
      planner repair digest/2027-01-04T070000Z    # has the model write it again
    "#);
    let shown = home.executor(&["show", RUN]).stdout;
    let parts: Vec<_> = shown.split("\n\n").collect();
    assert_snapshot!([parts[1], parts[4]].join("\n\n"), @r#"
    Flagged:
      ! article.raw.md: line 3: "9,000" is not in notes#1

    article.raw.md: en, 6 words
      | ## New
      |
      | You can export 9,000 rows.
          ! "9,000" is not in notes#1
          < notes#1: Export up to 5000 rows as CSV (#12)
    "#);
    assert_eq!(home.names("public").len(), 0);

    home.executor(&["approve", RUN]).assert_status("sealed");
    home.run().assert_status("published");
    assert!(home.read(&format!("{RUN}/publish-result.json")).contains("flagged: line 3"));
}

#[test]
fn a_model_that_mends_its_text_leaves_no_flag() {
    let home = home_with("cited", "");
    can_reply(&home, "first", saying("You can export 9,000 rows.", "notes#1"));
    can_reply(&home, "second", saying("You can export 5,000 rows.", "notes#1"));
    home.script(
        "model/answer",
        "if grep -q 'That was refused'; then cat model/second; else cat model/first; fi",
    );
    home.plan().assert_status("sealed");
    home.run().assert_status("published");
}

#[test]
fn a_flagged_reply_is_kept_when_the_model_then_fails() {
    let home = home_with("cited", "");
    can_reply(&home, "first", saying("You can export 9,000 rows.", "notes#1"));
    home.script("model/answer", "grep -q 'That was refused' || cat model/first");
    home.plan().assert_status("sealed");
    home.run().assert_status("waiting");
}

#[test]
fn with_no_review_a_flag_fails_the_attempt() {
    let home = home_with("cited", "");
    home.edit(JOB, "if_flagged", "none");
    can_reply(&home, "article", saying("You can export rows.", "notes#7"));
    home.plan()
        .assert_status("failed check_failed")
        .assert_stderr_contains(r#"line 3: there is no passage "notes#7""#);
}

#[test]
fn a_quoted_text_is_its_passages_with_the_jobs_own_words_and_links() {
    let home = home_with(
        "quoted",
        "lead = true\nsource_links = true\nbefore = 'Hello, it is {date}.'\nafter = 'Bye.'",
    );
    can_reply(
        &home,
        "article",
        json!({ "lead": ["notes#1"], "section_1": ["notes#1"], "section_2": ["notes#2", "notes#3"] }),
    );
    home.plan().assert_status("sealed");
    home.run().assert_status("published");
    assert_snapshot!(article(&home), @r"
    Hello, it is 2027-01-04.

    Export up to 5000 rows as CSV (#12)

    ## Fixed

    - Fix late reminders, see `https://example.org/r` ([example.org](https://example.org/r))
    - Thank `@ana` for the \<b>dark\</b> theme

    Bye.
    ");
}

#[test]
fn a_passage_that_cannot_be_used_or_does_not_exist_fails_nothing() {
    let home = home_with("quoted", "keywords.forbidden = ['dark']");
    can_reply(&home, "article", json!({ "section_1": ["notes#3", "notes#1", "notes#9"], "section_2": [] }));
    home.plan().assert_status("sealed");
    home.run().assert_status("published");
    assert_eq!(article(&home), "## New\n\n- Export up to 5000 rows as CSV (#12)\n");
}

#[test]
fn a_title_answers_to_the_passages_too() {
    let titled = |sources, title, reply| {
        let home = home_with(sources, "");
        home.edit(JOB, "title = ", "# ");
        can_reply(&home, "decision", json!({ "content": { "article": { "title": title } } }));
        can_reply(&home, "article", reply);
        home.plan().assert_status("sealed");
        (
            home.json(&format!("{RUN}/plan.json"))["decision"]["content"]["article"]["title"].clone(),
            flags(&home, RUN),
        )
    };
    let picks = json!({ "section_1": ["notes#2"], "section_2": [] });
    assert_eq!(
        titled("quoted", "notes#1", picks.clone()),
        (json!("Export up to 5000 rows as CSV (#12)"), vec![])
    );
    assert_eq!(
        titled("quoted", "Big news", picks).1,
        [r#"article.raw.md: the title "Big news" is not a passage, word for word"#]
    );
    let flagged = titled("cited", "Export 7 rows", saying("You can export.", "notes#1")).1;
    assert_eq!(flagged, [r#"article.raw.md: "7" in the title is in no cited passage"#]);
}

#[test]
fn inputs_with_no_passage_cost_no_call() {
    let home = home_with("cited", "");
    home.write("notes.md", "\n---\n");
    home.plan().assert_status("failed input_failed");
    assert_eq!(model_calls(&home), 0);
}

#[test]
fn a_secret_behind_json_escapes_reaches_no_prompt() {
    let home = home_with("cited", "").with_variable("KEY", "secret-key-1");
    home.write("handoff.toml", home.read("handoff.toml") + "env.KEY = { env = 'KEY' }\n");
    home.write("notes.md", r#"["The key is secret\u002dkey-1"]"#);
    home.plan().assert_status("failed input_failed");
    home.assert_not_stored("secret-key-1");
}
