//! `executor tick`: which runs it sends, when it tries again, and what it prints.

use std::process::Stdio;

use handoff_test_support::{
    MessageTable, RUN, Reply, Server, assert_snapshot, closed_port_url,
    scheduled::{
        EFFECT, HANG, HOURLY, JOB, MANUAL, MODEL, run_id_at, scripted_home, timestamp, webhook_destination,
    },
    wait_until,
};

#[test]
fn a_tick_runs_what_is_ready_and_then_has_nothing_to_say() {
    let home = scripted_home(&[HOURLY, EFFECT]);
    assert_eq!(home.both_ticks_at("4 07:00").assert_statuses(&["published"], 0).stderr, "");
    home.both_ticks_at("4 07:01").assert_silent();
    home.shell("rm ledger/digest/.watch.json ledger/digest/.index.json runs/digest/.agenda.json");
    home.both_ticks_at("4 07:02").assert_silent();
    assert_eq!(home.lines_of("sent"), [timestamp("4 07:00")]);
}

#[test]
fn a_backlog_sends_only_its_newest_run_unless_all_are_wanted() {
    let sent_under = |policy: &str, statuses| {
        let home = scripted_home(&[HOURLY, EFFECT, &format!("catch_up = \"{policy}\"")]);
        home.planner_tick_at("4 07:00");
        home.planner_tick_at("4 08:00");
        home.executor_tick_at("4 08:01").assert_statuses(statuses, 0);
        home.lines_of("sent")
    };
    assert_eq!(sent_under("latest", &["published", "refused stale"]), [timestamp("4 08:00")]);
    assert_eq!(sent_under("all", &["published", "published"]), [timestamp("4 07:00"), timestamp("4 08:00")]);
}

#[test]
fn a_run_that_comes_in_among_many_older_ones_is_found() {
    let home = scripted_home(&[HOURLY, EFFECT, "catch_up = \"all\""]);
    home.both_ticks_at("4 07:00");
    assert_eq!(home.both_ticks_at("5 19:00").statuses().len(), 36);
    home.planner(&["plan", "digest", "--slot", &timestamp("4 07:30")]).assert_status("sealed");
    home.executor_tick_at("5 19:01").assert_statuses(&["published"], 0);
}

#[test]
fn a_deferred_run_is_tried_again_with_back_off_and_told_once() {
    let mut replies = vec![Reply::text(429, ""); 4];
    replies.push(Reply::text(200, ""));
    let server = Server::replying(replies);
    let home = scripted_home(&[HOURLY, &webhook_destination(&server.url)]);
    home.both_ticks_at("4 07:00").assert_statuses(&["deferred rate_limited"], 0);
    let requests_after = |minute: u32| {
        home.executor_tick_at(&format!("4 07:{minute:02}")).assert_silent();
        server.requests().len()
    };
    assert_eq!([1, 2, 3, 4, 7].map(requests_after), [2, 3, 3, 4, 4]);
    home.executor_tick_at("4 07:08").assert_statuses(&["published"], 0);
}

