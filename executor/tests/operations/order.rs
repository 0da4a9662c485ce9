//! No older run goes out after a newer one, or while a newer one is only deferred.

use handoff_test_support::{Reply, assert_snapshot};

use crate::fixture::*;

#[test]
fn after_an_outage_a_keyed_receiver_gets_the_doubt_and_then_the_newest_slot() {
    let fixture = JobFixture::new(&[HOURLY, KEYED]);
    fixture.answer("/hook", 503);
    for hour in 0..4 {
        fixture.both_ticks_at_minute(60 * hour);
    }
    let during = fixture.sent("/hook");
    assert!(during.iter().all(|run| *run == id(0)), "{during:?}");
    assert_eq!(fixture.status(181), "failing, deferred unavailable");

    fixture.answer("/hook", 200);
    fixture.both_ticks_at_minute(240);
    assert_eq!(fixture.sent("/hook")[during.len()..], [id(0), id(240)]);
    assert_eq!(fixture.status(241), "ok");
    assert_eq!(fixture.notification_titles(), ["a run cannot be sent", "recovered"]);
}

#[test]
fn a_run_by_hand_settles_the_older_doubt_first_too() {
    let fixture = JobFixture::new(&[KEYED]);
    let plan_and_run =
        |minutes| fixture.shell(&format!("planner plan digest --slot {} | executor run -", at(minutes)));
    fixture.answer("/hook", 503);
    plan_and_run(0).assert_status("deferred unavailable");
    let output = plan_and_run(60).assert_status("deferred unavailable");
    assert_snapshot!(output.stderr, @r#"
    planning digest/2026-01-05T090000Z
    decided to act: "The job leaves nothing to decide."
    sealed runs/digest/2026-01-05T090000Z
    send: waiting 10ms, in case an earlier request is still on its way to `hook`
    error[unavailable]: the older run 2026-01-05T080000Z must be settled first, so that the two arrive in order: step `send` may have reached `hook`: it answered 503 Service Unavailable: {}.
      Nothing has been sent.

    hint: fix that cause, then run `executor run digest/2026-01-05T090000Z`. Or answer the doubt yourself: executor show digest/2026-01-05T080000Z
    "#);
    fixture.answer("/hook", 200);
    fixture.executor(&["run", &run(60)]).assert_status("published");
    assert_eq!(fixture.sent("/hook"), [id(0), id(0), id(0), id(60)]);
    assert_eq!(fixture.json(&format!("runs/{}/publish-result.json", run(0)))["status"], "published");
}

#[test]
fn a_doubt_that_needs_a_person_blocks_nothing_and_no_tick_repeats_it() {
    let fixture = JobFixture::new(&[HOURLY, KEYED]);
    fixture.answer("/hook", 503);
    fixture.both_ticks_at_minute(0);
    fixture.answer_with("/hook", |request| {
        Reply::text(if request.json()["run"] == id(0) { 400 } else { 200 }, "")
    });
    assert_eq!(fixture.both_ticks_at_minute(60).statuses(), ["published", "in_doubt"]);
    fixture.answer("/hook", 200);
    fixture.both_ticks_at_minute(120);
    fixture.executor_tick_at_minute(179);
    assert_eq!(fixture.sent("/hook"), [id(0), id(0), id(60), id(120)]);
    fixture.executor(&["run", &run(0)]).assert_status("published");
}

#[test]
fn an_older_run_waits_while_a_newer_one_is_put_off() {
    let fixture = JobFixture::new(&[HOURLY]);
    fixture.planner_tick_at_minute(0);
    fixture.answer_with("/hook", |request| {
        Reply::text(if request.json()["run"] == id(60) { 429 } else { 200 }, "")
    });
    for minutes in [60, 61, 62, 63] {
        fixture.both_ticks_at_minute(minutes);
    }
    assert!(!fixture.sent("/hook").contains(&id(0)));

    // Once the newer one has failed permanently, nothing is left to wait for.
    fixture.answer_with("/hook", |request| {
        Reply::text(if request.json()["run"] == id(60) { 422 } else { 200 }, "")
    });
    assert_eq!(fixture.executor_tick_at_minute(80).statuses(), ["failed send_failed", "published"]);
}

#[test]
fn a_run_that_had_begun_is_told_as_a_failure_and_only_a_person_finishes_it() {
    let fixture = JobFixture::new(&[HOURLY]);
    fixture.append_to_job(SECOND_STEP);
    fixture.answer("/other", 429);
    assert_eq!(fixture.both_ticks_at_minute(0).status(), "deferred rate_limited");
    fixture.answer("/other", 200);
    assert_eq!(fixture.both_ticks_at_minute(60).statuses(), ["published", "failed unfinished"]);
    assert_eq!((fixture.status(61), fixture.heartbeat()), ("failing, run unfinished".into(), "down"));
    assert_eq!(fixture.notification_titles(), ["a run failed"]);
    fixture.both_ticks_at_minute(120);
    fixture.add_key("history = 1");
    fixture.both_ticks_at_minute(150);
    assert_eq!(fixture.sent("/other"), [id(0), id(60), id(120)]);
    assert_eq!(fixture.notification_titles(), ["a run failed", "recovered"], "it is told once");

    fixture.executor(&["run", &run(0), "--dry-run"]).assert_status("sealed");
    fixture.executor(&["run", &run(0)]).assert_status("published");
}

#[test]
fn a_stale_run_is_sent_once_its_hint_is_followed() {
    let fixture = JobFixture::new(&[HOURLY]);
    fixture.planner_tick_at_minute(0);
    let output = fixture.both_ticks_at_minute(60);
    assert_snapshot!(output.stderr, @r#"
    error[stale]: a newer slot of this job, `2026-01-05T090000Z`, has already acted.
      Nothing has been sent.

    hint: no action is needed; to send older slots too, set catch_up = "all" in the job
    "#);
    fixture.add_key("history = 1");
    assert_eq!(fixture.executor_tick_at_minute(61).stdout, "", "another edit leaves it stale");
    fixture.add_key(ALL);
    fixture.executor_tick_at_minute(62).assert_status("published");
    assert_eq!(fixture.sent("/hook"), [id(60), id(0)]);
}

#[test]
fn a_stale_run_does_not_turn_into_a_failure_when_it_would_have_expired() {
    let fixture = JobFixture::new(&[HOURLY]);
    fixture.edit(JOB, "90y", "2h");
    fixture.planner_tick_at_minute(0);
    fixture.both_ticks_at_minute(60);
    assert_eq!(fixture.listed(&[])[0]["state"], "overtaken");
}

#[test]
fn a_clock_that_is_set_back_revives_no_run_that_was_overtaken() {
    let fixture = JobFixture::new(&[HOURLY]);
    fixture.planner_tick_at_minute(0);
    assert_eq!(fixture.both_ticks_at_minute(60).statuses(), ["published", "refused stale"]);
    fixture.add_key("history = 1");
    fixture.both_ticks_at_minute(59);
    assert_eq!(fixture.sent("/hook"), [id(60)]);
}

#[test]
fn an_unfinished_run_is_no_second_failure_when_it_expires() {
    let fixture = JobFixture::new(&[HOURLY]);
    fixture.edit(JOB, "90y", "150m");
    fixture.append_to_job(SECOND_STEP);
    fixture.answer("/other", 429);
    fixture.both_ticks_at_minute(0);
    fixture.answer("/other", 200);
    for minutes in [60, 120, 150, 170] {
        fixture.both_ticks_at_minute(minutes);
    }
    assert_eq!(fixture.notification_titles(), ["a run failed", "recovered"]);
    assert_eq!(
        fixture.executor(&["prune", "--older-than", "2h", "--now", &at(170)]).statuses(),
        ["finished"]
    );
}

#[test]
fn a_ledger_that_is_restored_revives_no_run_that_was_overtaken() {
    for has_tick_seen_it in [true, false] {
        let fixture = JobFixture::new(&[HOURLY]);
        fixture.planner_tick_at_minute(0);
        fixture.planner_tick_at_minute(60);
        fixture.executor(&["run", &run(60)]).assert_status("published");
        if has_tick_seen_it {
            fixture.executor_tick_at_minute(60);
        }
        fixture.lose_ledger();
        fixture.executor_tick_at_minute(61);
        fixture.executor_tick_at_minute(62);
        fixture.executor(&["adopt", &run(60)]).assert_status("published");
        fixture.executor_tick_at_minute(63);
        assert_eq!((fixture.sent("/hook"), fixture.status(63)), (vec![id(60)], "ok".into()));
    }
}

#[test]
fn a_rename_keeps_the_order_of_slots_a_pause_and_a_failure() {
    let fixture = JobFixture::new(&[HOURLY]);
    fixture.both_ticks_at_minute(0);
    fixture.answer("/hook", 422);
    fixture.both_ticks_at_minute(60);
    fixture.answer("/hook", 200);
    fixture.executor(&["pause", "digest", "--reason", "A freeze"]);
    fixture.add_key("formerly = \"digest\"");
    assert_eq!(fixture.planner(&["check"]).code, Some(0));
    fixture.sh("cp jobs/digest.toml jobs/news.toml");
    let output = fixture.planner(&["plan", "news"]).assert_status("error bad_job");
    assert_snapshot!(output.stderr, @"
    error[bad_job]: jobs/news.toml: `formerly` names a job that is still there, jobs/digest.toml

    hint: remove the old file, or take `formerly` out
    ");
    fixture.sh("rm jobs/digest.toml");

    fixture.both_ticks_at_minute(120);
    assert_eq!((fixture.sent("/hook").len(), fixture.status(120)), (2, "failing, run send_failed".into()));
    fixture.executor(&["unpause", "digest"]).assert_status("finished");
    fixture
        .shell(&format!("planner plan news --slot {} | executor run -", at(-60)))
        .assert_status("refused stale");
    fixture.both_ticks_at_minute(150).assert_status("published");
    assert_eq!(fixture.executor(&["status", "--json", "--now", &at(150)]).json_line()["state"], "ok");
}

#[test]
fn an_executor_whose_clock_is_a_little_slow_still_ends_on_the_newest_slot() {
    let fixture = JobFixture::new(&[HOURLY]);
    fixture.planner_tick_at_minute(0);
    fixture.planner_tick_at_minute(60);
    fixture.executor_tick_at_minute(59);
    assert_eq!(fixture.sent("/hook"), [id(0), id(60)]);
}
