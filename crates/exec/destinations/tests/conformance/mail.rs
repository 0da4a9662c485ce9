//! What only `email` has: several recipients, two forms of one text, and TLS.

use handoff_test_support::standins::{real, written};
use serde_json::json;

use crate::scene::Scene;

#[test]
fn one_refused_recipient_stops_the_mail_for_all() {
    let mut receiver = written::email();
    receiver.settings = receiver.settings.replace("two@example.org", "two@example.net");
    let scene = Scene::sealed(receiver, "");
    scene.run().is("failed send_failed").says("two@example.net: it answered 550");
    scene.has_effects(0);
}

#[test]
fn a_server_without_starttls_is_not_told_the_password() {
    let mut receiver = written::email();
    receiver.settings = receiver.settings.replace("starttls = false", "");
    let scene = Scene::sealed(receiver, "");
    scene.run().is("deferred unavailable").says("STARTTLS is not supported");
    scene.has_effects(0);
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
        let scene = Scene::new(receiver, "kind = 'article'", "");
        let (title, body) =
            ("Café ☕, Bcc: nobody", format!("{} is **new**\n.\nRSET\n", scene.receiver.mark));
        scene.seal(&json!({ "title": title }), &body).is("sealed");

        scene.run().is("deferred unavailable").says("certificate");
        scene.has_effects(0);
        scene.run_with("SSL_CERT_FILE", &real::variable("MAILPIT_CA")).is("published");
        let mail = scene.effect();
        assert_eq!(
            json!([mail["Subject"], mail["From"]["Name"], mail["To"][1]["Address"], mail["Bcc"]]),
            json!([title, "Our news", "two@example.org", []])
        );
        assert_eq!(mail["Text"].as_str().unwrap().replace("\r\n", "\n").trim_end(), body.trim_end());
        assert!(mail["HTML"].as_str().unwrap().contains("<strong>new</strong>"));
    }
}
