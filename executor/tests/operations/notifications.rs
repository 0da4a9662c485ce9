//! A notice is delivered, or is still being tried.

use handoff_test_support::{Reply, assert_snapshot};

use crate::fixture::*;

#[test]
fn a_notice_outlasts_an_outage_of_any_kind() {
    for status in [503, 404, 429] {
        let fixture = JobFixture::new(&[DAILY]);
        fixture.lose_replies("/hook");
        fixture.answer("/ops", status);
        for minutes in [0, 1, 2, 4, 30, 600] {
            fixture.both_ticks_at_minute(minutes);
        }
        assert!(fixture.status(600).ends_with("notice"), "{status}");
        let tries = fixture.notification_titles().len();
        fixture.answer("/ops", 200);
        fixture.both_ticks_at_minute(615);
        fixture.both_ticks_at_minute(630);
        assert_eq!(fixture.notification_titles()[tries..], ["a step is in doubt"], "{status}");
        assert!(!fixture.status(630).ends_with("notice"), "{status}");
    }
}

#[test]
fn a_flood_is_summarised_with_its_failures_first() {
    let fixture = JobFixture::new(&[HOURLY, ALL, "notify.on = [\"failed\", \"published\"]"]);
    fixture.both_ticks_at_minute(0);
    fixture.answer_with("/hook", |request| {
        Reply::text(if request.json()["run"] == id(20 * 60) { 422 } else { 200 }, "")
    });
    fixture.both_ticks_at_minute(30 * 60);
    assert_eq!(fixture.notification_titles(), ["published", "a run failed", "29 more notices", "recovered"]);
    assert_snapshot!(fixture.notification_bodies()[2], @"
    `digest` had too many notices to send each:

    - published: 29, from 2026-01-05T090000Z to 2026-01-06T140000Z

    Next: executor list digest --problems
    ");
}

/// The first run fails and the second succeeds, so that only the tick's own record can tell of the first.
#[test]
fn no_kill_comes_between_a_failure_and_its_notice() {
    let fixture = JobFixture::new(&[HOURLY, ALL]);
    fixture.both_ticks_at_minute(0);
    fixture.planner_tick_at_minute(120);
    fixture.answer_with("/hook", |request| {
        Reply::text(if request.json()["run"] == id(60) { 422 } else { 200 }, "")
    });
    fixture.sh("mkdir before && cp -a runs ledger before");
    let tick = format!("executor tick digest --now {}", at(120));
    fixture.shell(&format!("HANDOFF_CRASH_LOG=points {tick}"));

    let points = fixture.read("points");
    let points: Vec<_> =
        points.lines().filter(|point| point.starts_with("after") && !point.contains(".tmp")).collect();
    assert!(points.len() > 20, "{points:?}");
    for point in points {
        fixture.sh("rm -r runs ledger && cp -a before/* .");
        let told_before = fixture.notification_titles().len();
        fixture.shell(&format!("HANDOFF_CRASH_AT='{point}' {tick}"));
        fixture.executor_tick_at_minute(121);
        let headline = match &*text(&fixture.listed(&[])[1]["status"]) {
            "failed" => "a run failed",
            "in_doubt" => "a step is in doubt",
            other => panic!("{point}: the run is {other}"),
        };
        assert!(fixture.notification_titles()[told_before..].contains(&headline.into()), "{point}");
        assert_eq!(fixture.heartbeat() == "up", fixture.status(121) == "ok", "{point}");
    }
}

#[test]
fn a_failure_by_hand_is_told_though_a_success_followed_it_before_the_next_tick() {
    let fixture = JobFixture::new(&[]);
    fixture.executor_tick_at_minute(0);
    for (minutes, status) in [(1, 422), (2, 200)] {
        fixture.answer("/hook", status);
        fixture.shell(&format!("planner plan digest --slot {} | executor run -", at(minutes)));
    }
    fixture.executor(&["tick"]);
    assert_eq!(fixture.notification_titles(), ["a run failed", "recovered"]);
}

#[test]
fn notices_that_the_first_release_left_unsent_are_delivered() {
    let fixture = JobFixture::new(&[]);
    let notice =
        r#"{"number":7,"at":"2026-01-05T07:00:00Z","run":null,"title":"digest: a run failed","body":"Why."}"#;
    let notices = format!(
        r#"{{"known":{{}},"raised":[],"outbox":[{notice}],"retry_at":null,"undelivered":null,"count":7}}"#
    );
    fixture
        .write("ledger/digest/.watch.json", format!(r#"{{"runs":{{}},"heard":null,"notices":{notices}}}"#));
    fixture.executor_tick_at_minute(0);
    assert_eq!(fixture.notification_titles(), ["a run failed"]);
}

#[test]
fn a_cause_is_not_told_again_because_the_job_was_broken_for_a_while() {
    let fixture = JobFixture::new(&[DAILY]);
    fixture.edit(JOB, "review = \"none\"", "");
    fixture.both_ticks_at_minute(0);
    fixture.add_key("broken");
    fixture.both_ticks_at_minute(1);
    fixture.edit(JOB, "broken", "");
    fixture.both_ticks_at_minute(2);
    assert_eq!(
        fixture.notification_titles(),
        ["a run is waiting for review", "its file cannot be used", "recovered"]
    );
}

#[test]
fn retiring_a_job_prints_the_notices_that_were_still_waiting() {
    let fixture = JobFixture::new(&[DAILY]);
    fixture.answer("/hook", 422);
    fixture.answer("/ops", 503);
    fixture.both_ticks_at_minute(0);
    fixture.sh(&format!("rm {JOB}"));
    let output = fixture.executor(&["retire", "digest"]).assert_status("finished");
    assert_snapshot!(output.stderr, @"
    this alert was never delivered: digest: a run failed
    digest/2026-01-05T080000Z: failed (send_failed): `hook` refused step `send`: it answered 422 Unprocessable Entity: {}.
      Nothing has been sent.

    Next: fix what the receiver refused, then run one of:
      planner --home [HOME] repair digest/2026-01-05T080000Z --note TEXT    # to have it written again
      planner --home [HOME] repair digest/2026-01-05T080000Z --keep    # to try the same content again

    `digest` is retired. It is watched again if its file comes back
    ");
}

#[test]
fn one_outage_is_neither_a_flood_nor_recovered_by_a_pause() {
    let fixture = JobFixture::new(&[DAILY, KEYED]);
    for (turn, minutes) in (0..120).step_by(16).enumerate() {
        fixture.answer("/hook", [429, 503][turn % 2]);
        fixture.both_ticks_at_minute(minutes);
    }
    fixture.executor(&["pause", "--reason", "Looking"]);
    fixture.both_ticks_at_minute(121);
    fixture.executor(&["unpause"]);
    fixture.both_ticks_at_minute(122);
    assert!(
        fixture.notification_titles().len() <= 3
            && !fixture.notification_titles().contains(&"recovered".into()),
        "{:?}",
        fixture.notification_titles()
    );
    assert!(fixture.status(122).starts_with("failing") && fixture.heartbeat() == "down");
}
