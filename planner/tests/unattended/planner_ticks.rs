use std::process::Stdio;

use handoff_test_support::{Ran, wait_until};

use crate::*;

#[test]
fn a_tick_with_no_news_prints_nothing_and_calls_no_model() {
    let home = home(&[HOURLY, MODEL, EFFECT]);
    home.plans("4 06:30").is_silent();
    assert_eq!(home.plans("4 07:00").tells(&["sealed"], 0).stderr, "");
    home.plans("4 07:00").is_silent();
    home.plans("4 07:59").is_silent();
    assert_eq!((home.names("runs/digest"), home.lines_of("calls").len()), (vec![run_of("4 07:00")], 1));
}

#[test]
fn a_job_with_no_schedule_is_never_planned() {
    let home = home(&[EFFECT]);
    home.plans("4 07:00").is_silent();
    assert!(!home.path("runs/digest").exists());
}

#[test]
fn a_new_job_owes_no_slot_more_than_five_minutes_old() {
    home(&[HOURLY, EFFECT]).plans("4 07:05").tells(&["sealed"], 0);
    home(&[HOURLY, EFFECT, "catch_up = \"all\""]).plans("4 07:06").is_silent();
}

#[test]
fn an_edited_schedule_owes_nothing_old_but_an_edited_prompt_changes_nothing() {
    let home = home(&[HOURLY, MODEL, EFFECT, "catch_up = \"all\""]);
    home.plans("4 06:30").is_silent();
    home.edit(JOB, "Go ahead?", "Well?");
    home.plans("4 08:30").tells(&["sealed", "sealed"], 0);
    home.edit(JOB, "@hourly", "10 * * * *");
    home.plans("5 08:30").is_silent();
    home.plans("5 09:10").tells(&["sealed"], 0);
}

#[test]
fn after_72_hours_of_silence_catch_up_decides() {
    let after_outage = |policy: &str| {
        let home = home(&[HOURLY, EFFECT, &format!("catch_up = \"{policy}\"")]);
        home.plans("4 07:00").tells(&["sealed"], 0);
        let ran = home.plans("7 07:10");
        home.plans("7 07:11").is_silent();
        (ran, home.names("runs/digest").split_off(1))
    };
    let (ran, runs) = after_outage("latest");
    ran.tells(&["sealed"], 0).says("missed 71 slots, from 2027-01-04T08:00:00Z to 2027-01-07T06:00:00Z");
    assert_eq!(runs, [run_of("7 07:00")]);

    let (ran, runs) = after_outage("none");
    ran.tells(&[], 0).says("missed 72 slots");
    assert!(runs.is_empty());

    let (ran, runs) = after_outage("all");
    let told: Vec<_> = ran.stdout.lines().filter_map(|line| line.split(['"', '/']).nth(5)).collect();
    assert_eq!((runs.len(), told), (72, runs.iter().map(String::as_str).collect()));
}

#[test]
fn a_clock_set_back_plans_nothing_twice() {
    let home = home(&[HOURLY, EFFECT]);
    home.plans("4 07:00").tells(&["sealed"], 0);
    home.shell("rm -r runs/digest/2027*");
    for time in ["4 05:00", "4 06:00", "4 07:00"] {
        home.plans(time).is_silent();
    }
    home.plans("4 08:00").tells(&["sealed"], 0);
}

#[test]
fn a_slot_that_was_sealed_by_hand_is_not_planned_again() {
    let home = home(&[HOURLY, MODEL, EFFECT]);
    home.plan().is("sealed");
    home.plans("4 07:00").is_silent();
    assert_eq!(home.lines_of("calls").len(), 1);
}

#[test]
fn attempts_bound_a_failing_slot_with_back_off() {
    let home = home(&["schedule = \"0 7 * * *\"", MODEL, EFFECT]);
    home.write("flaky", "");
    home.plans("4 07:00").tells(&["failed model_failed"], 1).says("tries again at 2027-01-04T07:05:00Z");
    let calls_after = |time| {
        home.plans(time).is_silent();
        home.lines_of("calls").len()
    };
    assert_eq!(["4 07:04", "4 07:05", "4 07:19"].map(calls_after), [1, 2, 2]);
    home.plans("4 07:20")
        .tells(&["failed model_failed"], 1)
        .says("planner plan digest --slot 2027-01-04T07:00:00Z");
    assert_eq!(calls_after("4 23:00"), 3);

    home.plans("5 07:00").tells(&["failed model_failed"], 1);
    home.remove("flaky");
    home.plans("5 07:05").tells(&["sealed"], 0);
}