#[test]
fn with_catch_up_all_a_deferred_run_holds_back_later_ones() {
    let (url, _closed) = closed_port_url();
    let home = scripted_home(&[HOURLY, &webhook_destination(&url), "catch_up = \"all\""]);
    home.planner_tick_at("4 07:00");
    let output = home.both_ticks_at("4 08:00").assert_statuses(&["deferred unavailable"], 1);
    assert_snapshot!(output.stderr, @"
    error[unavailable]: step `out` was not sent to `out`: could not connect: Connection refused (os error 111).
      Nothing has been sent.

    hint: check that the receiver is up
      to resume: executor run digest/2027-01-04T070000Z
    digest: a run cannot be sent: step `out` was not sent to `out`: could not connect: Connection refused (os error 111).
      Nothing has been sent.

    hint: check that the receiver is up
      to resume: executor run digest/2027-01-04T070000Z
    ");
    assert_eq!(home.names("ledger/digest").len(), 1);
}

#[test]
fn a_doubt_is_told_once_and_goes_on_when_it_is_resolved() {
    let home = scripted_home(&[HOURLY, EFFECT]);
    home.write("down", "");
    home.both_ticks_at("4 07:00").assert_statuses(&["in_doubt"], 1);
    home.remove("down");
    home.executor_tick_at("4 07:01").assert_silent();
    home.executor(&["resolve", RUN, "--step", "out", "--not-done"]);
    home.executor_tick_at("4 07:02").assert_statuses(&["published"], 0);
}

#[test]
fn a_tampered_run_is_told_once_and_sent_when_it_is_restored() {
    let home = scripted_home(&["schedule = \"0 7 * * *\"\nreview = \"none\"", EFFECT]);
    home.planner_tick_at("4 07:00");
    home.write(&format!("{RUN}/extra"), "");
    home.executor_tick_at("4 07:00").assert_statuses(&["refused tampered"], 1);
    home.executor_tick_at("4 09:00").assert_silent();
    home.remove(&format!("{RUN}/extra"));
    home.executor_tick_at("4 10:00").assert_statuses(&["published"], 0);
}

#[test]
fn both_binaries_obey_a_pause() {
    let mut messages = MessageTable::default();
    for pause in [&["digest"][..], &[]] {
        let home = scripted_home(&[HOURLY, EFFECT, "catch_up = \"all\""]);
        home.planner_tick_at("4 07:00");
        home.executor(&[&["pause", "--reason", "A migration"], pause].concat()).assert_status("finished");
        home.planner_tick_at("4 08:00").assert_silent();
        home.executor_tick_at("4 08:30").assert_silent();
        let output = home.run().assert_status("deferred paused");
        messages.add(format!("executor, after pause {pause:?}"), &output);
        let output = home.planner(&["plan", "digest"]).assert_status("deferred paused");
        messages.add(format!("planner, after pause {pause:?}"), &output);
        assert_eq!(home.lines_of("sent").len(), 0);

        home.executor(&[&["unpause"], pause].concat()).assert_status("finished");
        home.executor_tick_at("4 08:31").assert_statuses(&["published"], 0);
        home.both_ticks_at("4 08:32").assert_statuses(&["published"], 0);
    }
    assert_snapshot!(messages);
}

#[test]
fn a_pause_stops_a_run_between_its_steps() {
    let first =
        r#"destinations.first = { kind = "command", argv = ["executor", "pause", "--reason", "Stop"] }"#;
    let home = scripted_home(&[HOURLY, first, EFFECT]);
    home.plan();
    let output = home.run().assert_status("deferred paused");
    assert_snapshot!(output.stderr, @r#"
    first: sent to `first`
    error[paused]: every job was paused by an operator at [TIME]: "Stop".
      Done: `first`. Not started: `out`.

    hint: to go on, run `executor unpause`
    "#);
    let output = home.executor(&["unpause", "digest"]);
    assert_snapshot!(output.stderr, @"
    there was no such pause
    still held by another pause: `digest`. End it with `executor unpause`
    ");
    let output = home.executor(&["pause", "digets", "--reason", "x"]).assert_status("error usage");
    assert_snapshot!(output.stderr, @"
    error[usage]: there is no job `digets`: jobs/digets.toml does not exist

    hint: did you mean `digest`?
    ");
}

#[test]
fn a_lingering_tick_starts_a_run_as_it_is_sealed_while_another_job_hangs() {
    let home = scripted_home(&[MANUAL, EFFECT]);
    home.script("hang", HANG);
    home.write(
        "jobs/slow.toml",
        "review = \"none\"\ndestinations.a = { kind = \"command\", argv = [\"./hang\"] }",
    );
    let mut tick =
        home.command("executor").args(["tick", "--linger", "2m"]).stdout(Stdio::null()).spawn().unwrap();
    home.planner(&["plan", "slow"]).assert_status("sealed");
    wait_until("the slow job starts", || home.path("hanging").exists());
    assert_eq!(home.executor(&["status"]).code, Some(0), "a step that is being sent is not in doubt");
    home.planner(&["plan", "digest"]).assert_status("sealed");
    wait_until("the other job is sent", || home.path("sent").exists());
    home.write("go", "");
    wait_until("the slow job ends", || home.executor(&["list", "--problems"]).stdout.is_empty());
    tick.kill().unwrap();
    tick.wait().unwrap();
}

#[test]
fn the_heartbeat_hears_each_ending_and_no_idle_tick() {
    let server = Server::replying([Reply::text(200, "OK")]);
    let home = scripted_home(&[HOURLY, MODEL, EFFECT, "attempts = 1\nheartbeat = { env = \"PING\" }"])
        .with_variable("PING", &format!("{}/0123456789abcdef", server.url));
    home.both_ticks_at("4 07:00");
    home.both_ticks_at("4 07:30");
    home.run().assert_status("published");
    home.write("flaky", "");
    home.both_ticks_at("4 08:00");
    home.remove("flaky");
    home.write("down", "");
    home.both_ticks_at("4 09:00");
    home.edit(JOB, "review = \"none\"", "");
    home.planner(&["plan", "digest", "--slot", &timestamp("4 09:30")]);
    home.executor(&["run", &format!("digest/{}", run_id_at("4 09:30"))]).assert_status("waiting");

    let paths: Vec<_> =
        server.requests().iter().map(|ping| ping.path.replace("/0123456789abcdef", "")).collect();
    assert_eq!(paths, ["", "/fail", "/fail", "/log"]);
    home.assert_not_stored("0123456789abcdef");
}

#[test]
fn a_ping_that_is_ignored_is_told_and_changes_no_status() {
    let server = Server::replying([Reply::text(200, "OK (not found)")]);
    let home = scripted_home(&[HOURLY, EFFECT, &format!("heartbeat = \"{}/a\"", server.url)]);
    let output = home.both_ticks_at("4 07:00").assert_statuses(&["published"], 0);
    assert_snapshot!(output.stderr, @"digest: its heartbeat ping failed: it answered 200 OK: OK (not found)");
}
