//! A rejection on one host, while another works from its own copy of the runs.

use handoff_test_support::{CommandOutput, Database, RUN, TestHome, assert_snapshot, closed_port_url};

use crate::{RunningExecutor, hook, host, receiver, second_host};

fn reject(home: &TestHome, run: &str) -> CommandOutput {
    home.executor(&["reject", run, "--by", "editor", "--reason", "The price is wrong."])
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_rejection_is_recorded_while_another_host_sends_another_run() {
    const NEXT: &str = "digest/2027-01-11T070000Z";
    let database = Database::create();
    let server = receiver();
    let first = host(&database, &hook(&server));
    first.seal_draft("2027-01-11T07:00:00Z").assert_status("sealed");
    let second = second_host(&database, &first);
    let sending = RunningExecutor::frozen_at(&second, "before send hook #1");

    reject(&first, NEXT).assert_status("finished");
    sending.wake().assert_status("published");
    let output = second.executor(&["run", NEXT]).assert_status("refused rejected");
    assert_snapshot!(output.stderr, @r#"
    error[rejected]: the run was rejected by editor ("The price is wrong.").
      Nothing has been sent.

    hint: a rejection lasts. To make a new run for review, run one of:
      planner repair digest/2027-01-11T070000Z    # seals a saved edit, or else gives the model the reason
      executor edit digest/2027-01-11T070000Z    # your own correction
    "#);
    assert_eq!(server.requests().len(), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_rejection_stops_a_host_that_has_already_admitted_the_run() {
    let database = Database::create();
    let server = receiver();
    let first = host(&database, &hook(&server));
    let second = second_host(&database, &first);
    let admitted = RunningExecutor::frozen_at(&second, "before commit 2027-01-04T070000Z #1");

    reject(&first, RUN).assert_status("finished");
    admitted.wake().assert_status("deferred locked");
    second.run().assert_status("refused rejected");
    assert!(server.requests().is_empty());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_rejection_during_a_send_promises_nothing_and_costs_the_sender_no_outcome() {
    let database = Database::create();
    let server = receiver();
    let first = host(&database, &hook(&server));
    let second = second_host(&database, &first);
    let sending = RunningExecutor::frozen_at(&second, "before send hook #1");

    let output = reject(&first, RUN).assert_status("deferred locked");
    assert_snapshot!(output.stderr, @"
    Rejected seal [SEAL]. A rejection cannot recall `hook`, which is being sent now. It stops nothing else.
    But the rejection is not in the ledger: another executor is working on `digest`; this one sent nothing.
    It stops only executors that read this folder, and a host with its own copy can still send the run. To stop every host, run `executor reject digest/2027-01-04T070000Z` where the database can be reached.
    ");
    sending.wake().assert_status("published");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_rejection_during_an_outage_is_deferred_and_can_be_given_again() {
    let database = Database::create();
    let (closed, _guard) = closed_port_url();
    let down = database.url().replace(&Database::address(), closed.trim_start_matches("http://"));
    let first = host(&database, &hook(&receiver())).with_variable("DATABASE_URL", &down);
    let second = second_host(&database, &first);

    let output = reject(&first, RUN).assert_status("deferred unavailable");
    assert_snapshot!(output.stderr, @"
    Rejected seal [SEAL]. But the rejection is not in the ledger: the ledger, in PostgreSQL at 127.0.0.1:[PORT]: error connecting to server: Connection refused (os error 111).
    It stops only executors that read this folder, and a host with its own copy can still send the run. To stop every host, run `executor reject digest/2027-01-04T070000Z` where the database can be reached.
    ");
    reject(&first.with_variable("DATABASE_URL", &database.url()), RUN).assert_status("finished");
    second.run().assert_status("refused rejected");
}