#[test]
fn a_planner_that_is_killed_has_spent_an_attempt() {
    let home = home(&[HOURLY, MODEL, EFFECT, "attempts = 2"]);
    home.script("model", "echo >>calls; kill -9 $PPID");
    home.plans("4 07:00").tells(&["failed interrupted"], 1).says("ended from outside");
    home.plans("4 07:05").tells(&["failed interrupted"], 1).says("no tick will try this slot again");
    home.plans("4 07:50").is_silent();
    assert_eq!(home.lines_of("calls").len(), 2);
}

#[test]
fn overlapping_ticks_plan_and_act_once() {
    let home = home(&[HOURLY, MODEL, EFFECT]);
    let each = format!(
        "for i in 1 2 3 4 5 6; do (planner tick --now {0}; executor tick --now {0}) & done; wait",
        at("4 07:00")
    );
    let mut verdicts = home.shell(&each).verdicts();
    verdicts.sort();
    assert_eq!(verdicts, ["published", "sealed"]);
    assert_eq!((home.lines_of("calls").len(), home.lines_of("sent").len()), (1, 1));
}

#[test]
fn a_bad_job_is_told_once_and_stops_no_other() {
    let home = home(&[HOURLY, EFFECT]);
    home.write(
        "jobs/broken.toml",
        "schedule = \"61 * * * *\"\ndestinations.a = { kind = \"directory\", path = \"a\" }",
    );
    home.write("jobs/my job.toml", "");
    let ran = home
        .plans("4 07:00")
        .says("jobs/broken.toml:1: `schedule`: in the minute")
        .says("\"my job\" is not a name");
    assert_eq!((ran.verdicts().len(), ran.code, home.names("runs/digest").len()), (3, Some(1), 1));
    home.plans("4 07:01").is_silent();
}

#[test]
fn hung_jobs_hold_up_no_other_not_even_its_later_work() {
    let home = home(&[HOURLY, EFFECT]);
    home.script("hang", HANG);
    for number in 0..12 {
        home.write(
            &format!("jobs/a{number}.toml"),
            [HOURLY, EFFECT, "inputs.slow.command = [\"./hang\"]"].join("\n"),
        );
    }
    let mut tick = home.command("planner");
    let tick = tick.args(["tick", "--now", &at("4 07:00")]).stdout(Stdio::piped()).spawn().unwrap();
    wait_until("the last job is sealed", || home.names("runs/digest").len() == 1);
    // systemd starts no second tick while this one runs.
    home.shell("cp jobs/digest.toml new && mv new jobs/later.toml");
    wait_until("the same tick seals a job that came later", || home.names("runs/later").len() == 1);
    home.write("go", "");
    Ran::from(tick.wait_with_output().unwrap()).tells(&["sealed"; 14], 0);
}

#[test]
fn a_tick_in_the_wrong_folder_says_so() {
    let home = TestHome::empty();
    home.plans("4 07:00").is("error usage").says("check --home");
    home.acts("4 07:00").is("error usage");
}

#[test]
fn next_prints_one_utc_time_a_line() {
    let home = home(&["schedule = \"30 2 * * *\"\ntimezone = \"Europe/Madrid\"", EFFECT]);
    let next = |after| home.planner(&["next", "digest", "--after", after, "--count", "2"]).stdout;
    assert_eq!(next("2027-03-27T12:00:00Z"), "2027-03-28T01:00:00Z\n2027-03-29T00:30:00Z\n");
    assert_eq!(next("2027-10-30T12:00:00+02:00"), "2027-10-31T00:30:00Z\n2027-11-01T01:30:00Z\n");
}

#[test]
fn check_names_a_bad_schedule_zone_or_notice() {
    for (keys, words) in [
        ("schedule = \"0 0 31 2 *\"", "jobs/digest.toml:1: `schedule`: it can never fire"),
        ("timezone = \"Europe/Madird\"", "did you mean `Europe/Madrid`?"),
        ("timezone = \"new york\"", "did you mean `America/New_York`?"),
        ("timezone = \"../../etc/passwd\"", "is not a time zone"),
        ("notify = { to = \"ops\" }", "there is no destination `ops`"),
        ("notify = { to = \"out\", on = [\"faild\"] }", "did you mean `failed`?"),
        ("attempts = 0", "no slot would ever be planned"),
        ("heartbeat = \"hc-ping.com/1\"", "expected an http or https address"),
        ("inputs.a = { feed = \"a.xml\", pin = true }", "must be read whole"),
        ("inputs.a = { file = \"a\", unseen = true, id = \"number\" }", "JSON Pointer"),
    ] {
        assert_eq!(home(&[keys, EFFECT]).planner(&["check"]).says(words).code, Some(2));
    }
}
