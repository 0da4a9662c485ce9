//! The database goes away before an effect, after it, or in the middle of an append.

use handoff_test_support::{
    Database, MessageTable, RUN, Reply, Server, TestHome, assert_snapshot, closed_port_url, wait_until,
};

use crate::{
    RunningExecutor, URL, cut_off_the_holder, hook, host, receiver,
    relay::{Relay, RelayFault},
    second_host,
};

const INTENT: &str = r#""type":"intent""#;
const OUTCOME: &str = r#""type":"outcome""#;

fn run_by(home: &TestHome, url: &str) -> handoff_test_support::CommandOutput {
    RunningExecutor::start(home, &[("DATABASE_URL", url)]).finish()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_that_is_down_before_the_effect_defers_it() {
    let (database, server, (closed, _guard)) = (Database::create(), receiver(), closed_port_url());
    let home = host(&database, &hook(&server));
    let url = database.url().replace(&Database::address(), closed.trim_start_matches("http://"));
    let output = run_by(&home, &url).assert_status("deferred unavailable");
    assert_snapshot!(output.stderr, @"
    error[unavailable]: the ledger, in PostgreSQL at 127.0.0.1:[PORT]: error connecting to server: Connection refused (os error 111)

    hint: check that the database is up and can be reached, then run this again
    ");

    let relay = Relay::start(&database, INTENT, RelayFault::StayDown);
    let output = run_by(&home, &relay.url).assert_status("deferred unavailable");
    assert_snapshot!(output.stderr, @"
    error[unavailable]: step `hook` was not sent to `hook`: the ledger, in PostgreSQL at 127.0.0.1:[PORT]: [CUT]. The record may have been stored anyway.
      Nothing has been sent.

    hint: check that the database is up and can be reached, then run this again
      to resume: executor run digest/2027-01-04T070000Z
    ");
    assert!(relay.has_injected_fault() && server.requests().is_empty());
    home.run().assert_status("published");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_that_never_answers_defers_the_run() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (database, server) = (Database::create(), receiver());
    let url = database.url().replace(&Database::address(), &silent.local_addr().unwrap().to_string());
    let output = run_by(&host(&database, &hook(&server)), &format!("{url}&connect_timeout=1"))
        .assert_status("deferred unavailable");
    assert_snapshot!(output.stderr, @"
    error[unavailable]: the ledger, in PostgreSQL at 127.0.0.1:[PORT]: no answer in 1s

    hint: check that the database is up and can be reached, then run this again
    ");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_that_is_lost_after_the_effect_leaves_a_receipt_and_the_class_settles_it() {
    for (class, status, requests) in
        [("", "in_doubt", 1), ("idempotent = true\nlands_within = '1ms'", "published", 2)]
    {
        let (database, server) = (Database::create(), receiver());
        let home = host(&database, &(hook(&server) + class));
        let relay = Relay::start(&database, OUTCOME, RelayFault::StayDown);
        let output = run_by(&home, &relay.url).assert_status("in_doubt");
        assert_snapshot!(output.stderr, @"
        error[in_doubt]: step `hook` is done, at https://example.org/posts/1, but that could not be recorded: the ledger, in PostgreSQL at 127.0.0.1:[PORT]: [CUT]. The record may have been stored anyway.

        hint: check that the database is up and can be reached, then run this again: `executor run digest/2027-01-04T070000Z`. If it is still in doubt:
          executor resolve digest/2027-01-04T070000Z --step hook --done --url 'https://example.org/posts/1'
        ");
        assert_eq!(output.json_line()["url"], URL);

        home.run().assert_status(status);
        let sent = server.requests();
        assert_eq!(sent.len(), requests);
        assert!(
            sent.iter().all(|request| request.header("idempotency-key") == sent[0].header("idempotency-key"))
        );
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_append_with_no_reply_is_made_exactly_once_and_the_run_goes_on() {
    for (words, fault) in [INTENT, OUTCOME]
        .into_iter()
        .flat_map(|words| [(words, RelayFault::LoseReply), (words, RelayFault::StrandRequest)])
    {
        let (database, server) = (Database::create(), receiver());
        let home = host(&database, &(hook(&server) + &hook(&server).replace(".hook", ".second")));
        let relay = Relay::start(&database, words, fault);
        run_by(&home, &relay.url).assert_status("published");
        relay.deliver_late();
        assert!(relay.has_injected_fault());
        assert_eq!((server.requests().len(), home.ledger(RUN).lines().count()), (2, 4), "{words} {fault:?}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_append_whose_fate_stays_unknown_is_not_called_a_failure() {
    let mut messages = MessageTable::default();
    for (words, first, second, requests) in
        [(INTENT, "deferred unavailable", "in_doubt", 0), (OUTCOME, "in_doubt", "published", 1)]
    {
        let (database, server) = (Database::create(), receiver());
        let home = host(&database, &hook(&server));
        let relay = Relay::start(&database, words, RelayFault::LoseReplyAndStayDown);
        let output = run_by(&home, &relay.url).assert_status(first);
        messages.add(first, &output);
        home.run().assert_status(second);
        assert_eq!(server.requests().len(), requests);
    }
    assert_snapshot!(messages);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_long_send_keeps_its_job_when_its_connection_is_lost() {
    let (database, place) = (Database::create(), TestHome::empty());
    let [started, may_end] = ["started", "may-end"].map(|name| place.path(name).display().to_string());
    let script = format!("echo >>{started}; until test -e {may_end}; do sleep 0.01; done");
    let deploy = format!(
        "[destinations.deploy]\nkind = 'command'\nargv = ['sh', '-c', '{script}']\n\
         probe = ['false']\nlands_within = '1ms'\ntimeout = '2m'"
    );
    let first = host(&database, &deploy);
    let second = second_host(&database, &first);
    let deploying = RunningExecutor::start(&first, &[]);
    wait_until("the deploy has started", || place.path("started").exists());
    cut_off_the_holder(&database);

    let output = second.run().assert_status("deferred locked");
    assert_snapshot!(output.stderr, @"
    error[locked]: an executor on [HOST] began to send a step of digest/2027-01-04T070000Z, and has not recorded its outcome. It may still be sending for [SECONDS] s, so this one sent nothing

    hint: run this again after that. If that executor and its command have certainly stopped:
      executor resolve digest/2027-01-04T070000Z --step ID --sender-is-gone (--done | --not-done)
    ");
    assert!(second.executor(&["show", RUN]).stdout.contains("being sent now"));
    place.write("may-end", "");
    deploying.finish().assert_status("published");
    second.run().assert_status("published");
    assert_eq!(place.read("started"), "\n");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_outage_is_told_and_so_is_its_end() {
    let (database, server, ops) = (Database::create(), receiver(), Server::replying([Reply::text(200, "")]));
    let job = format!("notify.to = 'ops'\n{}{}", hook(&server), hook(&ops).replace(".hook", ".ops"));
    let (home, (closed, _guard)) = (host(&database, &job), closed_port_url());
    let down = database.url().replace(&Database::address(), closed.trim_start_matches("http://"));
    let minutes_on = |minutes: i64| (chrono::Utc::now() + chrono::TimeDelta::minutes(minutes)).to_rfc3339();
    for (minutes, url) in [(0, &down), (20, &down), (40, &down), (60, &database.url())] {
        home.shell(&format!("DATABASE_URL='{url}' executor tick --now {}", minutes_on(minutes)));
    }
    let titles: Vec<_> = ops.requests().iter().map(|notice| notice.json()["title"].clone()).collect();
    assert_eq!(titles, ["digest: its ledger cannot be read", "digest: recovered"]);
    assert_eq!(server.requests().len(), 1);
}
