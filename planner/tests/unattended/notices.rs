use handoff_test_support::{RUN, Reply, Server, closed_port_url};

use crate::{executor_ticks::hook, *};

struct Ops(Server);

impl Ops {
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
    let ops = Ops::new();
    let home = home(&[HOURLY, MODEL, EFFECT, &ops.keys()]);
    home.ticks("4 06:00");
    home.write("flaky", "");
    for time in ["4 07:00", "4 07:05", "4 07:20", "4 08:00", "4 08:05"] {
        home.ticks(time).is_silent();
    }
    assert_eq!(ops.headlines(), ["planning failed"]);
    assert!(ops.field("body")[0].contains("model_failed"));

    home.remove("flaky");
    home.ticks("4 08:20");
    home.ticks("4 09:00");
    assert_eq!(ops.headlines(), ["planning failed", "recovered"]);
    assert_eq!(home.lines_of("sent").len(), 3);
}

#[test]
fn a_slot_that_was_given_up_is_told_though_the_next_one_worked() {
    let ops = Ops::new();
    let home = home(&[HOURLY, MODEL, EFFECT, &ops.keys(), "attempts = 1\ncatch_up = \"all\""]);
    home.ticks("4 06:30");
    home.script("model", "[ $HANDOFF_SLOT != 2027-01-04T07:00:00Z ] && cat reply");
    home.ticks("4 08:00").tells(&["published"], 0);
    assert_eq!(ops.headlines(), ["planning failed", "recovered"]);
}

#[test]
fn runs_that_fail_alike_are_one_cause() {
    let (ops, site) =
        (Ops::new(), Server::replying([422, 422, 200].map(|status| Reply::text(status, "@everyone no"))));
    let home = home(&[HOURLY, &hook(&site.url), &ops.keys()]);
    home.ticks("4 07:00").tells(&["failed send_failed"], 1);
    home.ticks("4 07:30").is_silent();
    home.ticks("4 08:00").tells(&["failed send_failed"], 1);
    home.ticks("4 09:00").tells(&["published"], 0);
    assert_eq!(ops.headlines(), ["a run failed", "recovered"]);
    assert!(ops.field("body")[0].contains("＠everyone no"));
}

#[test]
fn a_failure_under_an_operators_own_command_is_told_too() {
    let (ops, site) = (Ops::new(), Server::replying([Reply::text(422, "")]));
    let home = home(&[MANUAL, &hook(&site.url), &ops.keys()]);
    home.plan();
    home.run().is("failed send_failed");
    home.acts("4 07:00").is_silent();
    assert_eq!(ops.headlines(), ["a run failed"]);
}

#[test]
fn a_doubt_recovers_when_a_person_settles_it() {
    let ops = Ops::new();
    let home = home(&[HOURLY, EFFECT, &ops.keys()]);
    home.write("down", "");
    home.ticks("4 07:00");
    home.remove("down");
    home.ticks("4 08:00").tells(&["published"], 0);
    assert_eq!(ops.headlines(), ["a step is in doubt"]);
    assert!(ops.field("body")[0].contains("executor resolve digest/2027-01-04T070000Z --step out --done"));
    home.executor(&["resolve", RUN, "--step", "out", "--done"]);
    home.acts("4 08:01").is_silent();
    assert_eq!(ops.headlines(), ["a step is in doubt", "recovered"]);
}

#[test]
fn a_waiting_run_is_told_with_its_page_and_again_before_it_expires() {
    let ops = Ops::new();
    let home = home(&["schedule = \"0 7 4 1 *\"\nexpires_after = \"4d\"", EFFECT, &ops.keys()]);
    home.write("handoff.toml", "review_url = \"https://review.example.org/\"");
    home.ticks("4 07:00").tells(&["waiting"], 0);
    for time in ["4 07:01", "7 06:59", "7 07:00", "8 06:59"] {
        home.ticks(time).is_silent();
    }
    home.ticks("8 07:00").tells(&["refused expired"], 1);
    home.ticks("9 07:00").is_silent();
    assert_eq!(
        ops.headlines(),
        ["a run is waiting for review", "a run is still waiting, and expires soon", "a run was refused"]
    );
    assert!(ops.field("body")[0].ends_with("https://review.example.org/runs/digest/2027-01-04T070000Z"));
}

