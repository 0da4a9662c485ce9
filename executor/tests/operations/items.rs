//! No path sends an `unseen` item twice, nor a slot.

use handoff_test_support::repository;

use crate::scene::*;

const DAY: i64 = 60 * 24;

/// As a planner would whose `runs/` lacks every run so far.
fn plan_with_an_old_view(scene: &Scene, minutes: i64) {
    scene.sh("mv runs/digest aside");
    scene.planner(&["plan", "digest", "--slot", &at(minutes)]).is("sealed");
    scene.sh(&format!("mv runs/{} aside && rm -r runs/digest && mv aside runs/digest", run(minutes)));
}

#[test]
fn an_item_whose_address_was_not_the_expected_one_is_seen() {
    let scene = Scene::new(&[HOURLY, ITEMS]);
    scene.append_to_job("expect = { url_host = \"example.org\" }");
    scene.ticks(0).is("failed unexpected_result");
    scene.ticks(60).is("skipped");
    scene.executor(&["prune", "--older-than", "1m", "--now", &at(90)]);
    scene.ticks(120).is("skipped");
}

#[test]
fn a_kill_in_mid_send_holds_the_item_past_the_runs_expiry() {
    let scene = Scene::new(&[DAILY, ITEMS]);
    scene.edit(JOB, "90y", "1h");
    scene.answer("/hook", 429);
    assert_eq!(scene.ticks(0).verdict(), "deferred rate_limited");
    scene.kill_tick_while_sending(30);
    assert_eq!(scene.ticks(DAY).verdicts(), ["skipped", "in_doubt"]);
}

#[test]
fn a_repair_that_skips_gives_back_no_item_that_is_in_doubt() {
    let scene = Scene::new(&[HOURLY, ITEMS]);
    scene.lose_replies("/hook");
    assert_eq!(scene.ticks(0).verdict(), "in_doubt");
    scene.draft(&serde_json::json!({ "action": "skip", "reason": "Withdrawn." }), &[]);
    scene.planner(&["repair", &run(0), "--from", "draft"]).is("sealed");
    scene.plans(60);
    assert!(scene.shown(&run(60)).is_empty());
}

#[test]
fn a_repair_is_refused_once_another_slot_has_sent_its_item() {
    let scene = Scene::new(&[HOURLY, ITEMS, ALL]);
    scene.answer("/hook", 422);
    scene.ticks(0).is("failed send_failed");
    scene.answer("/hook", 200);
    scene.ticks(60).is("published");
    scene.planner(&["repair", &run(0), "--keep"]).is("sealed");
    scene.executor(&["run", &format!("{}.r2", run(0))]).is("refused already_sent").says(&id(60));
}

