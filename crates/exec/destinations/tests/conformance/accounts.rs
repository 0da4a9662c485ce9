//! A token acts only as the account that the job names, and only where the plan says.

use handoff_test_support::standins::{Receiver, RepositoryStep, real, written};
use handoff_test_support::{Reply, Server, assert_snapshot, closed_port_url};

use crate::fixture::DestinationFixture;

fn sends_nothing_as_another(mut receiver: Receiver, words: &str) {
    receiver.settings = receiver.settings.replace("bot'", "other'").replace("bot.test'", "other.test'");
    let fixture = DestinationFixture::sealed(receiver, "");
    fixture.run().assert_status("deferred auth").assert_stderr_contains(words);
    assert_eq!(fixture.home.executor(&["check"]).assert_stderr_contains(words).code, Some(1));
    fixture.assert_effects(0);
}

const NOT_OURS: &str = "the token belongs to \"bot\", and the job's account is `other`";

#[test]
fn a_token_for_the_wrong_account_sends_nothing() {
    for receiver in [written::forem(), written::mastodon(), written::github(RepositoryStep::Issue)] {
        sends_nothing_as_another(receiver, NOT_OURS);
    }
}

#[test]
#[ignore = "needs Gitea, WordPress and Bluesky's PDS"]
fn a_real_token_for_the_wrong_account_sends_nothing() {
    sends_nothing_as_another(real::gitea(RepositoryStep::Issue), NOT_OURS);
    sends_nothing_as_another(real::wordpress(), "401");
    sends_nothing_as_another(real::bluesky(), "401");
}

#[test]
fn a_run_is_refused_once_its_account_recipients_or_audience_change() {
    for (receiver, from, to) in [
        (written::mastodon(), "'bot'", "'other'"),
        (written::mastodon(), "kind = 'mastodon'", "kind = 'mastodon'\nvisibility = 'private'"),
        (written::forem(), "kind = 'forem'", "kind = 'forem'\ndraft = true"),
        (written::github(RepositoryStep::Issue), "bot/project", "bot/other"),
        (written::email(), "two@", "three@"),
        (written::telegram(), "-1001", "-1002"),
        (written::git(), "kind = 'git'", "kind = 'git'\nbranch = 'live'"),
    ] {
        let fixture = DestinationFixture::sealed(receiver, "");
        fixture.home.edit("jobs/digest.toml", from, to);
        fixture.run().assert_status("refused job_changed");
        fixture.assert_effects(0);
    }
}

#[test]
fn a_secret_inside_an_address_appears_in_no_error() {
    let (closed, _guard) = closed_port_url();
    for mut receiver in [written::slack(), written::discord(), written::telegram()] {
        let secret = receiver.token.rsplit('/').next().unwrap().to_owned();
        receiver.settings = receiver.settings.replace(&receiver.url, &closed);
        receiver.token = receiver.token.replace(&receiver.url, &closed);
        let fixture = DestinationFixture::sealed(receiver, "");
        let said = [fixture.run().assert_status("deferred unavailable"), fixture.home.executor(&["check"])];
        assert!(!format!("{said:?}").contains(&secret), "{said:#?}");
        fixture.home.assert_not_stored(&secret);
    }
}

#[test]
fn a_login_that_a_server_echoes_is_hidden() {
    let echo = Server::start(|request| Reply::text(502, request.header("authorization").unwrap_or_default()));
    let mut receiver = written::forem();
    receiver.settings = receiver.settings.replace("forem", "wordpress").replace(&receiver.url, &echo.url);
    let output = DestinationFixture::sealed(receiver, "").run().assert_status("deferred unavailable");
    assert_snapshot!(output.stderr, @"
    error[unavailable]: step `[MARK]` was not sent to `there`: it answered 502 Bad Gateway: [secret].
      Nothing has been sent.

    hint: check that the receiver is up
      to resume: executor run digest/2027-01-04T070000Z
    ");
}
