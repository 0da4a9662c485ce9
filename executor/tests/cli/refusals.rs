//! Folders that must send nothing.

use handoff_test_support::{MessageTable, RUN, Server, TestHome, assert_snapshot};
use serde_json::json;

use crate::{RESULT, hook_home, ok};

const JOB: &str = "jobs/digest.toml";

fn plan() -> String {
    format!("{RUN}/plan.json")
}

#[test]
fn a_folder_that_is_not_as_sealed_sends_nothing_and_is_not_written_to() {
    let server = Server::replying([ok()]);
    let home = hook_home(&server, "");
    let cases = [
        ("rm SHA256SUMS", "refused unsealed"),
        ("echo more >>article.raw.md", "refused tampered"),
        ("rm article.raw.md", "refused tampered"),
        ("touch .hidden", "refused tampered"),
        ("mkdir inputs; touch inputs/late.txt", "refused tampered"),
        ("mkdir more", "refused tampered"),
        ("mv article.raw.md ..; ln -s ../article.raw.md .", "refused tampered"),
        ("mv SHA256SUMS ..; ln -s ../SHA256SUMS .", "refused tampered"),
        ("ln -s /tmp inputs", "refused tampered"),
        ("ln -s ../elsewhere publish-result.json", "refused tampered"),
        ("rm article.raw.md; mkfifo article.raw.md", "refused tampered"),
        ("sha256sum ../jobs/digest.toml >>SHA256SUMS", "refused tampered"),
        ("sha256sum plan.json >>SHA256SUMS", "refused tampered"),
        (": >SHA256SUMS", "refused tampered"),
        ("echo nonsense >>SHA256SUMS", "refused tampered"),
        ("truncate -s 1G article.raw.md", "refused tampered"),
    ];
    let mut messages = MessageTable::default();
    for (change, status) in cases {
        let before = home.shell(&format!("rm -rf copy; cp -r {RUN} copy; cd copy; {change}; ls -A")).stdout;
        let output = home.executor(&["run", "copy"]).assert_status(status);
        messages.add(change, &output);
        assert_eq!(home.executor(&["verify", "copy"]).code, Some(3), "{change}");
        assert_eq!(home.shell("ls -A copy").stdout, before, "{change}");
    }
    assert_snapshot!(messages);
    assert_eq!(server.requests().len(), 0);
}