#[test]
fn the_executor_refuses_a_repeat_and_the_planner_learns_which_items_it_was() {
    for is_in_doubt in [false, true] {
        let scene = Scene::new(&[HOURLY, ITEMS]);
        scene.answer("/hook", if is_in_doubt { 500 } else { 200 });
        scene.ticks(0);
        let item = scene.json(&format!("runs/{}/plan.json", run(0)))["inputs"][0]["item_ids"].clone();
        assert!(scene.ledger(&run(0)).lines().next().unwrap().contains(&item.to_string()));
        scene.answer("/hook", 200);

        scene.sh("rm -r runs; rm -f ledger/digest/.items");
        scene.write("items", r#"[{"n": 1}, {"n": 2}]"#);
        assert_eq!(scene.ticks(60).verdict(), "refused already_sent");
        let result = scene.json(&format!("runs/{}/publish-result.json", run(60)));
        assert_eq!((&result["already_sent"]["items"], &result["format"]), (&item, &2.into()));

        scene.ticks(120).is("published");
        assert_eq!(scene.shown(&run(120)), [2]);
        assert_eq!(scene.sent("/hook"), [id(0), id(120)]);
    }
}

#[test]
fn an_item_whose_doubt_is_answered_not_done_may_go_in_another_slot() {
    let scene = Scene::new(&[HOURLY, ITEMS]);
    scene.answer("/hook", 500);
    assert_eq!(scene.ticks(0).verdict(), "in_doubt");
    scene.answer("/hook", 200);
    plan_with_an_old_view(&scene, 60);
    scene.executor(&["resolve", &run(0), "--step", "send", "--not-done"]);
    scene.executor(&["run", &run(60)]).is("published");
    scene.add_key(ALL);
    scene.executor(&["run", &run(0)]).is("refused already_sent");
}

#[test]
fn runs_count_when_the_ledger_has_lost_them_and_after_they_are_pruned() {
    let scene = Scene::new(&[HOURLY, ITEMS]);
    scene.ticks(0).is("published");
    scene.executor(&["prune", "--older-than", "1m", "--now", &at(30)]).is("finished");
    scene.lose_ledger();
    plan_with_an_old_view(&scene, 60);
    scene.executor(&["run", &run(60)]).is("refused already_sent");
}

#[test]
fn an_adopted_journal_brings_its_items() {
    let scene = Scene::new(&[HOURLY, ITEMS]);
    scene.ticks(0).is("published");
    scene.lose_ledger();
    scene.executor(&["adopt", &run(0)]).is("published");
    scene.sh("rm -r runs");
    assert_eq!(scene.ticks(60).verdict(), "refused already_sent");
}

#[test]
fn an_intent_of_format_1_counts_by_its_runs_plan() {
    let scene = Scene::new(&[HOURLY, ITEMS]);
    scene.plans(0);
    scene.kill_tick_while_sending(0);
    let mut record =
        serde_json::from_str::<serde_json::Value>(&scene.ledger(&run(0))).unwrap()["record"].take();
    record.as_object_mut().unwrap().shift_remove("items").unwrap();
    record["format"] = 1.into();
    let line = format!(
        "{{\"sha256\":\"{}\",\"record\":{record}}}\n",
        handoff_schemas::Digest::of(record.to_string())
    );
    scene.replace_ledger(&run(0), &line);
    scene.sh(&format!("rm -f ledger/digest/.items runs/{}/journal.jsonl", run(0)));

    plan_with_an_old_view(&scene, 60);
    scene.executor(&["run", &run(60)]).is("refused already_sent");
}

#[test]
fn a_job_with_no_unseen_input_stores_only_format_1() {
    let scene = Scene::new(&[HOURLY]);
    scene.ticks(0).is("published");
    assert_eq!(scene.shell("grep -rlE '\"format\": ?2' runs ledger").stdout, "");
    assert!(!scene.path("ledger/digest/.items").exists());
}

#[test]
fn a_home_of_format_2_opens_whole() {
    let home = handoff_test_support::TestHome::empty();
    home.shell(&format!("cp -r '{}'/. .", repository().join("executor/tests/fixtures/format-2").display()));
    let verdicts = home.executor(&["list", "--json"]).verdicts();
    assert_eq!(verdicts, ["published", "refused already_sent"]);

    home.planner(&["plan", "digest", "--slot", &at(120)]).is("sealed");
    assert_eq!(home.read(&format!("runs/{}/inputs/items.txt", run(120))), "two\n");
    home.shell("rm -r runs");
    home.shell(&format!("planner plan digest --slot {} | executor run -", at(180)))
        .is("refused already_sent");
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
    for (ending, verdict) in endings {
        let scene = Scene::new(&[DAILY]);
        scene.plans(0);
        scene.draft(&serde_json::json!({ "action": "skip", "reason": "Withdrawn." }), &[]);
        scene.sh(&format!("cp -r runs/{} copy && {}", run(0), ending.replace("RUN", &run(0))));
        scene.executor(&["prune", "--older-than", "1m", "--now", &at(600)]);
        assert_eq!(scene.names("runs/digest"), ["pruned.jsonl"], "{ending}");
        scene.add_key(ALL);
        scene.executor(&["run", "copy"]).is(verdict);
    }
}

#[test]
fn a_job_that_is_renamed_just_after_a_slot_does_not_send_it_again() {
    let scene = Scene::new(&[DAILY]);
    scene.ticks(0).is("published");
    scene.sh("mv jobs/digest.toml jobs/news.toml");
    scene.plans(2).says("may be this job's old name");
    scene.ticks(3);
    scene.ticks(DAY);
    assert_eq!(scene.sent("/hook"), [id(0), id(DAY)]);
}

#[test]
fn formerly_keeps_a_renamed_jobs_slots_closed_and_its_items_seen() {
    let scene = Scene::new(&[HOURLY, ITEMS]);
    scene.ticks(0).is("published");
    scene.add_key("formerly = \"digest\"");
    scene.sh("mv jobs/digest.toml jobs/news.toml");
    assert_eq!(scene.ticks(2).stdout, "");
    scene.planner(&["plan", "news", "--slot", &at(0)]).is("refused stale").says("as `digest`");
    scene.ticks(60).is("skipped");
    assert_eq!(scene.executor(&["status", "--json", "--now", &at(60)]).line()["state"], "ok");
    assert!(scene.notices().is_empty());

    scene.sh("rm -r runs/digest");
    assert_eq!(scene.ticks(120).verdict(), "refused already_sent");
}

#[test]
fn a_backlog_shows_each_item_to_one_slot() {
    let scene = Scene::new(&[HOURLY, ALL, &ITEMS.replace("unseen", "max_items = 1, unseen")]);
    scene.plans(-30);
    scene.write("items", r#"[{"n": 1}, {"n": 2}, {"n": 3}]"#);
    scene.plans(180);
    assert_eq!(
        [0, 60, 120, 180].map(|minutes| scene.shown(&run(minutes))),
        [vec![1], vec![2], vec![3], vec![]]
    );
}

#[test]
fn an_item_that_was_only_tried_is_not_lost_when_its_slot_is_planned_again() {
    let scene = Scene::new(&[HOURLY, ITEMS]);
    scene.answer("/hook", 429);
    scene.ticks(0);
    scene.answer("/hook", 200);
    scene.sh("rm -r runs");
    scene.write("items", r#"[{"n": 2}]"#);
    scene.ticks(1).is("published");
    scene.write("items", r#"[{"n": 1}, {"n": 2}]"#);
    scene.ticks(60).is("published");
    assert_eq!(scene.shown(&run(60)), [1]);
}

#[test]
fn an_item_that_was_refused_for_a_doubt_is_offered_again_once_that_is_cleared() {
    let scene = Scene::new(&[HOURLY, ITEMS]);
    scene.answer("/hook", 500);
    scene.ticks(0);
    scene.answer("/hook", 200);
    plan_with_an_old_view(&scene, 60);
    assert_eq!(scene.acts(60).verdict(), "refused already_sent");
    scene.executor(&["resolve", &run(0), "--step", "send", "--not-done"]);
    scene.executor(&["reject", &run(0), "--reason", "Too late."]);
    scene.ticks(120).is("published");
    assert_eq!(scene.shown(&run(120)), [1]);
}

#[test]
fn the_executor_keeps_an_earlier_names_slot_closed_when_runs_has_lost_it() {
    let scene = Scene::new(&[HOURLY, ALL, "formerly = \"digest\""]);
    scene.ticks(0).is("published");
    scene.sh("mv jobs/digest.toml jobs/news.toml && rm -r runs");
    scene.ticks(1).says("under a name in `formerly`");
    assert_eq!(scene.sent("/hook"), [id(0)]);
}
