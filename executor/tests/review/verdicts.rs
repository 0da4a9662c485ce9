//! A yes counts for one run's bytes, and a no lasts.

use handoff_test_support::{ARTICLE, RUN, Reply, SLOT, Server, TestHome, assert_snapshot};
use serde_json::json;

use crate::{
    JOB, REPAIR, RESULT, SITE, approve, assert_shows, assert_success, home_with_review, reject, seal_of,
    waiting_home,
};

const TWO_STEPS: &str = r#"
destinations.first = { kind = "command", argv = ["./first.sh"] }
destinations.site = { kind = "directory", path = "public" }
steps = [{ id = "first", to = "first" }, { id = "post", to = "site", send = "article", when = ["./ready.sh"] }]"#;

pub fn two_steps(first: &str, ready: &str) -> TestHome {
    let home = home_with_review(TWO_STEPS);
    home.script("first.sh", first);
    home.script("ready.sh", ready);
    home.sealed()
}

/// A home whose model keeps its prompts in `prompts.txt`.
pub fn with_model(keys: &str) -> TestHome {
    let home = TestHome::new(&format!(
        "{keys}\nprompt = \"Greet our users.\"\nartifacts.note.kind = \"message\"\n{SITE}\n\
         model = {{ provider = \"command\", argv = [\"./model.sh\"] }}"
    ));
    let reply = r#"if grep -q '"text"' "$HANDOFF_SCHEMA_FILE"; then echo '{"text":"Hello there."}'
        else echo '{"action":"act","reason":"It is Monday.","content":{"note":{"language":"en"}}}'; fi"#;
    home.script("model.sh", &format!("cat >>prompts.txt\n{reply}"));
    home.write("notes.txt", "Notes.");
    home.plan().assert_status("sealed");
    home
}