#[test]
fn a_folder_resealed_by_hand_is_held_to_the_job() {
    let server = Server::replying([ok()]);
    let edits = [
        ("article.raw.md", "## Fixed", "## Other"),
        ("article.raw.md", "You can", "<script>alert(1)</script> You can"),
        ("plan.json", r#""title": "This week""#, r#""title": "Hello @all""#),
        ("plan.json", r#""language": "en""#, r#""language": "es""#),
        ("plan.json", "## Fixed", "## Other"),
        ("plan.json", r#""to": "hook""#, r#""to": "elsewhere""#),
        ("plan.json", r#""step": "hook""#, r#""step": "hook-again""#),
        ("plan.json", r#""action": "act""#, r#""action": "give_up""#),
        ("plan.json", r#""action": "act""#, r#""action": "skip""#),
        ("plan.json", r#""action": "act""#, r#""action": "skip", "action": "act""#),
        ("plan.json", r#""format": 2"#, r#""format": 2, "force": true"#),
    ];
    let mut messages = MessageTable::default();
    for (file, from, to) in edits {
        let home = hook_home(&server, "");
        home.edit(&format!("{RUN}/{file}"), from, to);
        home.reseal(RUN);
        let output = home.run().assert_status("refused violates_plan");
        messages.add(format!("{file}: {from} => {to}"), &output);
    }
    assert_snapshot!(messages);
    let home = hook_home(&server, "");
    home.write(&format!("{RUN}/extra.sh"), "true");
    home.reseal(RUN);
    let output = home.run().assert_status("refused violates_plan");
    assert_snapshot!(output.stderr, @r#"
    error[violates_plan]: the plan names no file "extra.sh".
      Nothing has been sent.

    hint: a sealed run is never edited; make a new one with `planner repair digest/2027-01-04T070000Z`
    "#);
    assert_eq!(server.requests().len(), 0);
}

#[test]
fn the_folders_own_copy_of_the_job_grants_nothing() {
    let server = Server::replying([ok()]);
    let home = hook_home(&server, "");
    let strict = home.read(JOB);
    home.edit(JOB, r#"language = "en""#, r#"language = "en", allow = ["html"]"#);
    home.shell("rm -r runs");
    home.draft_article("This week", &format!("{}<script>1</script>\n", handoff_test_support::ARTICLE));
    home.seal_draft(handoff_test_support::SLOT).assert_status("sealed");
    home.write(JOB, strict);
    let output = home.run().assert_status("refused job_changed");
    assert_snapshot!(output.stderr, @r#"
    error[job_changed]: the job has changed since this run was sealed: article.raw.md: line 8: raw HTML ("<script>1</script>") is not allowed.
      Nothing has been sent.

    hint: put the job back, or seal it again with `planner repair digest/2027-01-04T070000Z --keep`. If the content breaks a new limit, leave out --keep
    "#);
    assert_eq!(server.requests().len(), 0);
}

#[test]
fn a_new_address_is_a_changed_job_and_a_new_prompt_is_not() {
    let server = Server::replying([ok()]);
    let home = hook_home(&server, "");
    home.edit(JOB, "/in", "/elsewhere");
    let output = home.run().assert_status("refused job_changed");
    assert_snapshot!(output.stderr, @"
    error[job_changed]: the job has changed since this run was sealed: the destination `hook` is not the one in the plan.
      Nothing has been sent.

    hint: put the job back, or seal it again with `planner repair digest/2027-01-04T070000Z --keep`. If the content breaks a new limit, leave out --keep
    ");
    assert_eq!(home.json(RESULT)["error"]["code"], "job_changed");

    home.edit(JOB, "/elsewhere", "/in");
    home.edit(JOB, "Tell our users", "Tell everyone");
    home.run().assert_status("published");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_shared_destination_is_held_to_its_identity_too() {
    let home = TestHome::article_job("steps = [{ id = \"post\", to = \"site\", send = \"article\" }]");
    home.write("handoff.toml", "destinations.site = { kind = \"directory\", path = \"public\" }");
    let home = home.sealed();
    home.edit("handoff.toml", "public", "other");
    home.run().assert_status("refused job_changed");
    assert_eq!(home.names("other"), [""; 0]);
}

#[test]
fn review_is_needed_if_either_version_of_the_job_asks_for_it() {
    let server = Server::replying([ok()]);
    let home = hook_home(&server, "");
    home.edit(JOB, "review = \"none\"\n", "");
    home.run().assert_status("waiting");
    assert_eq!(home.json(RESULT)["status"], "waiting");

    home.shell("rm -r runs");
    let home = home.sealed();
    home.edit(JOB, "prompt =", "review = \"none\"\nprompt =");
    home.run().assert_status("waiting");
    home.edit(&plan(), r#""review": "required""#, r#""review": "none""#);
    home.reseal(RUN);
    home.run().assert_status("waiting");
    assert_eq!(server.requests().len(), 0);
}

#[test]
fn a_skip_needs_no_review() {
    let home = TestHome::article_job("destinations.site = { kind = \"directory\", path = \"public\" }");
    home.edit(JOB, "review = \"none\"\n", "");
    home.draft(&json!({ "action": "skip", "reason": "Nothing new." }), &[]);
    home.seal_draft(handoff_test_support::SLOT).assert_status("sealed");
    home.run().assert_status("skipped");
    assert_eq!(home.json(RESULT)["steps"], json!([]));
}

#[test]
fn an_expired_run_stays_expired_and_cannot_extend_itself() {
    let server = Server::replying([ok()]);
    let home = hook_home(&server, "");
    let created = home.json(&plan())["created_at"].to_string();
    home.edit(&plan(), &created, r#""2020-01-01T00:00:00Z""#);
    home.reseal(RUN);
    let output = home.run().assert_status("refused expired");
    assert_snapshot!(output.stderr, @"
    error[expired]: the run expired at 2020-01-08T00:00:00Z.
      Nothing has been sent.

    hint: if it should still go out, seal it again with `planner repair digest/2027-01-04T070000Z --keep`
    ");

    home.edit(JOB, "prompt =", "expires_after = \"90years\"\nprompt =");
    home.run().assert_status("refused expired");
    assert_eq!(server.requests().len(), 0);
}

#[test]
fn an_unstarted_run_is_stale_once_a_newer_slot_has_acted() {
    let server = Server::replying([ok()]);
    let home = hook_home(&server, "");
    let run = |day: &str| home.executor(&["run", &format!("digest/2026-01-{day}T070000Z")]);
    home.seal_draft("2026-01-04T07:00:00Z").assert_status("sealed");
    home.seal_draft("2026-01-11T07:00:00Z").assert_status("sealed");
    run("11").assert_status("published");
    let output = run("04").assert_status("refused stale");
    assert_snapshot!(output.stderr, @r#"
    error[stale]: a newer slot of this job, `2026-01-11T070000Z`, has already acted.
      Nothing has been sent.

    hint: no action is needed; to send older slots too, set catch_up = "all" in the job
    "#);

    home.edit(JOB, "prompt =", "catch_up = \"all\"\nprompt =");
    run("04").assert_status("published");
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn a_slot_in_the_future_is_accepted_and_overtakes_nothing() {
    let server = Server::replying([ok()]);
    let home = hook_home(&server, "");
    home.seal_draft("2099-01-11T07:00:00Z").assert_status("sealed");
    home.executor(&["run", "digest/2099-01-11T070000Z"]).assert_status("published");
    home.seal_draft("2026-01-04T07:00:00Z").assert_status("sealed");
    home.executor(&["run", "digest/2026-01-04T070000Z"]).assert_status("published");
}

#[test]
fn the_operators_own_check_binds_a_resealed_folder() {
    let home = TestHome::article_job("destinations.site = { kind = \"directory\", path = \"public\" }");
    home.edit(JOB, r#"language = "en""#, r#"language = "en", check = ["./lint.sh"]"#);
    home.script("lint.sh", "! grep -n Rival");
    let home = home.sealed();
    home.edit(&format!("{RUN}/article.raw.md"), "You can", "Rival users can");
    home.reseal(RUN);
    let output = home.run().assert_status("refused violates_plan");
    assert_snapshot!(output.stderr, @"
    error[violates_plan]: article.raw.md: the check `./lint.sh` exited with code 1: 3:Rival users can now search inside the files that you have attached to a note..
      Nothing has been sent.

    hint: make a run that passes with `planner repair digest/2027-01-04T070000Z`
    ");
    assert_eq!(home.names("public"), [""; 0]);
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let home = hook_home(&Server::replying([ok()]), "");
    home.edit(&plan(), r#""format": 2"#, r#""format": 3, "novelty": 1"#);
    home.reseal(RUN);
    let output = home.run().assert_status("refused newer_format");
    assert_snapshot!(output.stderr, @"
    error[newer_format]: plan.json has format 3, and this version reads up to 2

    hint: upgrade Handoff on this host
    ");
    assert!(!home.path(RESULT).exists());
}

#[test]
fn a_published_result_is_never_replaced_by_a_worse_one() {
    let server = Server::replying([ok()]);
    let home = hook_home(&server, "");
    home.run().assert_status("published");
    let result = home.read(RESULT);
    home.edit(JOB, "/in", "/elsewhere");
    home.run().assert_status("published");
    home.edit(&format!("{RUN}/article.raw.md"), "You can", "We can");
    home.run().assert_status("refused tampered");
    home.reseal(RUN);
    assert_eq!(home.run().code, Some(3));
    assert_eq!((home.read(RESULT), server.requests().len()), (result, 1));
}

#[test]
fn what_a_model_wrote_cannot_drive_the_terminal() {
    let home = TestHome::article_job("destinations.site = { kind = \"directory\", path = \"public\" }");
    home.edit(JOB, r#"language = "en""#, r#"language = "en", allow = ["hidden_characters"]"#);
    home.draft_article("A\u{9b}2J\u{202e}", &format!("{}\u{1b}[2J", handoff_test_support::ARTICLE));
    home.seal_draft(handoff_test_support::SLOT).assert_status("sealed");
    for output in [
        home.executor(&["run", RUN, "--dry-run"]),
        home.executor(&["list"]),
        home.executor(&["list", "--json"]),
    ] {
        let printed = output.stdout + &output.stderr;
        assert!(printed.contains("2J") && !printed.contains(['\u{1b}', '\u{9b}', '\u{202e}']), "{printed:?}");
    }
}
