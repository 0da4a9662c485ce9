//! Whatever comes before the request that has the effect also comes before the intent.

use std::net::TcpListener;

use handoff_test_support::standins::{Receiver, RepositoryStep, written};
use handoff_test_support::{RUN, Reply, Server, assert_snapshot};
use serde_json::json;

use crate::fixture::DestinationFixture;

/// Forem's settings, for another kind with an account at another address.
fn account_at(kind: &str, url: &str) -> Receiver {
    let mut receiver = written::forem();
    receiver.settings = receiver.settings.replace("forem", kind).replace(&receiver.url, url);
    receiver
}

#[test]
fn no_intent_is_open_while_a_destination_signs_in() {
    let accounts = ["forem", "mastodon", "wordpress", "bluesky"].map(|kind| account_at(kind, "http://HOST"));
    let others = [written::github(RepositoryStep::Issue), written::git(), written::email()];
    for mut receiver in accounts.into_iter().chain(others) {
        let silent = TcpListener::bind("127.0.0.1:0").unwrap();
        let host = silent.local_addr().unwrap().to_string();
        let own_host = receiver.url.rsplit('/').next().unwrap();
        receiver.settings = receiver.settings.replace(own_host, &host).replace("HOST", &host);
        let fixture = DestinationFixture::sealed(receiver, "");

        let mut executor = fixture.start();
        let connection = silent.accept().unwrap();
        executor.kill().and_then(|()| executor.wait()).unwrap();
        assert_eq!(fixture.home.ledger(RUN), "", "{}", fixture.receiver.settings);
        drop((connection, silent));
        fixture.run().assert_status("deferred unavailable").assert_stderr_contains("was not sent");
    }
}

#[test]
fn the_wait_that_a_sign_in_is_given_is_obeyed() {
    let busy = Server::replying([Reply::text(429, "").with_header("Retry-After", "3600")]);
    let fixture = DestinationFixture::sealed(account_at("forem", &busy.url), "");
    for _ in 0..2 {
        let output = fixture.run().assert_status("deferred rate_limited");
        assert_snapshot!(output.stderr, @"
        error[rate_limited]: step `[MARK]` was not sent to `there`: it answered 429 Too Many Requests. It asked for no retry before [TIME].
          Nothing has been sent.

        hint: wait, then try again
          to resume: executor run digest/2027-01-04T070000Z
        ");
    }
    assert_eq!(busy.requests().len(), 1);
}

#[test]
fn a_failed_sign_in_hides_no_earlier_doubt() {
    let session = Reply::json(200, &json!({ "handle": "bot", "did": "did:plc:bot", "accessJwt": "session" }));
    let server = Server::replying([session, Reply::Drop, Reply::text(401, "")]);
    let fixture = DestinationFixture::sealed(account_at("bluesky", &server.url), "lands_within = '1ms'");
    let output = fixture.run().assert_status("deferred unavailable");
    assert_snapshot!(output.stderr, @"
    error[unavailable]: step `[MARK]` may have reached `there`: connection closed before message completed.

    hint: check that the destination works. The next run settles it by itself, and cannot send it twice:
      executor run digest/2027-01-04T070000Z
    ");
    for _ in 0..2 {
        let output = fixture.run().assert_status("deferred auth");
        assert_snapshot!(output.stderr, @"
        [MARK]: waiting 1ms, in case an earlier request is still on its way to `there`
        error[auth]: step `[MARK]` may have reached `there`: it answered 401 Unauthorized.

        hint: check the destination's secrets. The next run settles it by itself, and cannot send it twice:
          executor run digest/2027-01-04T070000Z
        ");
    }
}