#[test]
fn a_run_waits_until_it_is_approved_and_approving_sends_nothing() {
    let home = waiting_home("");
    let output = home.run().assert_status("waiting");
    assert_snapshot!(output.stderr, @"
    waiting: the job asks for review, and the run expires at [TIME].
      Nothing has been sent.

    hint: read it with `executor show digest/2027-01-04T070000Z`, then run one of:
      executor approve digest/2027-01-04T070000Z
      executor reject digest/2027-01-04T070000Z
    ");
    let line = approve(&home, RUN).assert_status("sealed").json_line();
    assert_eq!(home.json(line["file"].as_str().unwrap())["seal"], seal_of(&home, RUN));
    assert_eq!(home.names("public"), [""; 0]);
    assert_shows(&home, RUN, &["approved and not yet sent", "Approved by editor (not signed)"]);

    home.shell(&format!("executor approve {RUN} | executor run -")).assert_status("published");
    assert_eq!((home.names("public").len(), home.names(&format!("{RUN}/approvals")).len()), (1, 1));
    assert!(home.json(RESULT)["checks"]["not_checked"].to_string().contains("who approved"));
    let output = home.executor(&["reject", RUN, "--reason", "No."]).assert_status("error usage");
    assert_snapshot!(output.stderr, @"
    error[usage]: this run is already published, so a verdict changes nothing

    hint: what is already published must be corrected at its destination
    ");
}

#[test]
fn an_approval_does_not_outlive_the_bytes_that_it_names() {
    let home = waiting_home("");
    let read = seal_of(&home, RUN);
    approve(&home, RUN);
    home.edit(&format!("{RUN}/article.raw.md"), "You can", "Nobody can");
    home.executor(&["approve", RUN]).assert_status("refused tampered");
    assert_success(home.shell(&format!("mv {RUN}/approvals kept")));
    home.reseal(RUN);
    let output = home.executor(&["approve", RUN, "--seal", &read]).assert_status("refused tampered");
    assert_snapshot!(output.stderr, @"
    error[tampered]: this is not the run that you read: its seal is [SEAL]. No verdict was recorded

    hint: read it again: `executor show digest/2027-01-04T070000Z`
    ");
    home.executor(&["approve", RUN, "--seal", ""]).assert_status("error usage");
    assert_success(home.shell(&format!("mv -T kept {RUN}/approvals")));
    let output = home.run().assert_status("waiting");
    assert_snapshot!(output.stderr, @r#"
    waiting: the job asks for review, and the run expires at [TIME].
      "approve-editor-1553cc62ff24.json" counts for nothing: it is for other bytes, with seal [SEAL].
      Nothing has been sent.

    hint: read it with `executor show digest/2027-01-04T070000Z`, then run one of:
      executor approve digest/2027-01-04T070000Z
      executor reject digest/2027-01-04T070000Z
    "#);
    home.executor(&["approve", RUN, "--seal", &seal_of(&home, RUN)[..12].to_uppercase()])
        .assert_status("sealed");
}

#[test]
fn a_file_that_is_no_approval_of_this_run_counts_for_nothing_and_show_says_why() {
    let home = waiting_home("");
    let other = "runs/digest/2027-01-11T070000Z";
    home.seal_draft("2027-01-11T07:00:00Z").assert_status("sealed");
    approve(&home, other);
    assert_success(home.shell(&format!(
        "cp -r {other}/approvals {RUN}; cd {RUN}/approvals; : >empty; printf '\\377' >latin; truncate -s 1G vast"
    )));
    home.run().assert_status("waiting");
    let causes = ["for another run", "empty counts for nothing", "not UTF-8", "larger than the limit"];
    assert_shows(&home, RUN, &causes);
}

#[test]
fn a_rejection_outweighs_approval_and_lasts_without_its_file() {
    let home = waiting_home("");
    approve(&home, RUN);
    assert_success(home.shell(&format!("cp -r {RUN} copy")));
    home.executor(&["reject", RUN, "--reason", " "]).assert_status("error usage");
    reject(&home, "Too long.");
    assert_eq!(home.json(RESULT)["error"]["code"], "rejected");

    assert_success(home.shell(&format!("rm {RUN}/approvals/reject-*")));
    home.executor(&["approve", RUN]).assert_status("refused rejected");
    let output = home.run().assert_status("refused rejected");
    assert_snapshot!(output.stderr, @r#"
    error[rejected]: the run was rejected by editor ("Too long.").
      Nothing has been sent.

    hint: a rejection lasts. To make a new run for review, run one of:
      planner repair digest/2027-01-04T070000Z    # seals a saved edit, or else gives the model the reason
      executor edit digest/2027-01-04T070000Z    # your own correction
    "#);
    home.executor(&["run", "copy"]).assert_status("refused rejected");
    assert_eq!(home.names("public"), [""; 0]);
}

#[test]
fn a_run_that_needs_no_review_can_still_be_rejected() {
    let home = TestHome::article_job(SITE).sealed();
    reject(&home, "Not today.");
    home.run().assert_status("refused rejected");
}

#[test]
fn a_rejection_lasts_though_the_job_had_changed() {
    let home = waiting_home("");
    approve(&home, RUN);
    home.edit(JOB, "public", "other");
    reject(&home, "No.");
    home.edit(JOB, "other", "public");
    assert_success(home.shell(&format!("rm {RUN}/approvals/reject-*")));
    home.run().assert_status("refused rejected");
}

#[test]
fn a_repair_is_told_every_reason_and_waits_for_its_own_approval() {
    let home = with_model("");
    approve(&home, RUN);
    reject(&home, "Too cold.");
    home.planner(&["repair", RUN]).assert_status("sealed");
    assert!(home.read("prompts.txt").contains("Too cold."));
    assert_success(
        home.shell(&format!("mkdir {REPAIR}/approvals; cp {RUN}/approvals/approve-* {REPAIR}/approvals")),
    );
    home.executor(&["run", REPAIR]).assert_status("waiting");
    let output = home.executor(&["reject", RUN, "--reason", "Again."]).assert_status("refused replaced");
    assert_snapshot!(output.stderr, @"
    error[replaced]: this run was replaced by its repair, digest/2027-01-04T070000Z.r2

    hint: review the repair: `executor show digest/2027-01-04T070000Z.r2`
    ");

    assert_success(home.executor(&["reject", REPAIR, "--reason", "Too short."]));
    home.write("prompts.txt", "");
    home.planner(&["repair", REPAIR]).assert_status("sealed");
    assert!(["Too cold.", "Too short."].iter().all(|reason| home.read("prompts.txt").contains(reason)));
    home.shell(&format!("executor approve {RUN}.r3 | executor run -")).assert_status("published");
}

#[test]
fn a_rejection_stops_the_steps_that_have_not_gone_out() {
    let home = two_steps("echo sent >>log", "test -e ready");
    approve(&home, RUN);
    home.run().assert_status("deferred condition");
    let output = reject(&home, "Stop.");
    assert_snapshot!(output.stderr, @"
    Rejected seal [SEAL]. Done: `first`. Not started: `post`.
    To have it written again: planner repair digest/2027-01-04T070000Z
    ");
    home.write("ready", "");
    let output = home.run().assert_status("refused rejected");
    assert_snapshot!(output.stderr, @r#"
    error[rejected]: the run was rejected by editor ("Stop.").
      Done: `first`. Not started: `post`.

    hint: a rejection lasts. To make a new run for review, run one of:
      planner repair digest/2027-01-04T070000Z    # seals a saved edit, or else gives the model the reason
      executor edit digest/2027-01-04T070000Z    # your own correction
    "#);
    assert_shows(&home, RUN, &["= first  did run ./first.sh", "post   will not publish"]);

    home.planner(&["repair", RUN, "--keep"]).assert_status("sealed");
    home.shell(&format!("executor approve {REPAIR} | executor run -")).assert_status("published");
    assert_eq!(home.read("log"), "sent\n");
}

#[test]
fn a_rejection_that_comes_while_a_step_is_under_way_stops_the_next() {
    let reviewer = format!("executor show {RUN} >shown; executor reject {RUN} --reason Stop. 2>told >&2");
    let home = two_steps(&reviewer, "true");
    approve(&home, RUN);
    let output = home.run().assert_status("refused rejected");
    assert_snapshot!(output.stderr, @r#"
    first: sent to `first`
    error[rejected]: the run was rejected by editor ("Stop.").
      Done: `first`. Not started: `post`.

    hint: a rejection lasts. To make a new run for review, run one of:
      planner repair digest/2027-01-04T070000Z    # seals a saved edit, or else gives the model the reason
      executor edit digest/2027-01-04T070000Z    # your own correction
    "#);
    assert!(
        home.read("shown").contains("being sent now") && home.read("told").contains("cannot be recalled")
    );
    assert_eq!(home.names("public"), [""; 0]);
}

#[test]
fn a_rejection_that_no_executor_has_seen_reaches_the_repair() {
    let (home, laptop) = (with_model(""), TestHome::empty());
    let run = home.path(RUN).display().to_string();
    assert_success(laptop.shell(&format!(
        "cp -r {run} copy && executor reject copy --reason 'Too cold.' && cp -r copy/approvals {run}"
    )));
    home.planner(&["repair", RUN]).assert_status("sealed");
    assert!(home.read("prompts.txt").contains("Too cold."));
}

#[test]
fn the_next_tick_sends_what_was_approved() {
    let home = waiting_home("");
    assert_eq!(home.executor(&["tick"]).status(), "waiting");
    approve(&home, RUN);
    home.executor(&["tick"]).assert_status("published");
}

#[test]
fn a_rejection_never_hides_a_doubt() {
    let server = Server::replying([Reply::text(500, "")]);
    let home =
        home_with_review(&format!("destinations.hook = {{ kind = \"webhook\", url = \"{}\" }}", server.url))
            .sealed();
    approve(&home, RUN);
    home.run().assert_status("in_doubt");
    let output = reject(&home, "Stop.");
    assert_snapshot!(output.stderr, @"
    Rejected seal [SEAL]. A rejection cannot recall `hook`, which may have arrived. It stops nothing else.
    But step `hook` may have reached `hook` at [TIME]: it answered 500 Internal Server Error. It is not sent again, because its destination is not marked `idempotent`, and cannot be searched.
    To see what to do: executor show digest/2027-01-04T070000Z
    ");
    assert_success(home.shell(&format!("rm {RUN}/approvals/reject-*")));
    home.run().assert_status("in_doubt");
    home.executor(&["resolve", RUN, "--step", "hook", "--not-done"]).assert_status("refused rejected");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_copy_is_reviewed_with_no_home_and_its_verdict_is_sent_back() {
    let (home, laptop) = (waiting_home(""), TestHome::empty());
    assert_success(laptop.shell(&format!("cp -r {} copy", home.path(RUN).display())));
    assert_shows(
        &laptop,
        "copy",
        &["waiting for approval", "will publish", "Not checked:", "against the job", "the ledger"],
    );
    let output = assert_success(laptop.executor(&["approve", "copy", "--by", "editor"]));
    assert_snapshot!(output.stderr, @"Approved seal [SEAL]. Its job file cannot be read here. If this is a copy, send copy/approvals/approve-editor-1553cc62ff24.json back into digest/2027-01-04T070000Z/approvals/.");
    let file = output.json_line()["file"].clone();
    assert_eq!(laptop.names("."), ["copy"]);

    let mailed = format!("\u{feff}{}\r\n\r\n", laptop.read(file.as_str().unwrap()).trim());
    home.write(&format!("{RUN}/approvals/attachment (1).txt"), mailed);
    home.run().assert_status("published");
}

#[test]
fn a_run_that_is_closed_takes_no_approval() {
    let home = waiting_home("");
    home.edit(JOB, "prompt =", "expires_after = \"1ms\"\nprompt =");
    home.executor(&["approve", RUN]).assert_status("refused expired");
    assert!(!home.path(RUN).join("approvals").exists());

    let home = home_with_review(SITE);
    home.draft(&json!({ "action": "skip", "reason": "Nothing new." }), &[]);
    home.seal_draft(SLOT).assert_status("sealed");
    let output = home.executor(&["approve", RUN]).assert_status("error usage");
    assert_snapshot!(output.stderr, @"
    error[usage]: this run sends nothing, so it takes no verdict

    hint: no action is needed
    ");
}

#[test]
fn two_approvals_need_signatures() {
    let home = home_with_review(&format!("{SITE}\napprovals = 2"));
    home.draft_article("This week", ARTICLE);
    let output = home.seal_draft(SLOT).assert_status("error bad_job");
    assert_snapshot!(output.stderr, @r#"
    error[bad_job]: jobs/digest.toml:4: `approvals`: only signatures can tell two people apart

    hint: name a file of their keys, such as approvers = "allowed_signers"
    "#);
}

#[test]
#[ignore = "needs root, to act as other users"]
fn a_reviewer_needs_only_the_runs_group() {
    let home = waiting_home("");
    home.run().assert_status("waiting");
    let share = "cp \"$(command -v executor)\" .; chmod 755 .; chmod 700 ledger; chgrp -R 4242 runs; chmod -R g+ws runs";
    assert_success(home.shell(share));
    let as_user = |user: u32, words: &str| {
        assert_success(home.shell(&format!(
            "umask 077; setpriv --reuid {user} --regid {user} --groups 4242 ./executor {words}"
        )))
    };
    assert!(as_user(4243, &format!("show {RUN}")).stdout.contains("the ledger: what has been sent"));
    as_user(4243, &format!("approve {RUN}")).assert_status("sealed");
    assert!(as_user(4244, &format!("show {RUN}")).stdout.contains("Approved by editor"));
    let output = as_user(4244, &format!("reject {RUN} --reason No"));
    assert_snapshot!(output.stderr, @"
    Rejected seal [SEAL]. The next executor to see it makes it last.
    To have it written again: planner repair digest/2027-01-04T070000Z
    ");
    home.run().assert_status("refused rejected");
}

#[test]
#[ignore = "needs root, to act as other users"]
fn root_leaves_no_file_of_its_own_in_the_executors_ledger() {
    let home = waiting_home("");
    assert_success(home.shell("mkdir ledger; chown 4243 ledger"));
    let output = reject(&home, "No.");
    assert_snapshot!(output.stderr, @"
    Rejected seal [SEAL]. The next executor to see it makes it last.
    To have it written again: planner repair digest/2027-01-04T070000Z
    ");
    assert_eq!(home.shell("ls -A ledger").stdout, "");
}
