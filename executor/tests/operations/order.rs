//! No older run goes out after a newer one, or while a newer one is only put off.

use handoff_test_support::Reply;

use crate::scene::*;

#[test]
fn after_an_outage_a_keyed_receiver_gets_the_doubt_and_then_the_newest_slot() {
    let scene = Scene::new(&[HOURLY, KEYED]);
    scene.answer("/hook", 503);
    for hour in 0..4 {
        scene.ticks(60 * hour);
    }
    let during = scene.sent("/hook");
    assert!(during.iter().all(|run| *run == id(0)), "{during:?}");
    assert_eq!(scene.status(181), "failing, deferred unavailable");

    scene.answer("/hook", 200);
    scene.ticks(240);
    assert_eq!(scene.sent("/hook")[during.len()..], [id(0), id(240)]);
    assert_eq!(scene.status(241), "ok");
    assert_eq!(scene.notices(), ["a run cannot be sent", "recovered"]);
}

#[test]
fn a_run_by_hand_settles_the_older_doubt_first_too() {
    let scene = Scene::new(&[KEYED]);
    let plan_and_run =
        |minutes| scene.shell(&format!("planner plan digest --slot {} | executor run -", at(minutes)));
    scene.answer("/hook", 503);
    plan_and_run(0).is("deferred unavailable");
    plan_and_run(60).is("deferred unavailable").says("must be settled first");
    scene.answer("/hook", 200);
    scene.executor(&["run", &run(60)]).is("published");
    assert_eq!(scene.sent("/hook"), [id(0), id(0), id(0), id(60)]);
    assert_eq!(scene.json(&format!("runs/{}/publish-result.json", run(0)))["status"], "published");
}

#[test]
fn a_doubt_that_needs_a_person_blocks_nothing_and_no_tick_repeats_it() {
    let scene = Scene::new(&[HOURLY, KEYED]);
    scene.answer("/hook", 503);
    scene.ticks(0);
    scene.answer_with("/hook", |request| {
        Reply::text(if request.json()["run"] == id(0) { 400 } else { 200 }, "")
    });
    assert_eq!(scene.ticks(60).verdicts(), ["published", "in_doubt"]);
    scene.answer("/hook", 200);
    scene.ticks(120);
    scene.acts(179);
    assert_eq!(scene.sent("/hook"), [id(0), id(0), id(60), id(120)]);
    scene.executor(&["run", &run(0)]).is("published");
}

#[test]
fn an_older_run_waits_while_a_newer_one_is_put_off() {
    let scene = Scene::new(&[HOURLY]);
    scene.plans(0);
    scene.answer_with("/hook", |request| {
        Reply::text(if request.json()["run"] == id(60) { 429 } else { 200 }, "")
    });
    for minutes in [60, 61, 62, 63] {
        scene.ticks(minutes);
    }
    assert!(!scene.sent("/hook").contains(&id(0)));

    // Once the newer one has failed for good, nothing is left to wait for.
    scene.answer_with("/hook", |request| {
        Reply::text(if request.json()["run"] == id(60) { 422 } else { 200 }, "")
    });
    assert_eq!(scene.acts(80).verdicts(), ["failed send_failed", "published"]);
}

#[test]
fn a_run_that_had_begun_is_told_as_a_failure_and_only_a_person_finishes_it() {
    let scene = Scene::new(&[HOURLY]);
    scene.append_to_job(SECOND_STEP);
    scene.answer("/other", 429);
    assert_eq!(scene.ticks(0).verdict(), "deferred rate_limited");
    scene.answer("/other", 200);
    assert_eq!(scene.ticks(60).verdicts(), ["published", "failed unfinished"]);
    assert_eq!((scene.status(61), scene.heartbeat()), ("failing, run unfinished".into(), "down"));
    assert_eq!(scene.notices(), ["a run failed"]);
    scene.ticks(120);
    scene.add_key("history = 1");
    scene.ticks(150);
    assert_eq!(scene.sent("/other"), [id(0), id(60), id(120)]);
    assert_eq!(scene.notices(), ["a run failed", "recovered"], "it is told once");

    scene.executor(&["run", &run(0), "--dry-run"]).is("sealed");
    scene.executor(&["run", &run(0)]).is("published");
}

