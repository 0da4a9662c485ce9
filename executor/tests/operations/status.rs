//! `executor status`, as a table, as JSON and as metrics.

use handoff_test_support::{
    TestHome,
    scheduled::{EFFECT, HOURLY, MANUAL, MODEL, scripted_home, timestamp},
};
use serde_json::{Value, json};

#[track_caller]
fn status(home: &TestHome, time: &str, state: &str, code: i32) -> Value {
    let output = home.executor(&["status", "--json", "--now", &timestamp(time)]);
    assert_eq!((&output.json_line()["state"], output.code), (&json!(state), Some(code)), "{output:#?}");
    output.json_line()
}

#[test]
fn status_shows_the_last_result_the_next_slot_and_every_token() {
    let home = scripted_home(&[HOURLY, MODEL, EFFECT]);
    home.write("reply", "not JSON");
    home.both_ticks_at("4 07:00");
    let failing = status(&home, "4 07:01", "failing", 1);
    assert_eq!(failing["troubles"][0]["code"], "invalid_reply");

    home.write("reply", r#"{"reason":"It is time.","action":"act"}"#);
    home.both_ticks_at("4 07:05");
    let well = status(&home, "4 07:06", "ok", 0);
    assert_eq!(
        (&well["last_result"]["status"], &well["next_slot"]),
        (&json!("published"), &json!(timestamp("4 08:00")))
    );
    let tokens = |line: &str| {
        let tokens = &serde_json::from_str::<Value>(line).expect("a call")["tokens"];
        tokens["prompt"].as_u64().unwrap_or_default() + tokens["reply"].as_u64().unwrap_or_default()
    };
    let spent: u64 = home.shell("cat runs/digest/*/transcript.jsonl").stdout.lines().map(tokens).sum();
    assert_eq!(well["tokens"]["total"], spent);

    assert_eq!(
        home.executor(&["status", "--now", &timestamp("4 07:06")]).stdout,
        format!(
            "JOB     STATE  LAST RUN            RESULT     NEXT SLOT             TOKENS\n\
             digest  ok     2027-01-04T070000Z  published  2027-01-04T08:00:00Z  {spent}\n"
        )
    );
}

#[test]
fn status_sees_that_either_timer_has_stopped() {
    let home = scripted_home(&[HOURLY, EFFECT]);
    home.planner_tick_at("4 07:00");
    status(&home, "4 07:14", "ok", 0);
    assert_eq!(status(&home, "4 07:15", "overdue", 1)["troubles"][0]["cause"], "executor");
    assert!(!home.path("ledger").exists(), "status writes nothing");
    home.executor_tick_at("4 07:16");
    assert_eq!(status(&home, "4 08:15", "overdue", 1)["troubles"][0]["cause"], "overdue");
    home.executor(&["pause", "--reason", "A holiday"]);
    assert_eq!(status(&home, "4 08:15", "paused", 0)["paused"]["reason"], "A holiday");
}

#[test]
fn status_sees_a_doubt_that_a_killed_executor_left() {
    let home = scripted_home(&[MANUAL, EFFECT]);
    home.script("effect", "kill -9 $PPID");
    home.plan();
    assert_eq!(home.run().code, None);
    status(&home, "4 07:00", "in_doubt", 1);
}

#[test]
fn waiting_is_no_failure() {
    let home = scripted_home(&["schedule = \"0 7 * * *\"", EFFECT]);
    home.both_ticks_at("4 07:00");
    status(&home, "4 20:00", "waiting", 0);
}

#[test]
#[ignore = "needs promtool"]
fn prometheus_accepts_the_metrics() {
    let home = scripted_home(&[HOURLY, EFFECT]);
    home.write("jobs/a \"b\".toml", "");
    home.both_ticks_at("4 07:00");
    let output =
        home.shell("executor status --prometheus --out handoff.prom && promtool check metrics <handoff.prom");
    assert_eq!(output.code, Some(0), "{output:#?}");
}

#[test]
fn metrics_give_each_jobs_health() {
    let home = scripted_home(&[HOURLY, EFFECT]);
    home.both_ticks_at("4 07:00");
    home.write("down", "");
    home.both_ticks_at("4 10:00");
    let metrics = home.executor(&["status", "--prometheus", "--now", &timestamp("4 10:00")]).stdout;
    for line in [
        r#"handoff_job_state{name="digest",state="in_doubt"} 1"#,
        r#"handoff_job_healthy{name="digest"} 0"#,
        r#"handoff_missed_slots_total{name="digest"} 2"#,
        r#"handoff_last_published_timestamp_seconds{name="digest"} 1799046000"#,
    ] {
        assert!(metrics.lines().any(|metric| metric == line), "{line} in\n{metrics}");
    }
}
