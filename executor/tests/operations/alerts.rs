//! Which conditions raise an alert, and when each one clears.

use handoff_test_support::{
    RUN, Reply, Server, assert_snapshot, closed_port_url,
    scheduled::{EFFECT, HOURLY, JOB, MANUAL, MODEL, scripted_home, timestamp, webhook_destination},
};

struct NotificationServer(Server);

impl NotificationServer {
    fn new() -> Self {
        Self(Server::replying([Reply::text(200, "")]))
    }

    fn keys(&self) -> String {
        format!("notify.to = \"ops\"\ndestinations.ops = {{ kind = \"webhook\", url = \"{}\" }}", self.0.url)
    }

    fn field(&self, name: &str) -> Vec<String> {
        self.0
            .requests()
            .iter()
            .map(|notice| notice.json()[name].as_str().unwrap_or_default().into())
            .collect()
    }

    fn headlines(&self) -> Vec<String> {
        self.field("title").iter().map(|title| title.replace("digest: ", "")).collect()
    }
}

#[test]
fn a_failure_before_any_run_has_one_notice_and_one_on_recovery() {
    let ops = NotificationServer::new();
    let home = scripted_home(&[HOURLY, MODEL, EFFECT, &ops.keys()]);
    home.both_ticks_at("4 06:00");
    home.write("flaky", "");
    for time in ["4 07:00", "4 07:05", "4 07:20", "4 08:00", "4 08:05"] {
        home.both_ticks_at(time).assert_silent();
    }
    assert_eq!(ops.headlines(), ["planning failed"]);
    assert_snapshot!(ops.field("body")[0], @"
    digest: failed (model_failed): `digest`, attempt 1 at 2027-01-04T07:00:00Z: model ./model (command): `./model` exited with code 1. Nothing was sealed

    Next: run the model's `argv` in the home, with a prompt on stdin, to see why it fails
      the attempt is kept in runs/digest/2027-01-04T070000Z.failed-1
      a tick tries again at 2027-01-04T07:05:00Z; to try now: planner --home [HOME] plan digest --slot 2027-01-04T07:00:00Z
    ");

    home.remove("flaky");
    home.both_ticks_at("4 08:20");
    home.both_ticks_at("4 09:00");
    assert_eq!(ops.headlines(), ["planning failed", "recovered"]);
    assert_eq!(home.lines_of("sent").len(), 3);
}

#[test]
fn a_slot_that_was_given_up_is_told_though_the_next_one_worked() {
    let ops = NotificationServer::new();
    let home = scripted_home(&[HOURLY, MODEL, EFFECT, &ops.keys(), "attempts = 1\ncatch_up = \"all\""]);
    home.both_ticks_at("4 06:30");
    home.script("model", "[ $HANDOFF_SLOT != 2027-01-04T07:00:00Z ] && cat reply");
    home.both_ticks_at("4 08:00").assert_statuses(&["published"], 0);
    assert_eq!(ops.headlines(), ["planning failed", "recovered"]);
}

#[test]
fn runs_that_fail_alike_are_one_cause() {
    let (ops, site) = (
        NotificationServer::new(),
        Server::replying([422, 422, 200].map(|status| Reply::text(status, "@everyone no"))),
    );
    let home = scripted_home(&[HOURLY, &webhook_destination(&site.url), &ops.keys()]);
    home.both_ticks_at("4 07:00").assert_statuses(&["failed send_failed"], 1);
    home.both_ticks_at("4 07:30").assert_silent();
    home.both_ticks_at("4 08:00").assert_statuses(&["failed send_failed"], 1);
    home.both_ticks_at("4 09:00").assert_statuses(&["published"], 0);
    assert_eq!(ops.headlines(), ["a run failed", "recovered"]);
    assert_snapshot!(ops.field("body")[0], @"
    digest/2027-01-04T070000Z: failed (send_failed): `out` refused step `out`: it answered 422 Unprocessable Entity: ＠everyone no.
      Nothing has been sent.

    Next: fix what the receiver refused, then run one of:
      planner --home [HOME] repair digest/2027-01-04T070000Z --note TEXT    # to have it written again
      planner --home [HOME] repair digest/2027-01-04T070000Z --keep    # to try the same content again
    ");
}

#[test]
fn a_failure_under_an_operators_own_command_is_told_too() {
    let (ops, site) = (NotificationServer::new(), Server::replying([Reply::text(422, "")]));
    let home = scripted_home(&[MANUAL, &webhook_destination(&site.url), &ops.keys()]);
    home.plan();
    home.run().assert_status("failed send_failed");
    home.executor_tick_at("4 07:00").assert_silent();
    assert_eq!(ops.headlines(), ["a run failed"]);
}

#[test]
fn a_doubt_recovers_when_a_person_settles_it() {
    let ops = NotificationServer::new();
    let home = scripted_home(&[HOURLY, EFFECT, &ops.keys()]);
    home.write("down", "");
    home.both_ticks_at("4 07:00");
    home.remove("down");
    home.both_ticks_at("4 08:00").assert_statuses(&["published"], 0);
    assert_eq!(ops.headlines(), ["a step is in doubt"]);
    assert_snapshot!(ops.field("body")[0], @"
    digest/2027-01-04T070000Z: in_doubt: step `out` may have reached `out` at [TIME]: `./effect` exited with code 1. It is not sent again, because its destination is not marked `idempotent`, and cannot be searched.

    Next: check whether `./effect` did its work (its HANDOFF_KEY was 3c1375bfe735676ecf2fd137f56d4c91bf02bfc452fe607be01eed8f0de01097), then run one of:
      executor --home [HOME] resolve digest/2027-01-04T070000Z --step out --done
      executor --home [HOME] resolve digest/2027-01-04T070000Z --step out --not-done
    ");
    home.executor(&["resolve", RUN, "--step", "out", "--done"]);
    home.executor_tick_at("4 08:01").assert_silent();
    assert_eq!(ops.headlines(), ["a step is in doubt", "recovered"]);
}

#[test]
fn a_waiting_run_is_told_with_its_page_and_again_before_it_expires() {
    let ops = NotificationServer::new();
    let home = scripted_home(&["schedule = \"0 7 4 1 *\"\nexpires_after = \"4d\"", EFFECT, &ops.keys()]);
    home.write("handoff.toml", "review_url = \"https://review.example.org/\"");
    home.both_ticks_at("4 07:00").assert_statuses(&["waiting"], 0);
    for time in ["4 07:01", "7 06:59", "7 07:00", "8 06:59"] {
        home.both_ticks_at(time).assert_silent();
    }
    home.both_ticks_at("8 07:00").assert_statuses(&["refused expired"], 1);
    home.both_ticks_at("9 07:00").assert_silent();
    assert_eq!(
        ops.headlines(),
        ["a run is waiting for review", "a run is still waiting, and expires soon", "a run was refused"]
    );
    assert_snapshot!(ops.field("body")[0], @"
    https://review.example.org/runs/digest/2027-01-04T070000Z

    It is for Mon 4 Jan 2027 07:00 UTC.

    digest/2027-01-04T070000Z: waiting: the job asks for review, and the run expires at Fri 8 Jan 2027 07:00 UTC.
      Nothing has been sent.

    Next: read it with `executor --home [HOME] show digest/2027-01-04T070000Z`, then run one of:
      executor --home [HOME] approve digest/2027-01-04T070000Z
      executor --home [HOME] reject digest/2027-01-04T070000Z
    ");
}

#[test]
fn a_destination_that_stays_down_is_told_after_a_quarter_of_an_hour() {
    let (ops, (url, _closed)) = (NotificationServer::new(), closed_port_url());
    let home = scripted_home(&[HOURLY, &webhook_destination(&url), &ops.keys()]);
    home.both_ticks_at("4 07:00");
    home.both_ticks_at("4 07:14").assert_silent();
    let output = home.both_ticks_at("4 07:15").assert_statuses(&[], 1);
    assert_snapshot!(output.stderr, @"
    digest: a run cannot be sent: step `out` was not sent to `out`: could not connect: Connection refused (os error 111).
      Nothing has been sent.

    hint: check that the receiver is up
      to resume: executor run digest/2027-01-04T070000Z
    ");
    home.both_ticks_at("4 07:45").assert_silent();
    assert_eq!(ops.headlines(), ["a run cannot be sent"]);
}

#[test]
fn a_planner_that_has_stopped_is_noticed() {
    let ops = NotificationServer::new();
    let home = scripted_home(&[HOURLY, EFFECT, &ops.keys()]);
    home.both_ticks_at("4 07:00");
    home.executor_tick_at("4 08:14").assert_silent();
    let output = home.executor_tick_at("4 08:15").assert_statuses(&[], 1);
    assert_snapshot!(output.stderr, @"
    digest: a slot is overdue: the planner was due at 2027-01-04T08:00:00Z, and has not been heard from

    hint: check the timer or the crontab line that runs `planner tick`, and that it can write `runs/`
    ");
    home.executor_tick_at("4 11:00").assert_silent();
    home.both_ticks_at("4 11:01").assert_statuses(&["published"], 0);
    assert_eq!(ops.headlines(), ["a slot is overdue", "slots were missed", "recovered"]);
}

#[test]
fn a_clock_that_was_once_far_ahead_does_not_silence_the_job_unseen() {
    let ops = NotificationServer::new();
    let home = scripted_home(&[HOURLY, EFFECT, &ops.keys()]);
    home.both_ticks_at("30 07:00");
    let output = home.both_ticks_at("4 07:00");
    assert_snapshot!(output.stderr, @"
    digest: the clock has gone back: nothing will be planned until after 2027-01-30T07:00:00Z, which a tick has seen

    hint: fix the clock. If it was wrong then, remove runs/digest/.agenda.json
    ");
    assert_eq!(ops.headlines(), ["the clock has gone back"]);
}

#[test]
fn a_broken_edit_is_told_to_whoever_the_job_last_named() {
    let ops = NotificationServer::new();
    let home = scripted_home(&[HOURLY, EFFECT, &ops.keys()]);
    home.both_ticks_at("4 06:30");
    home.edit(JOB, "schedule", "shedule");
    home.both_ticks_at("4 06:31").assert_statuses(&["error bad_job"], 1);
    home.both_ticks_at("4 07:30").assert_silent();
    home.edit(JOB, "shedule", "schedule");
    home.both_ticks_at("4 07:31").assert_statuses(&["published"], 0);
    assert_eq!(ops.headlines(), ["its file cannot be used", "recovered"]);
}

#[test]
fn a_job_that_never_could_be_read_is_told_to_the_homes_notify() {
    let home = scripted_home(&["not toml"]);
    home.write(
        "handoff.toml",
        "notify.to = \"ops\"\ndestinations.ops = { kind = \"command\", argv = [\"tee\", \"told\"] }",
    );
    home.executor_tick_at("4 07:00").assert_statuses(&["error bad_job"], 1);
    assert!(home.read("told").contains("jobs/digest.toml:1"));
}

#[test]
fn on_picks_the_topics() {
    let ops = NotificationServer::new();
    let home = scripted_home(&[HOURLY, EFFECT, &ops.keys(), "notify.on = [\"published\"]"]);
    home.both_ticks_at("4 07:00");
    home.write("down", "");
    home.both_ticks_at("4 08:00").assert_statuses(&["in_doubt"], 1);
    assert_eq!(ops.headlines(), ["published"]);
}

#[test]
fn a_notice_that_cannot_be_sent_is_told_once_shown_in_status_and_sent_later() {
    let ops = NotificationServer(Server::replying([429, 429, 200].map(|status| Reply::text(status, ""))));
    let home = scripted_home(&["schedule = \"@hourly\"", EFFECT, &ops.keys()]);
    let output = home.both_ticks_at("4 07:00").assert_statuses(&["waiting"], 1);
    assert_snapshot!(output.stderr, @"
    waiting: the job asks for review, and the run expires at [TIME].
      Nothing has been sent.

    hint: read it with `executor show digest/2027-01-04T070000Z`, then run one of:
      executor approve digest/2027-01-04T070000Z
      executor reject digest/2027-01-04T070000Z
    error[rate_limited]: an alert about `digest` did not reach `ops`: it answered 429 Too Many Requests

    hint: wait, then try again
    ");
    assert_snapshot!(home.executor(&["status", "--now", &timestamp("4 07:00")]).stdout, @"
    JOB     STATE    LAST RUN            RESULT   NEXT SLOT             TOKENS
    digest  failing  2027-01-04T070000Z  waiting  2027-01-04T08:00:00Z  0

    digest/2027-01-04T070000Z: a run is waiting for review
      the job asks for review, and the run expires at [TIME].
        Nothing has been sent.
      hint: read it with `executor show digest/2027-01-04T070000Z`, then run one of:
        executor approve digest/2027-01-04T070000Z
        executor reject digest/2027-01-04T070000Z

    digest: nobody is being told
      an alert about `digest` did not reach `ops`: it answered 429 Too Many Requests
      hint: wait, then try again
    ");
    for time in ["4 07:01", "4 07:02", "4 07:30"] {
        home.both_ticks_at(time).assert_silent();
    }
    assert_eq!(ops.0.requests().len(), 3);
    assert_eq!(home.executor(&["status", "--now", &timestamp("4 07:30")]).code, Some(0));
}

#[test]
fn a_notice_whose_replies_are_lost_is_sent_again_with_one_key() {
    let ops = NotificationServer(Server::replying([Reply::text(500, "")]));
    let home = scripted_home(&["schedule = \"@hourly\"", EFFECT, &ops.keys()]);
    for time in ["4 07:00", "4 07:10", "4 07:20", "4 07:40"] {
        home.both_ticks_at(time);
    }
    let keys = ops.field("key");
    assert_eq!(keys, [&*keys[0]; 4]);
}
