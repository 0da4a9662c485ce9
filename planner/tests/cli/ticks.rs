//! `planner tick`: which slots it plans, and what it prints.

use std::process::Stdio;

use handoff_test_support::{
    CommandOutput, MessageTable, TestHome, assert_snapshot,
    scheduled::{EFFECT, HANG, HOURLY, JOB, MODEL, run_id_at, scripted_home, timestamp},
    wait_until,
};

#[test]
fn a_tick_with_no_news_prints_nothing_and_calls_no_model() {
    let home = scripted_home(&[HOURLY, MODEL, EFFECT]);
    home.planner_tick_at("4 06:30").assert_silent();
    assert_eq!(home.planner_tick_at("4 07:00").assert_statuses(&["sealed"], 0).stderr, "");
    home.planner_tick_at("4 07:00").assert_silent();
    home.planner_tick_at("4 07:59").assert_silent();
    assert_eq!((home.names("runs/digest"), home.lines_of("calls").len()), (vec![run_id_at("4 07:00")], 1));
}

#[test]
fn a_job_with_no_schedule_is_never_planned() {
    let home = scripted_home(&[EFFECT]);
    home.planner_tick_at("4 07:00").assert_silent();
    assert!(!home.path("runs/digest").exists());
}

#[test]
fn a_new_job_owes_no_slot_more_than_five_minutes_old() {
    scripted_home(&[HOURLY, EFFECT]).planner_tick_at("4 07:05").assert_statuses(&["sealed"], 0);
    scripted_home(&[HOURLY, EFFECT, "catch_up = \"all\""]).planner_tick_at("4 07:06").assert_silent();
}

#[test]
fn an_edited_schedule_owes_nothing_old_but_an_edited_prompt_changes_nothing() {
    let home = scripted_home(&[HOURLY, MODEL, EFFECT, "catch_up = \"all\""]);
    home.planner_tick_at("4 06:30").assert_silent();
    home.edit(JOB, "Go ahead?", "Well?");
    home.planner_tick_at("4 08:30").assert_statuses(&["sealed", "sealed"], 0);
    home.edit(JOB, "@hourly", "10 * * * *");
    home.planner_tick_at("5 08:30").assert_silent();
    home.planner_tick_at("5 09:10").assert_statuses(&["sealed"], 0);
}

#[test]
fn after_72_hours_of_silence_catch_up_decides() {
    let after_outage = |policy: &str| {
        let home = scripted_home(&[HOURLY, EFFECT, &format!("catch_up = \"{policy}\"")]);
        home.planner_tick_at("4 07:00").assert_statuses(&["sealed"], 0);
        let output = home.planner_tick_at("7 07:10");
        home.planner_tick_at("7 07:11").assert_silent();
        (output, home.names("runs/digest").split_off(1))
    };
    let (output, runs) = after_outage("latest");
    let output = output.assert_statuses(&["sealed"], 0);
    assert_snapshot!(output.stderr, @"digest: missed 71 slots, from 2027-01-04T08:00:00Z to 2027-01-07T06:00:00Z");
    assert_eq!(runs, [run_id_at("7 07:00")]);

    let (output, runs) = after_outage("none");
    let output = output.assert_statuses(&[], 0);
    assert_snapshot!(output.stderr, @"digest: missed 72 slots, from 2027-01-04T08:00:00Z to 2027-01-07T07:00:00Z");
    assert!(runs.is_empty());

    let (output, runs) = after_outage("all");
    let told: Vec<_> = output.stdout.lines().filter_map(|line| line.split(['"', '/']).nth(5)).collect();
    assert_eq!((runs.len(), told), (72, runs.iter().map(String::as_str).collect()));
}

#[test]
fn a_clock_set_back_plans_nothing_twice() {
    let home = scripted_home(&[HOURLY, EFFECT]);
    home.planner_tick_at("4 07:00").assert_statuses(&["sealed"], 0);
    home.shell("rm -r runs/digest/2027*");
    for time in ["4 05:00", "4 06:00", "4 07:00"] {
        home.planner_tick_at(time).assert_silent();
    }
    home.planner_tick_at("4 08:00").assert_statuses(&["sealed"], 0);
}

