//! A reviewer's edit is a rejection and a correction. The planner seals it, and it waits for its own yes.

use handoff_test_support::{ARTICLE, CommandOutput, RUN, SLOT, TestHome, assert_snapshot};
use serde_json::json;

use crate::{
    JOB, REPAIR, SITE, approve, assert_shows, assert_success, home_with_review, new_key, reject, seal_of,
    waiting_home,
};

const LABELS: &str = r#"
destinations.tracker = { kind = "command", argv = ["sh", "-c", "echo $0 >>sent; [ $0 != 2 ] || [ ! -e down ]", "{issue}"] }
steps = [
  { id = "post", to = "site", send = "article" },
  { id = "label", to = "tracker", times = { min = 0, max = 5 }, key = ["issue"], params.issue = { type = "integer", minimum = 1, maximum = 9 } },
]"#;

#[track_caller]
fn edit(home: &TestHome, options: &[&str]) -> CommandOutput {
    home.executor(&[&["edit", RUN], options].concat())
}

#[track_caller]
fn edit_text(home: &TestHome, text: &str, options: &[&str]) -> CommandOutput {
    home.write("fixed.md", text);
    edit(home, &[&["--artifact", "article=fixed.md"], options].concat())
}

fn post_of(home: &TestHome) -> String {
    let names = home.names("public");
    assert_eq!(names.len(), 1, "{names:?}");
    home.read(&format!("public/{}", names[0]))
}

fn with_labels() -> TestHome {
    let home = home_with_review(&format!("{SITE}\n{LABELS}"));
    let label = |issue| json!({ "id": "label", "params": { "issue": issue } });
    let steps = json!([{ "id": "post" }, label(1), label(2), label(3)]);
    let content = json!({ "article": { "title": "This week" } });
    home.draft(&json!({ "action": "act", "content": content, "steps": steps }), &[("article", ARTICLE)]);
    home.seal_draft(SLOT).assert_status("sealed");
    home
}

#[test]
fn an_edit_is_sealed_with_no_model_and_sent_after_its_own_yes() {
    let home = waiting_home("model = { provider = \"command\", argv = [\"touch\", \"called\"] }");
    approve(&home, RUN);
    let saved_on_windows =
        format!("\u{feff}{}", ARTICLE.replace("a note", "a café note").replace('\n', "\r\n"));
    assert_success(edit_text(&home, &saved_on_windows, &["--title", "Next week"]));
    home.run().assert_status("refused rejected");

    home.planner(&["tick"]).assert_status("sealed");
    home.executor(&["run", REPAIR]).assert_status("waiting");
    assert_shows(&home, REPAIR, &["editor", "Next week", "a café note"]);
    approve(&home, REPAIR);
    home.executor(&["run", REPAIR]).assert_status("published");
    let post = post_of(&home);
    assert!(post.contains("Next week") && post.contains("a café note.\n") && !post.contains('\r'), "{post}");
    assert!(!home.path("called").exists());
    home.planner(&["tick"]).assert_silent();
}

#[test]
fn an_edit_is_held_to_the_jobs_checks_and_to_its_seal() {
    let home = with_labels();
    let other_seal = "0".repeat(64);
    let mut messages = handoff_test_support::MessageTable::default();
    for (case, output) in [
        ("a heading is gone", edit_text(&home, &ARTICLE.replace("## Fixed", ""), &[])),
        ("markup", edit_text(&home, &format!("{ARTICLE}\n<script>x</script>\n"), &[])),
        ("no change", edit_text(&home, ARTICLE, &[])),
        ("another seal", edit(&home, &["--title", "New", "--seal", &other_seal])),
        ("a text that it lacks", edit(&home, &["--artifact", "note=fixed.md"])),
        ("a file that is absent", edit(&home, &["--artifact", "article=absent.md"])),
        ("a text twice", edit(&home, &["--artifact", "article=fixed.md", "--artifact", "article=fixed.md"])),
        ("a step that it lacks", edit(&home, &["--drop", "label[4]"])),
        ("a required step", edit(&home, &["--drop", "post"])),
    ] {
        assert_ne!(output.code, Some(0), "{case}");
        messages.add(case, &output);
    }
    assert_snapshot!(messages);
    assert_eq!(home.names(&format!("{RUN}/approvals")), [""; 0]);
}

