//! Hosts that plan the same slot, and a host that stands still while the others go on.

use std::{thread, time::Duration};

use handoff_test_support::{
    ARTICLE, Database, RUN, Reply, SLOT, Server, TestHome, assert_snapshot, wait_until,
};
use serde_json::json;

use crate::{RunningExecutor, cut_off_the_holder, hook, host, receiver, second_host};

const BEFORE_THE_INTENT: &str = "before commit 2027-01-04T070000Z #1";
const AFTER_THE_INTENT: &str = "after commit 2027-01-04T070000Z #1";

/// A searchable command with a lease of seven seconds, whose effects are the lines of `effects`.
fn probed_destination(place: &TestHome) -> String {
    let effects = place.path("effects").display().to_string();
    format!(
        "[destinations.load]\nkind = 'command'\nargv = ['sh', '-c', 'echo >>{effects}']\n\
         probe = ['test', '-s', '{effects}']\ntimeout = '1s'\nlands_within = '1ms'"
    )
}

#[test]
#[ignore = "needs PostgreSQL"]
fn hosts_that_each_plan_a_slot_and_race_on_a_new_database_cause_one_effect() {
    let (database, server) = (Database::create(), receiver());
    let plan = |number| {
        let home = TestHome::article_job(&hook(&server)).with_database(&database);
        home.draft_article(&format!("The week, as host {number} saw it"), ARTICLE);
        home.seal_draft(SLOT).assert_status("sealed");
        home
    };
    let homes: Vec<_> = (0..4).map(plan).collect();
    let racing: Vec<_> = homes.iter().map(|home| RunningExecutor::start(home, &[])).collect();
    for status in racing.into_iter().map(|running| running.finish().status()) {
        assert!(["published", "refused replaced", "deferred locked"].contains(&&*status), "{status}");
    }
    let mut statuses: Vec<_> = homes.iter().map(|home| home.run().status()).collect();
    statuses.sort();
    assert_eq!(statuses, ["published", "refused replaced", "refused replaced", "refused replaced"]);
    assert_eq!(server.requests().len(), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_host_that_wakes_before_its_intent_finds_that_the_slot_has_acted() {
    let (database, server) = (Database::create(), receiver());
    let first = host(&database, &hook(&server));
    let second = second_host(&database, &first);
    let frozen = RunningExecutor::frozen_at(&first, BEFORE_THE_INTENT);
    let output = second.run().assert_status("deferred locked");
    assert_snapshot!(output.stderr, @"
    error[locked]: another executor is working on `digest`; this one sent nothing

    hint: run this again when it has finished
    ");
    cut_off_the_holder(&database);
    second.run().assert_status("published");

    let output = frozen.wake().assert_status("deferred locked");
    assert_snapshot!(output.stderr, @"
    error[locked]: step `hook` was not sent to `hook`: this executor's claim on `digest` has lapsed, and another may have had it since.
      Nothing has been sent.

    hint: run this again to see where it stands
      to resume: executor run digest/2027-01-04T070000Z
    ");
    first.run().assert_status("published");
    assert_eq!(server.requests().len(), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_host_that_wakes_does_not_send_a_slot_that_went_stale_meanwhile() {
    let (database, server) = (Database::create(), receiver());
    let first = host(&database, &hook(&server));
    let second = host(&database, &hook(&server));
    // Both slots are due: one in the future would overtake nothing.
    let older = "digest/2026-01-04T070000Z";
    first.seal_draft("2026-01-04T07:00:00Z").assert_status("sealed");
    let frozen = RunningExecutor::run_frozen_at(&first, older, "before commit 2026-01-04T070000Z #1");
    cut_off_the_holder(&database);
    second.seal_draft("2026-01-11T07:00:00Z").assert_status("sealed");
    second.executor(&["run", "digest/2026-01-11T070000Z"]).assert_status("published");

    frozen.wake().assert_status("deferred locked");
    first.executor(&["run", older]).assert_status("refused stale");
    assert_eq!(server.requests().len(), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_host_that_wakes_does_not_settle_a_send_that_another_is_still_making() {
    let (database, place) = (Database::create(), TestHome::empty());
    let first = host(&database, &probed_destination(&place).replace("'1s'", "'1m'"));
    let second = second_host(&database, &first);
    let frozen = RunningExecutor::frozen_at(&first, "after claim digest #1");
    cut_off_the_holder(&database);
    let sending = RunningExecutor::frozen_at(&second, "before send load #1");

    let output = frozen.wake().assert_status("deferred locked");
    assert_snapshot!(output.stderr, @"
    error[locked]: this executor's claim on `digest` has lapsed, and another may have had it since

    hint: run this again to see where it stands
    ");
    sending.wake().assert_status("published");
    first.run().assert_status("published");
    assert_eq!(place.read("effects"), "\n");
}

/// The kernel would not kill a container's first process at the end of its lease.
#[test]
#[ignore = "needs root"]
fn an_executor_that_is_a_containers_first_process_works_in_a_child() {
    let home = TestHome::article_job(
        "destinations.ask = { kind = 'command', argv = ['sh', '-c', 'echo $PPID >parent'] }",
    );
    let home = home.sealed();
    home.shell(&format!("unshare --pid --fork --mount-proc executor run {RUN}")).assert_status("published");
    assert_ne!(home.read("parent"), "1\n");
    home.shell("unshare --pid --fork --mount-proc executor run digest/none").assert_status("error usage");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_host_that_wakes_late_after_its_intent_does_not_send() {
    let (database, server) = (Database::create(), receiver());
    let home = host(&database, &hook(&server));
    let frozen = RunningExecutor::frozen_at(&home, AFTER_THE_INTENT);
    thread::sleep(Duration::from_secs(5));
    let output = frozen.wake().assert_status("deferred unavailable");
    assert_snapshot!(output.stderr, @"
    error[unavailable]: step `hook` was not sent to `hook`: 5s passed after its intent was made, which is too long to send on.
      Nothing has been sent.

    hint: the database or this host was held up
      to resume: executor run digest/2027-01-04T070000Z
    ");
    assert!(server.requests().is_empty());
    home.run().assert_status("published");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_host_that_freezes_past_its_last_check_is_dead_before_another_may_send() {
    let (database, place) = (Database::create(), TestHome::empty());
    let first = host(&database, &probed_destination(&place));
    let second = second_host(&database, &first);
    let frozen = RunningExecutor::frozen_at(&first, "before send load #1");
    cut_off_the_holder(&database);
    wait_until("the lease has ended", || second.run().status() == "published");

    assert_eq!(frozen.wake().code, None, "the kernel has killed it");
    assert_eq!(place.read("effects"), "\n");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn only_the_same_home_or_a_persons_word_cuts_a_lease_short() {
    let (database, server) = (Database::create(), receiver());
    let first = host(&database, &(hook(&server) + "timeout = '1h'"));
    let second = second_host(&database, &first);
    assert_eq!(
        RunningExecutor::start(&first, &[("HANDOFF_CRASH_AT", "before send hook #1")]).finish().code,
        None
    );
    first.run().assert_status("in_doubt");

    let output = second.run().assert_status("deferred locked");
    assert_snapshot!(output.stderr, @"
    error[locked]: an executor on [HOST] began to send a step of digest/2027-01-04T070000Z, and has not recorded its outcome. It may still be sending for [SECONDS] s, so this one sent nothing

    hint: run this again after that. If that executor and its command have certainly stopped:
      executor resolve digest/2027-01-04T070000Z --step ID --sender-is-gone (--done | --not-done)
    ");
    let resolve = ["resolve", RUN, "--step", "hook", "--not-done", "--sender-is-gone"];
    second.executor(&resolve[..5]).assert_status("deferred locked");
    second.executor(&resolve).assert_status("sealed");
    second.run().assert_status("published");
    assert_eq!(server.requests().len(), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn rate_limits_before_the_send_do_not_spend_its_lease() {
    // Four waits of two seconds, against a lease of seven.
    let github = Server::start(|request| match request.number {
        0 | 1 | 3 | 4 => Reply::text(429, "").with_header("Retry-After", "2"),
        _ => Reply::json(200, &json!({ "login": "bot", "id": 1 })),
    });
    let tracker = format!(
        "[destinations.tracker]\nkind = 'github'\nurl = '{}'\nrepository = 'bot/project'\n\
         account = 'bot'\ntoken.file = 'token'\ntimeout = '1s'",
        github.url
    );
    let home = host(&Database::create(), &tracker);
    home.write("token", "a-token-for-this-test");
    home.run().assert_status("published");
    assert_eq!(github.requests().iter().filter(|request| request.method == "POST").count(), 1);
}
