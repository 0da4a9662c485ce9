use handoff_test_support::{RUN, closed_port_url};

use crate::{executor_ticks::hook, *};

fn prune(home: &TestHome, time: &str, flags: &[&str]) -> Ran {
    home.executor(&[&["prune", "--older-than", "1d", "--now", &at(time)], flags].concat())
}

#[test]
fn pruning_removes_old_finished_runs_and_failed_attempts_and_reopens_no_slot() {
    let home = home(&[HOURLY, MODEL, EFFECT]);
    home.write("flaky", "");
    home.ticks("4 07:00");
    home.remove("flaky");
    home.ticks("4 07:05");
    home.write("reply", r#"{"reason":"Nothing new.","action":"skip"}"#);
    home.ticks("4 08:00");
    home.ticks("4 09:00");

    prune(&home, "5 08:30", &["--dry-run"]).tells(&["finished"; 3], 0);
    assert_eq!(home.names("runs/digest").len(), 4);
    prune(&home, "5 08:30", &[]).tells(&["finished"; 3], 0);
    assert_eq!(home.names("runs/digest"), [run_of("4 09:00"), "pruned.jsonl".into()]);

    home.remove("runs/digest/.agenda.json");
    for time in ["4 07:00", "4 08:00"] {
        home.planner(&["plan", "digest", "--slot", &at(time)]).is("refused stale").says("was pruned");
        home.plans(time).is_silent();
    }
    assert_eq!(home.lines_of("sent").len(), 1);
}

#[test]
fn pruning_keeps_whatever_may_still_need_something() {
    let (url, _closed) = closed_port_url();
    let cases = [
        (["schedule = \"@hourly\"", EFFECT], "waiting"),
        ([HOURLY, EFFECT], "in_doubt"),
        (["schedule = \"@hourly\"\nreview = \"none\"", &hook(&url)], "deferred unavailable"),
    ];
    for (keys, verdict) in cases {
        let home = home(&keys);
        home.write("down", "");
        home.plans("4 07:00");
        prune(&home, "6 07:00", &[]).tells(&[], 0);
        assert_eq!(home.acts("4 07:00").verdict(), verdict);
        prune(&home, "6 07:00", &[]).tells(&[], 0).says("kept 1");
        assert_eq!(prune(&home, "30 07:00", &[]).verdicts().is_empty(), verdict == "in_doubt");
    }
}

#[test]
fn a_replaced_run_stays_as_long_as_its_repair() {
    let home = home(&["schedule = \"@hourly\"\nexpires_after = \"90y\"", EFFECT]);
    home.plans("4 07:00");
    home.planner(&["repair", RUN, "--keep"]).is("sealed");
    prune(&home, "6 07:00", &[]).tells(&[], 0).says("kept 2");
    home.executor(&["reject", &format!("{RUN}.r2"), "--reason", "No"]).is("finished");
    prune(&home, "6 07:00", &[]).tells(&["finished"; 2], 0);
}