#[test]
fn a_slot_that_was_sealed_by_hand_is_not_planned_again() {
    let home = scripted_home(&[HOURLY, MODEL, EFFECT]);
    home.plan().assert_status("sealed");
    home.planner_tick_at("4 07:00").assert_silent();
    assert_eq!(home.lines_of("calls").len(), 1);
}

#[test]
fn attempts_bound_a_failing_slot_with_back_off() {
    let home = scripted_home(&["schedule = \"0 7 * * *\"", MODEL, EFFECT]);
    home.write("flaky", "");
    let output = home.planner_tick_at("4 07:00").assert_statuses(&["failed model_failed"], 1);
    assert_snapshot!(output.stderr, @"
    error[model_failed]: `digest`, attempt 1 at 2027-01-04T07:00:00Z: model ./model (command): `./model` exited with code 1. Nothing was sealed

    hint: run the model's `argv` in the home, with a prompt on stdin, to see why it fails
      the attempt is kept in runs/digest/2027-01-04T070000Z.failed-1
      a tick tries again at 2027-01-04T07:05:00Z; to try now: planner plan digest --slot 2027-01-04T07:00:00Z
    ");
    let calls_after = |time| {
        home.planner_tick_at(time).assert_silent();
        home.lines_of("calls").len()
    };
    assert_eq!(["4 07:04", "4 07:05", "4 07:19"].map(calls_after), [1, 2, 2]);
    let output = home.planner_tick_at("4 07:20").assert_statuses(&["failed model_failed"], 1);
    assert_snapshot!(output.stderr, @"
    error[model_failed]: `digest`, attempt 3 at 2027-01-04T07:00:00Z: model ./model (command): `./model` exited with code 1. Nothing was sealed

    hint: run the model's `argv` in the home, with a prompt on stdin, to see why it fails
      the attempt is kept in runs/digest/2027-01-04T070000Z.failed-3
      no tick will try this slot again; to do so: planner plan digest --slot 2027-01-04T07:00:00Z
    ");
    assert_eq!(calls_after("4 23:00"), 3);

    home.planner_tick_at("5 07:00").assert_statuses(&["failed model_failed"], 1);
    home.remove("flaky");
    home.planner_tick_at("5 07:05").assert_statuses(&["sealed"], 0);
}

#[test]
fn a_planner_that_is_killed_has_spent_an_attempt() {
    let home = scripted_home(&[HOURLY, MODEL, EFFECT, "attempts = 2"]);
    home.script("model", "echo >>calls; kill -9 $PPID");
    let output = home.planner_tick_at("4 07:00").assert_statuses(&["failed interrupted"], 1);
    assert_snapshot!(output.stderr, @"
    digest: its process was ended from outside (signal: 9 (SIGKILL))
    error[interrupted]: `digest`, attempt 1 at 2027-01-04T07:00:00Z: its planner was ended, or outlasted all its time limits. Nothing was sealed

    hint: look in the system's log for a reboot, a kill or a lack of memory
      a tick tries again at 2027-01-04T07:05:00Z; to try now: planner plan digest --slot 2027-01-04T07:00:00Z
    ");
    let output = home.planner_tick_at("4 07:05").assert_statuses(&["failed interrupted"], 1);
    assert_snapshot!(output.stderr, @"
    digest: its process was ended from outside (signal: 9 (SIGKILL))
    error[interrupted]: `digest`, attempt 2 at 2027-01-04T07:00:00Z: its planner was ended, or outlasted all its time limits. Nothing was sealed

    hint: look in the system's log for a reboot, a kill or a lack of memory
      no tick will try this slot again; to do so: planner plan digest --slot 2027-01-04T07:00:00Z
    ");
    home.planner_tick_at("4 07:50").assert_silent();
    assert_eq!(home.lines_of("calls").len(), 2);
}

#[test]
fn overlapping_ticks_plan_and_act_once() {
    let home = scripted_home(&[HOURLY, MODEL, EFFECT]);
    let each = format!(
        "for i in 1 2 3 4 5 6; do (planner tick --now {0}; executor tick --now {0}) & done; wait",
        timestamp("4 07:00")
    );
    let mut statuses = home.shell(&each).statuses();
    statuses.sort();
    assert_eq!(statuses, ["published", "sealed"]);
    assert_eq!((home.lines_of("calls").len(), home.lines_of("sent").len()), (1, 1));
}

#[test]
fn a_bad_job_is_told_once_and_stops_no_other() {
    let home = scripted_home(&[HOURLY, EFFECT]);
    home.write(
        "jobs/broken.toml",
        "schedule = \"61 * * * *\"\ndestinations.a = { kind = \"directory\", path = \"a\" }",
    );
    home.write("jobs/my job.toml", "");
    let output = home.planner_tick_at("4 07:00");
    // Jobs are planned side by side, so either error may come first.
    let mut errors: Vec<_> = output.stderr.split("error[").collect();
    errors.sort_unstable();
    assert_snapshot!(errors.join("error["), @r#"
    error[bad_job]: jobs/broken.toml:1: `schedule`: in the minute, "61" is not a number from 0 to 59

    hint: write it as in a crontab: "0 8 * * MON" is 08:00 on Mondays
    error[usage]: "my job" is not a name: use 1 to 64 ASCII letters, digits, `-` or `_`, starting with a letter or digit

    hint: a job is named after its file: jobs/digest.toml is `digest`
    "#);
    assert_eq!((output.statuses().len(), output.code, home.names("runs/digest").len()), (3, Some(1), 1));
    home.planner_tick_at("4 07:01").assert_silent();
}

#[test]
fn hung_jobs_hold_up_no_other_not_even_its_later_work() {
    let home = scripted_home(&[HOURLY, EFFECT]);
    home.script("hang", HANG);
    for number in 0..12 {
        home.write(
            &format!("jobs/a{number}.toml"),
            [HOURLY, EFFECT, "inputs.slow.command = [\"./hang\"]"].join("\n"),
        );
    }
    let mut tick = home.command("planner");
    let tick = tick.args(["tick", "--now", &timestamp("4 07:00")]).stdout(Stdio::piped()).spawn().unwrap();
    wait_until("the last job is sealed", || home.names("runs/digest").len() == 1);
    // systemd starts no second tick while this one runs.
    home.shell("cp jobs/digest.toml new && mv new jobs/later.toml");
    wait_until("the same tick seals a job that came later", || home.names("runs/later").len() == 1);
    home.write("go", "");
    CommandOutput::from(tick.wait_with_output().unwrap()).assert_statuses(&["sealed"; 14], 0);
}

#[test]
fn a_tick_in_the_wrong_folder_says_so() {
    let home = TestHome::empty();
    let output = home.planner_tick_at("4 07:00").assert_status("error usage");
    assert_snapshot!(output.stderr, @"
    error[usage]: jobs: No such file or directory (os error 2)

    hint: check --home, and that this user may read the folder
    ");
    home.executor_tick_at("4 07:00").assert_status("error usage");
}

#[test]
fn next_prints_one_utc_time_a_line() {
    let home = scripted_home(&["schedule = \"30 2 * * *\"\ntimezone = \"Europe/Madrid\"", EFFECT]);
    let next = |after| home.planner(&["next", "digest", "--after", after, "--count", "2"]).stdout;
    assert_eq!(next("2027-03-27T12:00:00Z"), "2027-03-28T01:00:00Z\n2027-03-29T00:30:00Z\n");
    assert_eq!(next("2027-10-30T12:00:00+02:00"), "2027-10-31T00:30:00Z\n2027-11-01T01:30:00Z\n");
}

#[test]
fn check_names_a_bad_schedule_zone_or_notice() {
    let mut messages = MessageTable::default();
    for keys in [
        "schedule = \"0 0 31 2 *\"",
        "timezone = \"Europe/Madird\"",
        "timezone = \"new york\"",
        "timezone = \"../../etc/passwd\"",
        "notify = { to = \"ops\" }",
        "notify = { to = \"out\", on = [\"faild\"] }",
        "attempts = 0",
        "heartbeat = \"hc-ping.com/1\"",
        "inputs.a = { feed = \"a.xml\", pin = true }",
        "inputs.a = { file = \"a\", unseen = true, id = \"number\" }",
    ] {
        let output = scripted_home(&[keys, EFFECT]).planner(&["check"]).assert_exit_code(2);
        messages.add(keys, &output);
    }
    assert_snapshot!(messages);
}
