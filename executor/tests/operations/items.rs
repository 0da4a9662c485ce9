//! No path sends an `unseen` item twice, nor a slot.

use handoff_test_support::{assert_snapshot, repository};

use crate::fixture::*;

const DAY: i64 = 60 * 24;

/// As a planner would whose `runs/` lacks every run so far.
fn plan_with_an_old_view(fixture: &JobFixture, minutes: i64) {
    fixture.sh("mv runs/digest aside");
    fixture.planner(&["plan", "digest", "--slot", &at(minutes)]).assert_status("sealed");
    fixture.sh(&format!("mv runs/{} aside && rm -r runs/digest && mv aside runs/digest", run(minutes)));
}

#[test]
fn an_item_whose_address_was_not_the_expected_one_is_seen() {
    let fixture = JobFixture::new(&[HOURLY, ITEMS]);
    fixture.append_to_job("expect = { url_host = \"example.org\" }");
    fixture.both_ticks_at_minute(0).assert_status("failed unexpected_result");
    fixture.both_ticks_at_minute(60).assert_status("skipped");
    fixture.executor(&["prune", "--older-than", "1m", "--now", &at(90)]);
    fixture.both_ticks_at_minute(120).assert_status("skipped");
}

#[test]
fn a_kill_in_mid_send_holds_the_item_past_the_runs_expiry() {
    let fixture = JobFixture::new(&[DAILY, ITEMS]);
    fixture.edit(JOB, "90y", "1h");
    fixture.answer("/hook", 429);
    assert_eq!(fixture.both_ticks_at_minute(0).status(), "deferred rate_limited");
    fixture.kill_tick_while_sending(30);
    assert_eq!(fixture.both_ticks_at_minute(DAY).statuses(), ["skipped", "in_doubt"]);
}

#[test]
fn a_repair_that_skips_gives_back_no_item_that_is_in_doubt() {
    let fixture = JobFixture::new(&[HOURLY, ITEMS]);
    fixture.lose_replies("/hook");
    assert_eq!(fixture.both_ticks_at_minute(0).status(), "in_doubt");
    fixture.draft(&serde_json::json!({ "action": "skip", "reason": "Withdrawn." }), &[]);
    fixture.planner(&["repair", &run(0), "--from", "draft"]).assert_status("sealed");
    fixture.planner_tick_at_minute(60);
    assert!(fixture.shown(&run(60)).is_empty());
}

