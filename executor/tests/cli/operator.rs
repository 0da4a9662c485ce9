//! The ways back: `resolve`, `adopt`, `list` and `planner repair`.

use handoff_test_support::{ARTICLE, RUN, Reply, Server, TestHome, assert_snapshot};

use crate::{REPAIR, RESULT, hook_home, ok, steps::post_then_toot};

fn resolve(home: &TestHome, answer: &str) -> handoff_test_support::CommandOutput {
    home.executor(&["resolve", RUN, "--step", "hook", answer])
}

#[test]
fn a_lost_reply_resolved_as_done_is_never_sent_again() {
    let server = Server::replying([Reply::Drop, ok()]);
    let home = hook_home(&server, "");
    home.run().assert_status("in_doubt");
    let output = home.executor(&["resolve", RUN, "--step", "hok", "--done"]).assert_status("error usage");
    assert_snapshot!(output.stderr, @r#"
    error[usage]: the run has no step "hok"

    hint: did you mean `hook`?
    "#);
    resolve(&home, "--done").assert_status("published");
    let output = resolve(&home, "--not-done").assert_status("error usage");
    assert_snapshot!(output.stderr, @"
    error[usage]: step `hook` is done, and a step that is done is never opened again

    hint: to send once more, plan a new slot: `planner plan digest`
    ");
    home.run().assert_status("published");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_lost_request_resolved_as_not_done_is_sent_by_the_next_run() {
    let server = Server::replying([Reply::Drop, ok()]);
    let home = hook_home(&server, "");
    home.run().assert_status("in_doubt");
    resolve(&home, "--not-done").assert_status("sealed");
    assert_eq!(server.requests().len(), 1);
    home.run().assert_status("published");
}

#[test]
fn a_doubt_comes_before_a_changed_job() {
    let server = Server::replying([Reply::Drop, ok()]);
    let home = hook_home(&server, "idempotent = true\nlands_within = \"10ms\"");
    home.run().assert_status("deferred unavailable");
    home.edit("jobs/digest.toml", "/in", "/elsewhere");
    let output = home.run().assert_status("in_doubt");
    assert_snapshot!(output.stderr, @"
    error[in_doubt]: step `hook` may have reached `hook` at [TIME]: connection closed before message completed. It is not sent again, because its destination has changed since.

    hint: look for it at the destination that the job had then, which `executor show` names, then run one of:
      executor resolve digest/2027-01-04T070000Z --step hook --done
      executor resolve digest/2027-01-04T070000Z --step hook --not-done
    ");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_lost_ledger_is_noticed_and_adopted() {
    let server = Server::replying([ok(), Reply::text(429, ""), ok()]);
    let home = post_then_toot(&server, "");
    home.run().assert_status("deferred rate_limited");
    let ledger = home.ledger(RUN);
    home.lose_ledger();
    let output = home.run().assert_status("refused ledger_behind");
    if home.has_database() {
        assert_snapshot!(output.stderr, @"
        error[ledger_behind]: the journal of digest/2027-01-04T070000Z holds records that PostgreSQL at 127.0.0.1:[PORT] lacks, so that ledger was lost or restored, or is another host's. Nothing was sent now

        hint: if it is the right ledger, run `executor adopt digest/2027-01-04T070000Z`
        ");
    } else {
        assert_snapshot!(output.stderr, @"
        error[ledger_behind]: the journal of digest/2027-01-04T070000Z holds records that ledger/digest lacks, so that ledger was lost or restored, or is another host's. Nothing was sent now

        hint: if it is the right ledger, run `executor adopt digest/2027-01-04T070000Z`
        ");
    }
    home.executor(&["adopt", RUN]).assert_status("sealed");
    assert_eq!(home.ledger(RUN), ledger);
    home.run().assert_status("published");
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn a_ledger_restored_from_a_backup_is_behind() {
    let server = Server::replying([Reply::text(429, ""), ok()]);
    let home = hook_home(&server, "");
    home.run().assert_status("deferred rate_limited");
    let backup = home.ledger(RUN);
    home.run().assert_status("published");
    home.replace_ledger(RUN, &backup);
    home.run().assert_status("refused ledger_behind");
    home.executor(&["adopt", RUN]).assert_status("published");
    home.run().assert_status("published");
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn a_result_alone_is_enough_to_stop_a_second_effect() {
    let server = Server::replying([ok()]);
    let home = hook_home(&server, "");
    home.run().assert_status("published");
    home.lose_ledger();
    home.shell(&format!("rm {RUN}/journal.jsonl"));
    home.run().assert_status("refused ledger_behind");
    resolve(&home, "--done").assert_status("published");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_folder_restored_from_a_backup_or_planned_again_has_no_second_effect() {
    let server = Server::replying([ok()]);
    let home = hook_home(&server, "");
    home.shell("cp -r runs backup");
    home.run().assert_status("published");
    home.shell("rm -r runs; mv backup runs");
    home.run().assert_status("published");
    assert_eq!(home.json(RESULT)["url"], "https://example.org/posts/1");

    home.shell("rm -r runs");
    home.draft_article("Another title", ARTICLE);
    home.seal_draft(handoff_test_support::SLOT).assert_status("sealed");
    home.run().assert_status("refused replaced");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_damaged_ledger_stops_its_own_slot_alone() {
    let server = Server::replying([ok()]);
    let home = hook_home(&server, "");
    home.run().assert_status("published");
    home.replace_ledger(RUN, &home.ledger(RUN).replace(r#""seq":1"#, r#""seq":7"#));
    let output = home.run().assert_status("failed ledger_damaged");
    if home.has_database() {
        assert_snapshot!(output.stderr, @"
        error[ledger_damaged]: the ledger of digest/2027-01-04T070000Z, in PostgreSQL at 127.0.0.1:[PORT], line 1: the line does not match its checksum. Only this slot is stopped

        hint: restore its rows of handoff_records, or save and delete them and take the run's own copy with `executor adopt digest/2027-01-04T070000Z`
        ");
    } else {
        assert_snapshot!(output.stderr, @"
        error[ledger_damaged]: ledger/digest/2027-01-04T070000Z.jsonl, line 1: the line does not match its checksum. Only this slot is stopped

        hint: restore the file, or move it aside and take the run's own copy with `executor adopt digest/2027-01-04T070000Z`
        ");
    }
    home.seal_draft("2027-01-11T07:00:00Z").assert_status("sealed");
    home.executor(&["run", "digest/2027-01-11T070000Z"]).assert_status("published");

    home.replace_ledger(RUN, "");
    home.executor(&["adopt", RUN]).assert_status("published");
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn a_repair_replaces_its_run_for_good() {
    let server = Server::replying([ok()]);
    let home = hook_home(&server, "");
    home.draft_article("The right title", ARTICLE);
    assert_eq!(
        home.planner(&["repair", RUN, "--from", "draft"]).assert_status("sealed").json_line()["run"],
        REPAIR
    );
    assert_eq!(home.json(&format!("{REPAIR}/plan.json"))["supersedes"], "2027-01-04T070000Z");
    home.planner(&["repair", RUN, "--keep"]).assert_status("refused replaced");
    assert_eq!(home.plan().json_line()["run"], REPAIR);

    let output = home.run().assert_status("refused replaced");
    assert_snapshot!(output.stderr, @"
    error[replaced]: this run was replaced by its repair, 2027-01-04T070000Z.r2.
      Nothing has been sent.

    hint: run the repair: `executor run digest/2027-01-04T070000Z.r2`
    ");
    home.shell(&format!("mv {REPAIR} moved"));
    home.run().assert_status("refused replaced");
    home.executor(&["run", "moved"]).assert_status("published");
    assert!(home.run().assert_status("refused replaced").json_line()["url"].is_null());
    assert_eq!(home.json(RESULT)["steps"][0]["status"], "not_started");
    assert_eq!(
        server.requests().iter().map(|request| request.json()["title"].clone()).collect::<Vec<_>>(),
        ["The right title"]
    );
}

#[test]
fn keep_seals_the_same_content_under_todays_job() {
    let server = Server::replying([ok()]);
    let home = hook_home(&server, "");
    home.edit("jobs/digest.toml", "/in", "/new");
    let output = home.run().assert_status("refused job_changed");
    assert_snapshot!(output.stderr, @"
    error[job_changed]: the job has changed since this run was sealed: the destination `hook` is not the one in the plan.
      Nothing has been sent.

    hint: put the job back, or seal it again with `planner repair digest/2027-01-04T070000Z --keep`. If the content breaks a new limit, leave out --keep
    ");
    home.shell(&format!("planner repair {RUN} --keep | executor run -")).assert_status("published");
    assert_eq!(
        (server.requests()[0].path.as_str(), server.requests()[0].json()["body"].as_str()),
        ("/new", Some(ARTICLE))
    );
    home.edit("jobs/digest.toml", "/new", "/in");
    home.run().assert_status("refused replaced");
    let output = home.planner(&["repair", REPAIR, "--keep"]).assert_status("failed check_failed");
    assert_snapshot!(output.stderr, @r#"
    planning digest/2027-01-04T070000Z.r3
    decided to act: "This week"
    error[check_failed]: every step of this run is already done. Nothing was sealed

    hint: what is already published must be corrected at its destination; to send something new, plan a new slot
      the attempt is kept in runs/digest/2027-01-04T070000Z.r3.failed-1
    "#);
}

#[test]
fn a_repair_sends_only_what_is_left_and_cannot_change_what_is_out() {
    let server = Server::replying([ok(), Reply::text(422, "too long"), ok()]);
    let home = post_then_toot(&server, "");
    let output = home.run().assert_status("failed send_failed");
    assert_snapshot!(output.stderr, @"
    post: sent to `hook` https://example.org/posts/1
    error[send_failed]: `hook` refused step `toot`: it answered 422 Unprocessable Entity: too long.
      Done: `post`.

    hint: fix what the receiver refused, then run one of:
      planner repair digest/2027-01-04T070000Z --note TEXT    # to have it written again
      planner repair digest/2027-01-04T070000Z --keep    # to try the same content again
    ");
    home.write("draft/toot.raw.md", "{steps.post.url}");
    home.draft_article("Another title", ARTICLE);
    let output = home.planner(&["repair", RUN, "--from", "draft"]).assert_status("failed check_failed");
    assert_snapshot!(output.stderr, @r#"
    planning digest/2027-01-04T070000Z.r2
    decided to act: "Another title"
    error[check_failed]: step `post` is already done, and a repair cannot change or drop it. Nothing was sealed

    hint: what is already published must be corrected at its destination; to send something new, plan a new slot. If an edit of the job has changed it, undo the edit
      the attempt is kept in runs/digest/2027-01-04T070000Z.r2.failed-1
    "#);

    // A planner on another host has not seen the journal, so the executor must refuse it too.
    home.shell(&format!("mv {RUN}/journal.jsonl journal"));
    home.planner(&["repair", RUN, "--from", "draft"]).assert_status("sealed");
    let output = home.executor(&["run", REPAIR]).assert_status("refused violates_plan");
    assert_snapshot!(output.stderr, @"
    error[violates_plan]: step `post` is already done, and this repair changes or drops it.
      Done by another run of this slot: `post`. Not started: `toot`.

    hint: correct what is already published at its destination; `planner repair digest/2027-01-04T070000Z.r2` keeps finished steps as they were
    ");

    home.draft_article("This week", ARTICLE);
    home.shell(&format!("planner repair {REPAIR} --from draft | executor run -")).assert_status("published");
    let steps: Vec<_> = server.requests().iter().map(|request| request.json()["step"].clone()).collect();
    assert_eq!(steps, ["post", "toot", "toot"]);
}

#[test]
fn a_repair_waits_for_the_doubt_of_the_run_that_it_replaces() {
    let server = Server::replying([Reply::Drop, ok()]);
    let home = hook_home(&server, "");
    home.run().assert_status("in_doubt");
    home.draft_article("Another title", ARTICLE);
    let output =
        home.shell(&format!("planner repair {RUN} --from draft | executor run -")).assert_status("in_doubt");
    assert_snapshot!(output.stderr, @r#"
    planning digest/2027-01-04T070000Z.r2
    decided to act: "Another title"
    sealed runs/digest/2027-01-04T070000Z.r2
    error[in_doubt]: step `hook` may have reached `hook` at [TIME]: connection closed before message completed. It is not sent again, because its destination is not marked `idempotent`, and cannot be searched.

    hint: look for "This week" or the key aa135cd52434d4acdf4917efcbb24013d4ae950d2ce4e65633eb4f7bd1a2f257 at http://127.0.0.1:[PORT]/in, then run one of:
      executor resolve digest/2027-01-04T070000Z.r2 --step hook --done
      executor resolve digest/2027-01-04T070000Z.r2 --step hook --not-done
    "#);
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn list_shows_where_each_run_stands() {
    let server = Server::replying([ok(), Reply::Drop]);
    let home = hook_home(&server, "");
    home.run().assert_status("published");
    home.shell("planner seal digest --from draft --slot 2027-01-11T07:00:00Z | executor run -")
        .assert_status("in_doubt");
    home.seal_draft("2027-01-18T07:00:00Z").assert_status("sealed");
    let expected = "\
digest/2027-01-04T070000Z  published  \"This week\"  https://example.org/posts/1
digest/2027-01-11T070000Z  in_doubt   \"This week\"
digest/2027-01-18T070000Z  sealed     \"This week\"
";
    assert_eq!(home.executor(&["list"]).stdout, expected);
    assert_eq!(home.executor(&["list", "digest", "--problems", "--json"]).stdout.lines().count(), 2);
}

#[test]
fn resolving_a_step_that_was_never_tried_warns_that_it_will_never_be_sent() {
    let server = Server::replying([ok()]);
    let home = hook_home(&server, "");
    let output = resolve(&home, "--done").assert_status("published");
    assert_snapshot!(output.stderr, @"warning: the ledger has no attempt to send step `hook`. It is now recorded as done by hand, and will never be sent");
    home.run().assert_status("published");
    assert!(server.requests().is_empty());
}

#[test]
fn debug_lines_give_the_decisions_and_leave_out_secrets_and_other_crates() {
    let server = Server::replying([Reply::text(429, ""), ok()]);
    let home = TestHome::article_job("destinations.hook = { kind = 'webhook', url.env = 'HOOK' }").sealed();
    for (how, status) in [("RUST_LOG=trace executor", "deferred rate_limited"), ("executor -v", "published")]
    {
        let output = home.shell(&format!("HOOK={}/sesame {how} run {RUN}", server.url)).assert_status(status);
        let debug: Vec<_> = output.stderr.lines().filter(|line| line.starts_with("debug: ")).collect();
        assert!(debug.iter().any(|line| line.contains("action=Send")), "{output:#?}");
        assert!(debug.iter().all(|line| line.starts_with("debug: handoff_")), "{output:#?}");
        assert!(!output.stderr.contains("sesame"), "{output:#?}");
    }
}