#[test]
fn a_dropped_effect_is_not_sent_and_a_sent_one_cannot_be_changed() {
    let home = with_labels();
    home.write("down", "");
    approve(&home, RUN);
    home.run().assert_status("in_doubt");
    home.remove("down");
    for step in ["label[1]", "label[2]"] {
        edit(&home, &["--drop", step]).assert_stderr_contains("has been sent, or may have been");
    }
    edit(&home, &["--title", "Too late"]).assert_stderr_contains("no title that can be changed");
    home.executor(&["resolve", RUN, "--step", "label[2]", "--not-done"]);
    assert_success(edit(&home, &["--drop", "label[2]"]));
    home.planner(&["repair", RUN]).assert_status("sealed");
    approve(&home, REPAIR);
    home.executor(&["run", REPAIR]).assert_status("published");
    assert_eq!(home.lines_of("sent"), ["1", "2", "3"]);
    assert!(post_of(&home).contains("This week"));
}

#[test]
fn the_editor_is_given_one_sheet_and_a_refusal_keeps_what_was_typed() {
    let home = with_labels().with_variable("VISUAL", "").with_variable("EDITOR", "./editor");
    let temporary = home.path(".").display().to_string();
    let home = home.with_variable("TMPDIR", &temporary);
    home.script("editor", r#"sed -i 's/^This week/Next week/; /^label\[2\]/d; $a label[9]' "$1""#);
    let refusal = edit(&home, &[]).assert_stderr_contains("an edit cannot add one");
    let sheet = refusal.stderr.split_once("--resume ").expect("it says how to go on").1.trim();

    home.script("editor", r#"sed -i '/^label\[9\]/d' "$1""#);
    assert_success(edit(&home, &["--resume", sheet]));
    assert!(!home.path(sheet).exists());
    home.planner(&["repair", RUN]).assert_status("sealed");
    approve(&home, REPAIR);
    home.executor(&["run", REPAIR]).assert_status("published");
    assert_eq!(home.lines_of("sent"), ["1", "3"]);
    assert!(post_of(&home).contains("Next week"));
}

#[test]
fn of_two_edits_the_second_is_told_of_the_first() {
    let home = waiting_home("");
    for _double_tap in 0..2 {
        assert_success(edit(&home, &["--title", "First", "--by", "editor"]));
    }
    let second = edit(&home, &["--title", "Second", "--by", "legal"]);
    assert_snapshot!(second.stderr, @"
    error[stale]: editor has saved an edit of this run meanwhile: changed the title of `article`

    hint: wait until the planner has sealed it, and edit that repair. Or put yours in its place, with --replace
    ");
    assert_success(edit(&home, &["--title", "Second", "--by", "legal", "--replace"]));
    assert_shows(&home, RUN, &["was replaced by a later one"]);
    home.planner(&["tick"]).assert_status("sealed");
    assert_eq!(
        home.json(&format!("{REPAIR}/plan.json"))["decision"]["content"]["article"]["title"],
        "Second"
    );
    assert_shows(&home, REPAIR, &["The edit by editor was replaced by a later one"]);
    edit(&home, &["--title", "Third"]).assert_status("refused replaced");
}

#[test]
fn of_edits_saved_at_once_one_is_taken_and_the_others_are_refused() {
    let home = waiting_home("");
    let script = format!(
        "for n in 1 2 3 4; do (executor edit {RUN} --title \"Title $n\" >/dev/null 2>&1 && echo \"Title $n\") & done; wait"
    );
    let taken = home.shell(&script).stdout;
    home.planner(&["tick"]).assert_status("sealed");
    assert_eq!(
        home.json(&format!("{REPAIR}/plan.json"))["decision"]["content"]["article"]["title"],
        taken.trim()
    );
}

#[test]
fn a_block_changed_by_hand_needs_no_source_and_always_waits_for_a_yes() {
    let home = TestHome::new(&format!(
        "review = \"none\"\ninputs.notes.file = \"notes.md\"\n{SITE}\n\
         artifacts.article = {{ kind = \"article\", sources = \"cited\", title = \"News\", language = \"en\" }}"
    ));
    home.write("notes.md", "- Export up to 5000 rows\n- Fix late reminders\n");
    home.draft(
        &json!({ "action": "act" }),
        &[("article", "You can export 5,000 rows.\n\nReminders are on time.\n")],
    );
    home.write("draft/article.sources.json", r#"{"blocks": [["notes#1"], ["notes#2"]]}"#);
    home.seal_draft(SLOT).assert_status("sealed");

    let text = "You can export 5,000 rows.\n\nReminders are on time since 3 May.\n";
    assert_success(edit_text(&home, text, &["--by", "editor"]));
    home.planner(&["tick"]).assert_status("sealed");
    home.executor(&["run", REPAIR]).assert_status("waiting");
    let shown = assert_shows(&home, REPAIR, &["< notes#1", "since 3 May", "editor"]);
    assert!(!shown.contains("Flagged"), "{shown}");

    let again = format!("{RUN}.r3");
    home.planner(&["repair", REPAIR, "--keep"]).assert_status("sealed");
    home.executor(&["run", &again]).assert_status("waiting");
    approve(&home, &again);
    home.executor(&["run", &again]).assert_status("published");
    assert!(post_of(&home).contains("since 3 May"));
}

#[test]
#[ignore = "needs ssh-keygen"]
fn where_verdicts_are_signed_an_unsigned_edit_counts_for_nothing() {
    let home = waiting_home("");
    assert_success(edit(&home, &["--title", "Unsigned"]));
    home.write(JOB, format!("approvers = \"allowed_signers\"\n{}", home.read(JOB)));
    home.write("allowed_signers", format!("editor@example.org {}\n", new_key(&home, "editor", "ed25519")));
    home.planner(&["tick"]);
    assert!(!home.path(REPAIR).exists());

    edit(&home, &["--title", "Also unsigned"]).assert_status("error usage");
    assert_success(edit(&home, &["--title", "Signed", "--key", "editor"]));
    home.planner(&["tick"]).assert_status("sealed");
    let plan = home.json(&format!("{REPAIR}/plan.json"));
    assert_eq!(plan["decision"]["content"]["article"]["title"], "Signed");
    assert!(plan["origin"].to_string().contains("editor@example.org"), "{plan}");
}

#[test]
fn an_edit_copied_to_another_run_counts_for_nothing() {
    let home = waiting_home("");
    assert_success(edit(&home, &["--title", "Copied"]));
    home.draft_article("Later", &ARTICLE.replace("late", "early"));
    home.seal_draft("2027-01-11T07:00:00Z").assert_status("sealed");
    let other = "runs/digest/2027-01-11T070000Z";
    assert_ne!(seal_of(&home, other), seal_of(&home, RUN));
    assert_success(home.shell(&format!("cp -r {RUN}/approvals {other}")));
    home.executor(&["run", other]).assert_status("waiting");
    assert!(!assert_shows(&home, other, &["counts for nothing"]).contains("The edit by"));
}

#[test]
fn an_edit_killed_at_any_point_is_absent_or_is_sealed_whole() {
    let logged = waiting_home("");
    assert_success(logged.shell(&format!("HANDOFF_CRASH_LOG=points executor edit {RUN} --title New")));
    let mut points = logged.lines_of("points");
    // A verdict's name has a hash of its time.
    points.retain(|point| {
        point.starts_with("after")
            && !point.contains("correction-")
            && !point.contains("reject-")
            && !point.contains(".tmp")
    });
    assert!(points.len() > 5, "{points:?}");
    for point in points {
        let home = waiting_home("");
        let killed = home.shell(&format!("HANDOFF_CRASH_AT='{point}' exec executor edit {RUN} --title New"));
        assert_eq!(killed.code, None, "{point}");
        home.executor(&["tick"]);
        if home.run().status() == "waiting" {
            assert_success(edit(&home, &["--title", "New"]));
        }
        home.planner(&["tick"]).assert_status("sealed");
        approve(&home, REPAIR);
        home.executor(&["run", REPAIR]).assert_status("published");
        home.run().assert_exit_code(3);
        assert!(post_of(&home).contains("New"), "{point}");
    }
}

#[test]
fn repairs_brings_so_many_new_tries_and_each_waits_for_a_yes() {
    let home = crate::verdicts::with_model("repairs = 2\nreview = \"none\"");
    for (run, reason) in [(RUN, "Too cold."), (REPAIR, "Too warm.")] {
        assert_success(home.executor(&["reject", run, "--reason", reason]));
        let repair = home.planner(&["tick"]).assert_status("sealed").json_line();
        assert!(home.read("prompts.txt").contains(reason));
        home.executor(&["run", repair["run"].as_str().unwrap()]).assert_status("waiting");
    }
    let last = format!("{RUN}.r3");
    home.executor(&["reject", &last, "--reason", "Still wrong."]).assert_stderr_contains("are used up");
    assert_eq!(home.executor(&["show", &last, "--json"]).json_line()["is_being_repaired"], false);
    home.planner(&["tick"]).assert_silent();
    assert_eq!(home.names("runs/digest").len(), 3);
}

#[test]
fn without_repairs_a_rejection_calls_no_model() {
    let home = crate::verdicts::with_model("");
    let prompts = home.read("prompts.txt");
    reject(&home, "Too cold.");
    home.planner(&["tick"]).assert_silent();
    assert_eq!(home.read("prompts.txt"), prompts);
}

#[test]
fn reread_takes_the_inputs_as_they_are_now() {
    let home = crate::verdicts::with_model("inputs.notes.file = \"notes.txt\"");
    reject(&home, "The notes were wrong.");
    home.write("notes.txt", "Mended notes.");
    home.planner(&["repair", RUN]).assert_status("sealed");
    assert!(!home.read("prompts.txt").contains("Mended notes."));
    home.planner(&["repair", REPAIR, "--reread"]).assert_status("sealed");
    assert!(home.read("prompts.txt").contains("Mended notes."));
}

#[test]
fn an_edited_title_waits_for_a_yes_also_when_it_is_kept() {
    let home = TestHome::article_job(SITE).sealed();
    assert_success(edit(&home, &["--title", "Unread"]));
    home.planner(&["tick"]).assert_status("sealed");
    home.shell(&format!("planner repair {REPAIR} --keep | executor run -")).assert_status("waiting");
}

#[test]
fn a_file_that_was_read_again_is_not_sent_again_by_the_next_slot() {
    let home = TestHome::new(
        r#"review = "none"
inputs.rows.file = "rows"
inputs.checksum = { command = ["sha256sum", "rows"], unseen = true, skip_if_empty = true }
destinations.out = { kind = "command", argv = ["sh", "-c", "echo >>sent"] }"#,
    );
    home.write("rows", "wrong");
    home.plan().assert_status("sealed");
    home.write("rows", "mended");
    home.shell(&format!("planner repair {RUN} --reread --keep | executor run -")).assert_status("published");
    home.shell("planner plan digest --slot 2027-01-05T07:00:00Z | executor run -").assert_status("skipped");
    home.planner(&["repair", REPAIR, "--reread", "--keep"]).assert_stderr_contains("cannot be read again");
    assert_eq!(home.lines_of("sent").len(), 1);
}

#[test]
fn a_replaced_run_does_not_claim_what_its_repair_sent() {
    let home = with_labels();
    assert_success(edit(&home, &["--title", "Next week"]));
    home.planner(&["tick"]).assert_status("sealed");
    approve(&home, REPAIR);
    home.executor(&["run", REPAIR]).assert_status("published");
    let shown = home.executor(&["show", RUN, "--json"]).json_line();
    let effects = shown["effects"].as_array().unwrap();
    assert_eq!(effects.len(), 4);
    for effect in effects {
        assert!(
            effect["was_tried"] == false && effect["summary"].to_string().contains("a repair"),
            "{effect}"
        );
    }
    assert!(shown["reach_of_a_rejection"].is_null());
}
