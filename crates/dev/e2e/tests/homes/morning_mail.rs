//! `examples/morning-mail`, with a real mail server that is spoken to over STARTTLS.

use std::sync::{Arc, Mutex};

use handoff_e2e::{can_reply, model_calls, take_prompts, use_canned_model};
use handoff_test_support::standins::{
    ACCOUNT,
    real::{self, variable},
};
use handoff_test_support::{Reply, Server};
use serde_json::json;

use crate::example::Example;

fn feed(site: &str, items: &[&str]) -> Reply {
    let entry =
        |item: &&str| format!("<item><title>News of {item}</title><link>{site}/pages/{item}</link></item>");
    let entries: String = items.iter().map(entry).collect();
    Reply::text(200, format!("<rss version='2.0'><channel><title>News</title>{entries}</channel></rss>"))
}

#[test]
#[ignore = "needs Mailpit"]
fn each_item_is_mailed_once_and_a_quiet_day_calls_no_model() {
    let (inbox, items) = (real::email(), Arc::new(Mutex::new(vec!["monday"])));
    let served = items.clone();
    let feeds = Server::start(move |request| match request.path.as_str() {
        "/live" => feed(
            &format!("http://{}", request.header("host").expect("a host")),
            &served.lock().expect("no panic"),
        ),
        path if path.starts_with("/pages/") => {
            Reply::text(200, "<title>News</title><p>The library has 40 new books.</p>")
                .with_header("content-type", "text/html")
        }
        _ => Reply::text(404, ""),
    });
    let link = |item: &str| format!("{}/pages/{item}", feeds.url);
    let home = Example::init("morning-mail", &[("SSL_CERT_FILE", &variable("MAILPIT_CA"))]);
    home.edit("jobs/news.toml", "https://blog.rust-lang.org/feed.xml", &format!("{}/live", feeds.url));
    home.edit("jobs/news.toml", "https://www.postgresql.org/news.rss", &format!("{}/dead", feeds.url));
    home.edit("handoff.toml", "mail.example.org:587", &variable("MAILPIT_SMTP"));
    home.edit("handoff.toml", "your-name", ACCOUNT);
    home.write("secrets/smtp", &inbox.token);
    home.edit("jobs/news.toml", "max = 5", "max = 5, private_hosts = ['127.0.0.1']");
    use_canned_model(&home);
    home.edit("jobs/news.toml", "News for", &format!("{} for", inbox.mark));
    let block = json!({ "sources": ["articles#1"], "text": "There are 40 new books." });
    can_reply(&home, "digest", json!({ "section_1": [block] }));
    home.follow_to("Set up", &[]);
    assert_eq!(inbox.effects().len(), 0);

    home.follow_to("Send", &["published"]);
    let mails = inbox.effects();
    assert_eq!((mails.len(), &mails[0]["To"][0]["Address"]), (1, &json!("you@example.org")));
    assert!(mails[0]["HTML"].to_string().contains(&link("monday")), "{mails:?}");
    home.assert_whole_readme_was_followed();

    let (calls, _) = (model_calls(&home), take_prompts(&home));
    home.follow_to("Send", &["skipped"]);
    home.executor(&["run", &format!("news/{}", home.names("runs/news")[0])]).assert_status("published");
    assert_eq!((inbox.effects().len(), model_calls(&home)), (1, calls));

    items.lock().expect("no panic").push("wednesday");
    home.follow_to("Send", &["published"]);
    let shown = take_prompts(&home);
    assert!(shown.contains(&link("wednesday")) && !shown.contains(&link("monday")), "{shown}");
    assert_eq!(inbox.effects().len(), 2);
    home.assert_not_stored(&inbox.token);
}
