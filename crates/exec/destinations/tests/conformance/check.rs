//! `executor check`.

use handoff_test_support::standins::written;
use handoff_test_support::{Reply, Server, TestHome, assert_snapshot};
use serde_json::{Value, json};

use crate::fixture::DestinationFixture;

#[test]
fn every_trouble_is_reported_and_nothing_is_written_or_sent() {
    let server = Server::replying([Reply::text(200, "")]);
    let home = TestHome::article_job(&format!(
        r#"heartbeat.env = "UNSET_PING"
        notify.to = "ops"
        destinations.site = {{ kind = "directory", path = "a-file/posts" }}
        destinations.ship = {{ kind = "command", argv = ["./absent.sh"] }}
        destinations.ops = {{ kind = "webhook", url = "{}" }}"#,
        server.url
    ));
    home.write("a-file", "");
    home.write("handoff.toml", "destinations.unused = { kind = 'slack', url.env = 'UNSET_HOOK' }");

    let output = home.executor(&["check", "--json"]);
    assert_snapshot!(output.stderr, @"
    error[unavailable]: digest: destination `site` (directory): a-file/posts cannot be written: not a directory

    hint: check the folder's permissions and the disk's free space
    error[unavailable]: digest: destination `ship` (command): `./absent.sh` cannot be run

    hint: check that the program exists and may be run; cron's PATH is short
    error[auth]: digest: secret: no secret in the variable UNSET_PING: it is not set

    hint: provide the secret and run this again; cron and systemd pass on none of your shell's variables
    ");
    let lines: Vec<Value> = output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let statuses: Vec<_> = lines.iter().map(|line| json!([line["subject"], line["ok"]])).collect();
    let expected = json!([
        ["runs", true],
        ["ledger", true],
        ["destination `site` (directory)", false],
        ["destination `ship` (command)", false],
        ["destination `ops` (webhook)", true],
        ["secret", false],
    ]);
    assert_eq!((json!(statuses), output.code), (expected, Some(1)));
    assert!(lines[4]["not_checked"][0].as_str().unwrap().contains("that the receiver is up"));
    assert_eq!(server.requests().len(), 0);
    assert_eq!(home.names("."), ["a-file", "handoff.toml", "jobs"]);
}

#[test]
fn a_bad_job_does_not_hide_the_others() {
    let fixture = DestinationFixture::sealed(written::forem(), "");
    fixture.home.write("jobs/broken.toml", "promt = 1");
    let output = fixture.home.executor(&["check"]);
    assert_snapshot!(output.stderr, @"
    error[bad_job]: broken: job file: jobs/broken.toml:1: `promt`: unknown key

    hint: did you mean `prompt`?
    ");
    assert_snapshot!(output.stdout, @"
    digest: runs: ok: runs/digest can be written
    digest: ledger: ok: ledger/digest can be written
    digest: destination `there` (forem): ok: the key is bot's, and can list its articles
        not checked: that the account may publish
    ");
    assert_eq!((output.code, fixture.home.executor(&["check", "digest"]).code), (Some(2), Some(0)));
}

#[test]
fn a_bad_list_of_approvers_is_found_before_a_run_waits_on_it() {
    let fixture = DestinationFixture::sealed(written::directory(), "");
    fixture.home.edit("jobs/digest.toml", "review = 'none'", "approvers = 'signers'");
    fixture.home.write("signers", "reviewer@example.org not-a-key");
    let output = fixture.home.executor(&["check"]).assert_exit_code(2);
    assert_snapshot!(output.stderr, @"
    error[bad_job]: digest: approvers: signers, line 1: expected a name, any options, and a public key as it stands in a .pub file

    hint: docs/review.md shows how to write the list
    ");
}

#[test]
fn a_limit_above_the_servers_own_is_found() {
    let fixture = DestinationFixture::sealed(written::mastodon(), "max_characters = 5000");
    let output = fixture.home.executor(&["check"]).assert_exit_code(2);
    assert_snapshot!(output.stderr, @"
    error[bad_job]: digest: destination `there` (mastodon): the server takes 500 characters, and the job allows 5000

    hint: set max_characters = 500
    ");
}

#[test]
fn a_heartbeat_that_is_no_address_fails_and_is_not_shown() {
    let home = TestHome::article_job(
        "heartbeat.env = 'PING'\ndestinations.site = { kind = 'directory', path = 'public' }",
    );
    let output = home.shell("PING=ping.example.org/sesame executor check").assert_exit_code(1);
    assert_snapshot!(output.stderr, @"
    error[auth]: digest: heartbeat: it is not an http or https address

    hint: give the whole address, starting with https://
    ");
}