#[test]
fn a_stale_run_is_sent_once_its_hint_is_followed() {
    let scene = Scene::new(&[HOURLY]);
    scene.plans(0);
    scene.ticks(60).says("catch_up = \"all\"");
    scene.add_key("history = 1");
    assert_eq!(scene.acts(61).stdout, "", "another edit leaves it stale");
    scene.add_key(ALL);
    scene.acts(62).is("published");
    assert_eq!(scene.sent("/hook"), [id(60), id(0)]);
}

#[test]
fn a_stale_run_does_not_turn_into_a_failure_when_it_would_have_expired() {
    let scene = Scene::new(&[HOURLY]);
    scene.edit(JOB, "90y", "2h");
    scene.plans(0);
    scene.ticks(60);
    assert_eq!(scene.listed(&[])[0]["state"], "overtaken");
}

#[test]
fn a_clock_that_is_set_back_revives_no_run_that_was_overtaken() {
    let scene = Scene::new(&[HOURLY]);
    scene.plans(0);
    assert_eq!(scene.ticks(60).verdicts(), ["published", "refused stale"]);
    scene.add_key("history = 1");
    scene.ticks(59);
    assert_eq!(scene.sent("/hook"), [id(60)]);
}

#[test]
fn an_unfinished_run_is_no_second_failure_when_it_expires() {
    let scene = Scene::new(&[HOURLY]);
    scene.edit(JOB, "90y", "150m");
    scene.append_to_job(SECOND_STEP);
    scene.answer("/other", 429);
    scene.ticks(0);
    scene.answer("/other", 200);
    for minutes in [60, 120, 150, 170] {
        scene.ticks(minutes);
    }
    assert_eq!(scene.notices(), ["a run failed", "recovered"]);
    assert_eq!(scene.executor(&["prune", "--older-than", "2h", "--now", &at(170)]).verdicts(), ["finished"]);
}

#[test]
fn a_ledger_that_is_restored_revives_no_run_that_was_overtaken() {
    for has_tick_seen_it in [true, false] {
        let scene = Scene::new(&[HOURLY]);
        scene.plans(0);
        scene.plans(60);
        scene.executor(&["run", &run(60)]).is("published");
        if has_tick_seen_it {
            scene.acts(60);
        }
        scene.lose_ledger();
        scene.acts(61);
        scene.acts(62);
        scene.executor(&["adopt", &run(60)]).is("published");
        scene.acts(63);
        assert_eq!((scene.sent("/hook"), scene.status(63)), (vec![id(60)], "ok".into()));
    }
}

#[test]
fn a_rename_keeps_the_order_of_slots_a_pause_and_a_failure() {
    let scene = Scene::new(&[HOURLY]);
    scene.ticks(0);
    scene.answer("/hook", 422);
    scene.ticks(60);
    scene.answer("/hook", 200);
    scene.executor(&["pause", "digest", "--reason", "A freeze"]);
    scene.add_key("formerly = \"digest\"");
    assert_eq!(scene.planner(&["check"]).code, Some(0));
    scene.sh("cp jobs/digest.toml jobs/news.toml");
    scene.planner(&["plan", "news"]).is("error bad_job").says("still there");
    scene.sh("rm jobs/digest.toml");

    scene.ticks(120);
    assert_eq!((scene.sent("/hook").len(), scene.status(120)), (2, "failing, run send_failed".into()));
    scene.executor(&["unpause", "digest"]).is("finished");
    scene.shell(&format!("planner plan news --slot {} | executor run -", at(-60))).is("refused stale");
    scene.ticks(150).is("published");
    assert_eq!(scene.executor(&["status", "--json", "--now", &at(150)]).line()["state"], "ok");
}

#[test]
fn an_executor_whose_clock_is_a_little_slow_still_ends_on_the_newest_slot() {
    let scene = Scene::new(&[HOURLY]);
    scene.plans(0);
    scene.plans(60);
    scene.acts(59);
    assert_eq!(scene.sent("/hook"), [id(0), id(60)]);
}