#[test]
fn a_destination_that_stays_down_is_told_after_a_quarter_of_an_hour() {
    let (ops, (url, _closed)) = (Ops::new(), closed_port_url());
    let home = home(&[HOURLY, &hook(&url), &ops.keys()]);
    home.ticks("4 07:00");
    home.ticks("4 07:14").is_silent();
    home.ticks("4 07:15").tells(&[], 1).says("a run cannot be sent");
    home.ticks("4 07:45").is_silent();
    assert_eq!(ops.headlines(), ["a run cannot be sent"]);
}

#[test]
fn a_planner_that_has_stopped_is_noticed() {
    let ops = Ops::new();
    let home = home(&[HOURLY, EFFECT, &ops.keys()]);
    home.ticks("4 07:00");
    home.acts("4 08:14").is_silent();
    home.acts("4 08:15").tells(&[], 1).says("the planner was due at 2027-01-04T08:00:00Z");
    home.acts("4 11:00").is_silent();
    home.ticks("4 11:01").tells(&["published"], 0);
    assert_eq!(ops.headlines(), ["a slot is overdue", "slots were missed", "recovered"]);
}

#[test]
fn a_clock_that_was_once_far_ahead_does_not_silence_the_job_unseen() {
    let ops = Ops::new();
    let home = home(&[HOURLY, EFFECT, &ops.keys()]);
    home.ticks("30 07:00");
    home.ticks("4 07:00").says("nothing will be planned until after 2027-01-30T07:00:00Z");
    assert_eq!(ops.headlines(), ["the clock has gone back"]);
}

#[test]
fn a_broken_edit_is_told_to_whoever_the_job_last_named() {
    let ops = Ops::new();
    let home = home(&[HOURLY, EFFECT, &ops.keys()]);
    home.ticks("4 06:30");
    home.edit(JOB, "schedule", "shedule");
    home.ticks("4 06:31").tells(&["error bad_job"], 1);
    home.ticks("4 07:30").is_silent();
    home.edit(JOB, "shedule", "schedule");
    home.ticks("4 07:31").tells(&["published"], 0);
    assert_eq!(ops.headlines(), ["its file cannot be used", "recovered"]);
}

#[test]
fn a_job_that_never_could_be_read_is_told_to_the_homes_notify() {
    let home = home(&["not toml"]);
    home.write(
        "handoff.toml",
        "notify.to = \"ops\"\ndestinations.ops = { kind = \"command\", argv = [\"tee\", \"told\"] }",
    );
    home.acts("4 07:00").tells(&["error bad_job"], 1);
    assert!(home.read("told").contains("jobs/digest.toml:1"));
}

#[test]
fn on_picks_the_topics() {
    let ops = Ops::new();
    let home = home(&[HOURLY, EFFECT, &ops.keys(), "notify.on = [\"published\"]"]);
    home.ticks("4 07:00");
    home.write("down", "");
    home.ticks("4 08:00").tells(&["in_doubt"], 1);
    assert_eq!(ops.headlines(), ["published"]);
}

#[test]
fn a_notice_that_cannot_be_sent_is_told_once_shown_in_status_and_sent_later() {
    let ops = Ops(Server::replying([429, 429, 200].map(|status| Reply::text(status, ""))));
    let home = home(&["schedule = \"@hourly\"", EFFECT, &ops.keys()]);
    home.ticks("4 07:00").tells(&["waiting"], 1).says("a notice about `digest` did not reach `ops`");
    assert!(home.executor(&["status", "--now", &at("4 07:00")]).stdout.contains("nobody is being told"));
    for time in ["4 07:01", "4 07:02", "4 07:30"] {
        home.ticks(time).is_silent();
    }
    assert_eq!(ops.0.requests().len(), 3);
    assert_eq!(home.executor(&["status", "--now", &at("4 07:30")]).code, Some(0));
}

#[test]
fn a_notice_whose_replies_are_lost_is_sent_again_with_one_key() {
    let ops = Ops(Server::replying([Reply::text(500, "")]));
    let home = home(&["schedule = \"@hourly\"", EFFECT, &ops.keys()]);
    for time in ["4 07:00", "4 07:10", "4 07:20", "4 07:40"] {
        home.ticks(time);
    }
    let keys = ops.field("key");
    assert_eq!(keys, [&*keys[0]; 4]);
}