#[test]
fn a_repair_is_refused_once_another_slot_has_sent_its_item() {
    let fixture = JobFixture::new(&[HOURLY, ITEMS, ALL]);
    fixture.answer("/hook", 422);
    fixture.both_ticks_at_minute(0).assert_status("failed send_failed");
    fixture.answer("/hook", 200);
    fixture.both_ticks_at_minute(60).assert_status("published");
    fixture.planner(&["repair", &run(0), "--keep"]).assert_status("sealed");
    let output = fixture.executor(&["run", &format!("{}.r2", run(0))]).assert_status("refused already_sent");
    assert_snapshot!(output.stderr, @"
    error[already_sent]: 1 of this run's items from `items` had already been sent, or may have been, by the slot `2026-01-05T090000Z`.
      Nothing has been sent.

    hint: the next slot leaves those out and is shown the rest again. To plan one now: planner plan digest
    ");
}

#[test]
fn the_executor_refuses_a_repeat_and_the_planner_learns_which_items_it_was() {
    for is_in_doubt in [false, true] {
        let fixture = JobFixture::new(&[HOURLY, ITEMS]);
        fixture.answer("/hook", if is_in_doubt { 500 } else { 200 });
        fixture.both_ticks_at_minute(0);
        let item = fixture.json(&format!("runs/{}/plan.json", run(0)))["inputs"][0]["item_ids"].clone();
        assert!(fixture.ledger(&run(0)).lines().next().unwrap().contains(&item.to_string()));
        fixture.answer("/hook", 200);

        fixture.sh("rm -r runs; rm -f ledger/digest/.items");
        fixture.write("items", r#"[{"n": 1}, {"n": 2}]"#);
        assert_eq!(fixture.both_ticks_at_minute(60).status(), "refused already_sent");
        let result = fixture.json(&format!("runs/{}/publish-result.json", run(60)));
        assert_eq!((&result["already_sent"]["items"], &result["format"]), (&item, &2.into()));

        fixture.both_ticks_at_minute(120).assert_status("published");
        assert_eq!(fixture.shown(&run(120)), [2]);
        assert_eq!(fixture.sent("/hook"), [id(0), id(120)]);
    }
}

#[test]
fn an_item_whose_doubt_is_answered_not_done_may_go_in_another_slot() {
    let fixture = JobFixture::new(&[HOURLY, ITEMS]);
    fixture.answer("/hook", 500);
    assert_eq!(fixture.both_ticks_at_minute(0).status(), "in_doubt");
    fixture.answer("/hook", 200);
    plan_with_an_old_view(&fixture, 60);
    fixture.executor(&["resolve", &run(0), "--step", "send", "--not-done"]);
    fixture.executor(&["run", &run(60)]).assert_status("published");
    fixture.add_key(ALL);
    fixture.executor(&["run", &run(0)]).assert_status("refused already_sent");
}

#[test]
fn runs_count_when_the_ledger_has_lost_them_and_after_they_are_pruned() {
    let fixture = JobFixture::new(&[HOURLY, ITEMS]);
    fixture.both_ticks_at_minute(0).assert_status("published");
    fixture.executor(&["prune", "--older-than", "1m", "--now", &at(30)]).assert_status("finished");
    fixture.lose_ledger();
    plan_with_an_old_view(&fixture, 60);
    fixture.executor(&["run", &run(60)]).assert_status("refused already_sent");
}

#[test]
fn an_adopted_journal_brings_its_items() {
    let fixture = JobFixture::new(&[HOURLY, ITEMS]);
    fixture.both_ticks_at_minute(0).assert_status("published");
    fixture.lose_ledger();
    fixture.executor(&["adopt", &run(0)]).assert_status("published");
    fixture.sh("rm -r runs");
    assert_eq!(fixture.both_ticks_at_minute(60).status(), "refused already_sent");
}

#[test]
fn an_intent_of_format_1_counts_by_its_runs_plan() {
    let fixture = JobFixture::new(&[HOURLY, ITEMS]);
    fixture.planner_tick_at_minute(0);
    fixture.kill_tick_while_sending(0);
    let mut record =
        serde_json::from_str::<serde_json::Value>(&fixture.ledger(&run(0))).unwrap()["record"].take();
    record.as_object_mut().unwrap().shift_remove("items").unwrap();
    record["format"] = 1.into();
    let line = format!(
        "{{\"sha256\":\"{}\",\"record\":{record}}}\n",
        handoff_schemas::Digest::of(record.to_string())
    );
    fixture.replace_ledger(&run(0), &line);
    fixture.sh(&format!("rm -f ledger/digest/.items runs/{}/journal.jsonl", run(0)));

    plan_with_an_old_view(&fixture, 60);
    fixture.executor(&["run", &run(60)]).assert_status("refused already_sent");
}

#[test]
fn a_job_with_no_unseen_input_keeps_its_ledger_and_results_in_format_1() {
    let fixture = JobFixture::new(&[HOURLY]);
    fixture.both_ticks_at_minute(0).assert_status("published");
    assert_eq!(fixture.shell("grep -rlE '\"format\": ?2' --exclude plan.json runs ledger").stdout, "");
    assert!(!fixture.path("ledger/digest/.items").exists());
}

#[test]
fn a_home_of_format_2_opens_whole() {
    let home = handoff_test_support::TestHome::empty();
    home.shell(&format!("cp -r '{}'/. .", repository().join("executor/tests/fixtures/format-2").display()));
    let statuses = home.executor(&["list", "--json"]).statuses();
    assert_eq!(statuses, ["published", "refused already_sent"]);

    home.planner(&["plan", "digest", "--slot", &at(120)]).assert_status("sealed");
    assert_eq!(home.read(&format!("runs/{}/inputs/items.txt", run(120))), "two\n");
    home.shell("rm -r runs");
    home.shell(&format!("planner plan digest --slot {} | executor run -", at(180)))
        .assert_status("refused already_sent");
}

#[test]
fn a_copy_of_a_pruned_run_stays_refused_for_whatever_ended_it() {
    let endings = [
        ("planner repair RUN --from draft", "refused replaced"),
        (
            "executor pause --reason x && executor reject RUN --reason No; executor unpause",
            "refused rejected",
        ),
        ("planner plan digest --slot 2026-01-05T09:00:00Z | executor run -", "refused stale"),
    ];
    for (ending, status) in endings {
        let fixture = JobFixture::new(&[DAILY]);
        fixture.planner_tick_at_minute(0);
        fixture.draft(&serde_json::json!({ "action": "skip", "reason": "Withdrawn." }), &[]);
        fixture.sh(&format!("cp -r runs/{} copy && {}", run(0), ending.replace("RUN", &run(0))));
        fixture.executor(&["prune", "--older-than", "1m", "--now", &at(600)]);
        assert_eq!(fixture.names("runs/digest"), ["pruned.jsonl"], "{ending}");
        fixture.add_key(ALL);
        fixture.executor(&["run", "copy"]).assert_status(status);
    }
}

#[test]
fn a_job_that_is_renamed_just_after_a_slot_does_not_send_it_again() {
    let fixture = JobFixture::new(&[DAILY]);
    fixture.both_ticks_at_minute(0).assert_status("published");
    fixture.sh("mv jobs/digest.toml jobs/news.toml");
    let output = fixture.planner_tick_at_minute(2);
    assert_snapshot!(output.stderr, @"news: 2026-01-05T08:00:00Z is not planned, because `digest` served it and may be this job's old name");
    fixture.both_ticks_at_minute(3);
    fixture.both_ticks_at_minute(DAY);
    assert_eq!(fixture.sent("/hook"), [id(0), id(DAY)]);
}

#[test]
fn formerly_keeps_a_renamed_jobs_slots_closed_and_its_items_seen() {
    let fixture = JobFixture::new(&[HOURLY, ITEMS]);
    fixture.both_ticks_at_minute(0).assert_status("published");
    fixture.add_key("formerly = \"digest\"");
    fixture.sh("mv jobs/digest.toml jobs/news.toml");
    assert_eq!(fixture.both_ticks_at_minute(2).stdout, "");
    let output = fixture.planner(&["plan", "news", "--slot", &at(0)]).assert_status("refused stale");
    assert_snapshot!(output.stderr, @"
    error[stale]: the slot 2026-01-05T08:00:00Z has had its run, as `digest`

    hint: a slot is served once; plan a new one
    ");
    fixture.both_ticks_at_minute(60).assert_status("skipped");
    assert_eq!(fixture.executor(&["status", "--json", "--now", &at(60)]).json_line()["state"], "ok");
    assert!(fixture.notification_titles().is_empty());

    fixture.sh("rm -r runs/digest");
    assert_eq!(fixture.both_ticks_at_minute(120).status(), "refused already_sent");
}

#[test]
fn a_backlog_shows_each_item_to_one_slot() {
    let fixture = JobFixture::new(&[HOURLY, ALL, &ITEMS.replace("unseen", "max_items = 1, unseen")]);
    fixture.planner_tick_at_minute(-30);
    fixture.write("items", r#"[{"n": 1}, {"n": 2}, {"n": 3}]"#);
    fixture.planner_tick_at_minute(180);
    assert_eq!(
        [0, 60, 120, 180].map(|minutes| fixture.shown(&run(minutes))),
        [vec![1], vec![2], vec![3], vec![]]
    );
}

#[test]
fn an_item_that_was_only_tried_is_not_lost_when_its_slot_is_planned_again() {
    let fixture = JobFixture::new(&[HOURLY, ITEMS]);
    fixture.answer("/hook", 429);
    fixture.both_ticks_at_minute(0);
    fixture.answer("/hook", 200);
    fixture.sh("rm -r runs");
    fixture.write("items", r#"[{"n": 2}]"#);
    fixture.both_ticks_at_minute(1).assert_status("published");
    fixture.write("items", r#"[{"n": 1}, {"n": 2}]"#);
    fixture.both_ticks_at_minute(60).assert_status("published");
    assert_eq!(fixture.shown(&run(60)), [1]);
}

#[test]
fn an_item_that_was_refused_for_a_doubt_is_offered_again_once_that_is_cleared() {
    let fixture = JobFixture::new(&[HOURLY, ITEMS]);
    fixture.answer("/hook", 500);
    fixture.both_ticks_at_minute(0);
    fixture.answer("/hook", 200);
    plan_with_an_old_view(&fixture, 60);
    assert_eq!(fixture.executor_tick_at_minute(60).status(), "refused already_sent");
    fixture.executor(&["resolve", &run(0), "--step", "send", "--not-done"]);
    fixture.executor(&["reject", &run(0), "--reason", "Too late."]);
    fixture.both_ticks_at_minute(120).assert_status("published");
    assert_eq!(fixture.shown(&run(120)), [1]);
}

#[test]
fn the_executor_keeps_an_earlier_names_slot_closed_when_runs_has_lost_it() {
    let fixture = JobFixture::new(&[HOURLY, ALL, "formerly = \"digest\""]);
    fixture.both_ticks_at_minute(0).assert_status("published");
    fixture.sh("mv jobs/digest.toml jobs/news.toml && rm -r runs");
    let output = fixture.both_ticks_at_minute(1);
    assert_snapshot!(output.stderr, @"
    error[stale]: this slot has already acted, under a name in `formerly`.
      Nothing has been sent.

    hint: no action is needed
    ");
    assert_eq!(fixture.sent("/hook"), [id(0)]);
}
