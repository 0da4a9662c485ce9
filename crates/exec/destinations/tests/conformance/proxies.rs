//! A proxy that wants a password defers a run, as a token that has expired does.

use handoff_test_support::standins::{
    Receiver, RepositoryStep,
    written::{self, Repeats},
};
use handoff_test_support::{Reply, Server};

use crate::fixture::DestinationFixture;

/// The receiver's settings with an address that only the proxy is asked for.
fn behind_a_proxy(mut receiver: Receiver, scheme: &str) -> Receiver {
    let remote = format!("{scheme}://service.invalid");
    receiver.settings = receiver.settings.replace(&receiver.url, &remote);
    receiver.token = receiver.token.replace(&receiver.url, &remote);
    receiver
}

#[test]
fn a_407_defers_a_plain_request_and_a_tunnel() {
    let forem_as = |kind: &str| {
        let mut receiver = written::forem();
        receiver.settings = receiver.settings.replace("forem", kind);
        receiver
    };
    for (scheme, is_tunnel) in [("http", false), ("https", true)] {
        let with_accounts = ["forem", "mastodon", "wordpress", "bluesky"].map(forem_as);
        let others = [
            written::webhook(Repeats::Nothing),
            written::github(RepositoryStep::Issue),
            written::git(),
            written::slack(),
            written::discord(),
            written::telegram(),
        ];
        for receiver in with_accounts.into_iter().chain(others) {
            let proxy = Server::replying([Reply::text(407, "")]);
            let home =
                DestinationFixture::sealed(behind_a_proxy(receiver, scheme), "").home.with_proxy(&proxy.url);
            home.run()
                .assert_status("deferred auth")
                .assert_stderr_contains("was not sent")
                .assert_stderr_contains("the proxy's user and password");
            assert_eq!(proxy.requests()[0].method == "CONNECT", is_tunnel);
        }
    }
}

#[test]
fn the_run_goes_out_once_the_proxy_lets_it_through() {
    let proxy = Server::replying([Reply::text(407, ""), Reply::text(200, "")]);
    let receiver = behind_a_proxy(written::webhook(Repeats::Nothing), "http");
    let home = DestinationFixture::sealed(receiver, "").home.with_proxy(&proxy.url);
    home.run().assert_status("deferred auth");
    home.run().assert_status("published");
    assert_eq!(proxy.requests().len(), 2);
}
