//! A notice is delivered, or is still being tried.

use handoff_test_support::Reply;

use crate::scene::*;

#[test]
fn a_notice_outlasts_an_outage_of_any_kind() {
    for status in [503, 404, 429] {
        let scene = Scene::new(&[DAILY]);
        scene.lose_replies("/hook");
        scene.answer("/ops", status);
        for minutes in [0, 1, 2, 4, 30, 600] {
            scene.ticks(minutes);
        }
        assert!(scene.status(600).ends_with("notice"), "{status}");
        let tries = scene.notices().len();
        scene.answer("/ops", 200);
        scene.ticks(615);
        scene.ticks(630);
        assert_eq!(scene.notices()[tries..], ["a step is in doubt"], "{status}");
        assert!(!scene.status(630).ends_with("notice"), "{status}");
    }
}

#[test]
fn a_flood_is_summarised_with_its_failures_first() {
    let scene = Scene::new(&[HOURLY, ALL, "notify.on = [\"failed\", \"published\"]"]);
    scene.ticks(0);
    scene.answer_with("/hook", |request| {
        Reply::text(if request.json()["run"] == id(20 * 60) { 422 } else { 200 }, "")
    });
    scene.ticks(30 * 60);
    assert_eq!(scene.notices(), ["published", "a run failed", "29 more notices", "recovered"]);
    assert!(scene.notice_bodies()[2].contains(&format!(
        "- published: 29, from {} to {}",
        id(60),
        id(30 * 60)
    )));
}

/// The first run fails and the second succeeds, so that only the tick's own record can tell of the first.
#[test]
fn no_kill_comes_between_a_failure_and_its_notice() {
    let scene = Scene::new(&[HOURLY, ALL]);
    scene.ticks(0);
    scene.plans(120);
    scene.answer_with("/hook", |request| {
        Reply::text(if request.json()["run"] == id(60) { 422 } else { 200 }, "")
    });
    scene.sh("mkdir before && cp -a runs ledger before");
    let tick = format!("executor tick digest --now {}", at(120));
    scene.shell(&format!("HANDOFF_CRASH_LOG=points {tick}"));

    let points = scene.read("points");
    let points: Vec<_> =
        points.lines().filter(|point| point.starts_with("after") && !point.contains(".tmp")).collect();
    assert!(points.len() > 20, "{points:?}");
    for point in points {
        scene.sh("rm -r runs ledger && cp -a before/* .");
        let told_before = scene.notices().len();
        scene.shell(&format!("HANDOFF_CRASH_AT='{point}' {tick}"));
        scene.acts(121);
        let headline = match &*text(&scene.listed(&[])[1]["status"]) {
            "failed" => "a run failed",
            "in_doubt" => "a step is in doubt",
            other => panic!("{point}: the run is {other}"),
        };
        assert!(scene.notices()[told_before..].contains(&headline.into()), "{point}");
        assert_eq!(scene.heartbeat() == "up", scene.status(121) == "ok", "{point}");
    }
}

#[test]
fn a_failure_by_hand_is_told_though_a_success_followed_it_before_the_next_tick() {
    let scene = Scene::new(&[]);
    scene.acts(0);
    for (minutes, status) in [(1, 422), (2, 200)] {
        scene.answer("/hook", status);
        scene.shell(&format!("planner plan digest --slot {} | executor run -", at(minutes)));
    }
    scene.executor(&["tick"]);
    assert_eq!(scene.notices(), ["a run failed", "recovered"]);
}

#[test]
fn notices_that_the_first_release_left_unsent_are_delivered() {
    let scene = Scene::new(&[]);
    let notice =
        r#"{"number":7,"at":"2026-01-05T07:00:00Z","run":null,"title":"digest: a run failed","body":"Why."}"#;
    let notices = format!(
        r#"{{"known":{{}},"raised":[],"outbox":[{notice}],"retry_at":null,"undelivered":null,"count":7}}"#
    );
    scene.write("ledger/digest/.watch.json", format!(r#"{{"runs":{{}},"heard":null,"notices":{notices}}}"#));
    scene.acts(0);
    assert_eq!(scene.notices(), ["a run failed"]);
}

#[test]
fn a_cause_is_not_told_again_because_the_job_was_broken_for_a_while() {
    let scene = Scene::new(&[DAILY]);
    scene.edit(JOB, "review = \"none\"", "");
    scene.ticks(0);
    scene.add_key("broken");
    scene.ticks(1);
    scene.edit(JOB, "broken", "");
    scene.ticks(2);
    assert_eq!(scene.notices(), ["a run is waiting for review", "its file cannot be used", "recovered"]);
}

#[test]
fn retiring_a_job_prints_the_notices_that_were_still_waiting() {
    let scene = Scene::new(&[DAILY]);
    scene.answer("/hook", 422);
    scene.answer("/ops", 503);
    scene.ticks(0);
    scene.sh(&format!("rm {JOB}"));
    scene.executor(&["retire", "digest"]).is("finished").says("never delivered: digest: a run failed");
}

#[test]
fn one_outage_is_neither_a_flood_nor_recovered_by_a_pause() {
    let scene = Scene::new(&[DAILY, KEYED]);
    for (turn, minutes) in (0..120).step_by(16).enumerate() {
        scene.answer("/hook", [429, 503][turn % 2]);
        scene.ticks(minutes);
    }
    scene.executor(&["pause", "--reason", "Looking"]);
    scene.ticks(121);
    scene.executor(&["unpause"]);
    scene.ticks(122);
    assert!(
        scene.notices().len() <= 3 && !scene.notices().contains(&"recovered".into()),
        "{:?}",
        scene.notices()
    );
    assert!(scene.status(122).starts_with("failing") && scene.heartbeat() == "down");
}
