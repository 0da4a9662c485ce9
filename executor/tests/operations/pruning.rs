//! `executor prune`.

use handoff_test_support::{
    CommandOutput, RUN, TestHome, assert_snapshot, closed_port_url,
    scheduled::{EFFECT, HOURLY, MODEL, run_id_at, scripted_home, timestamp, webhook_destination},
};

fn prune(home: &TestHome, time: &str, flags: &[&str]) -> CommandOutput {
    home.executor(&[&["prune", "--older-than", "1d", "--now", &timestamp(time)], flags].concat())
}

#[test]
fn pruning_removes_old_finished_runs_and_failed_attempts_and_reopens_no_slot() {
    let home = scripted_home(&[HOURLY, MODEL, EFFECT]);
    home.write("flaky", "");
    home.both_ticks_at("4 07:00");
    home.remove("flaky");
    home.both_ticks_at("4 07:05");
    home.write("reply", r#"{"reason":"Nothing new.","action":"skip"}"#);
    home.both_ticks_at("4 08:00");
    home.both_ticks_at("4 09:00");

    prune(&home, "5 08:30", &["--dry-run"]).assert_statuses(&["finished"; 3], 0);
    assert_eq!(home.names("runs/digest").len(), 4);
    prune(&home, "5 08:30", &[]).assert_statuses(&["finished"; 3], 0);
    assert_eq!(home.names("runs/digest"), [run_id_at("4 09:00"), "pruned.jsonl".into()]);

    home.remove("runs/digest/.agenda.json");
    for time in ["4 07:00", "4 08:00"] {
        let output =
            home.planner(&["plan", "digest", "--slot", &timestamp(time)]).assert_status("refused stale");
        assert_snapshot!(output.stderr.replace(&timestamp(time), "[SLOT]"), @"
        error[stale]: the slot [SLOT] has had its run, which was pruned

        hint: a slot is served once; plan a new one
        ");
        home.planner_tick_at(time).assert_silent();
    }
    assert_eq!(home.lines_of("sent").len(), 1);
}

#[test]
fn pruning_keeps_whatever_may_still_need_something() {
    let (url, _closed) = closed_port_url();
    let cases = [
        (["schedule = \"@hourly\"", EFFECT], "waiting"),
        ([HOURLY, EFFECT], "in_doubt"),
        (["schedule = \"@hourly\"\nreview = \"none\"", &webhook_destination(&url)], "deferred unavailable"),
    ];
    for (keys, status) in cases {
        let home = scripted_home(&keys);
        home.write("down", "");
        home.planner_tick_at("4 07:00");
        prune(&home, "6 07:00", &[]).assert_statuses(&[], 0);
        assert_eq!(home.executor_tick_at("4 07:00").status(), status);
        let output = prune(&home, "6 07:00", &[]).assert_statuses(&[], 0);
        assert_snapshot!(output.stderr, @"removed 0 folder(s); kept 1 that may still need something (`executor list --problems`)");
        assert_eq!(prune(&home, "30 07:00", &[]).statuses().is_empty(), status == "in_doubt");
    }
}

#[test]
fn a_replaced_run_stays_as_long_as_its_repair() {
    let home = scripted_home(&["schedule = \"@hourly\"\nexpires_after = \"90y\"", EFFECT]);
    home.planner_tick_at("4 07:00");
    home.planner(&["repair", RUN, "--keep"]).assert_status("sealed");
    let output = prune(&home, "6 07:00", &[]).assert_statuses(&[], 0);
    assert_snapshot!(output.stderr, @"removed 0 folder(s); kept 2 that may still need something (`executor list --problems`)");
    home.executor(&["reject", &format!("{RUN}.r2"), "--reason", "No"]).assert_status("finished");
    prune(&home, "6 07:00", &[]).assert_statuses(&["finished"; 2], 0);
}
