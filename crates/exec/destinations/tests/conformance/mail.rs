//! What only `email` has: several recipients, two forms of one text, and TLS.

use handoff_test_support::{
    assert_snapshot,
    standins::{real, written},
};
use serde_json::json;

use crate::fixture::DestinationFixture;

#[test]
fn one_refused_recipient_stops_the_mail_for_all() {
    let mut receiver = written::email();
    receiver.settings = receiver.settings.replace("two@example.org", "two@example.net");
    let fixture = DestinationFixture::sealed(receiver, "");
    let output = fixture.run().assert_status("failed send_failed");
    assert_snapshot!(output.stderr, @"
    error[send_failed]: `there` refused step `[MARK]`: two@example.net: it answered 550: 5.1.1 No such user.
      Nothing has been sent.

    hint: fix what the server refused, then run one of:
      planner repair digest/2027-01-04T070000Z --note TEXT    # to have it written again
      planner repair digest/2027-01-04T070000Z --keep    # to try the same content again
    ");
    fixture.assert_effects(0);
}

#[test]
fn a_server_without_starttls_is_not_told_the_password() {
    let mut receiver = written::email();
    receiver.settings = receiver.settings.replace("starttls = false", "");
    let fixture = DestinationFixture::sealed(receiver, "");
    let output = fixture.run().assert_status("deferred unavailable");
    assert_snapshot!(output.stderr, @"
    error[unavailable]: step `[MARK]` was not sent to `there`: smtp://127.0.0.1:[PORT]: STARTTLS is not supported on this server.
      Nothing has been sent.

    hint: check the destination's `url`. The server must offer TLS with a certificate that this host trusts, unless `starttls` is false. SSL_CERT_FILE can name a private authority
      to resume: executor run digest/2027-01-04T070000Z
    ");
    fixture.assert_effects(0);
}

#[test]
#[ignore = "needs Mailpit"]
fn mail_goes_over_tls_only_to_a_server_that_is_trusted() {
    for url in [
        format!("smtp://{}", real::variable("MAILPIT_SMTP")),
        format!("smtps://{}", real::variable("MAILPIT_SMTPS")),
    ] {
        let mut receiver = real::email();
        receiver.settings = receiver.settings.replace("starttls = false", "").replace(&receiver.url, &url);
        let fixture = DestinationFixture::new(receiver, "kind = 'article'", "");
        let (title, body) =
            ("Café ☕, Bcc: nobody", format!("{} is **new**\n.\nRSET\n", fixture.receiver.mark));
        fixture.seal(&json!({ "title": title }), &body).assert_status("sealed");

        fixture.run().assert_status("deferred unavailable").assert_stderr_contains("certificate");
        fixture.assert_effects(0);
        fixture.run_with("SSL_CERT_FILE", &real::variable("MAILPIT_CA")).assert_status("published");
        let mail = fixture.effect();
        assert_eq!(
            json!([mail["Subject"], mail["From"]["Name"], mail["To"][1]["Address"], mail["Bcc"]]),
            json!([title, "Our news", "two@example.org", []])
        );
        assert_eq!(mail["Text"].as_str().unwrap().replace("\r\n", "\n").trim_end(), body.trim_end());
        assert!(mail["HTML"].as_str().unwrap().contains("<strong>new</strong>"));
    }
}
