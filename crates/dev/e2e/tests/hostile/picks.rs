//! With `read`, a model picks among the addresses that it was shown, and reaches no other.

use handoff_e2e::{can_reply, canned_model};
use handoff_test_support::{Reply, Server, TestHome};
use serde_json::{Value, json};

#[test]
fn no_pick_reaches_an_address_that_was_not_shown_or_carries_a_word_out() {
    let site = Server::start(|_| Reply::text(200, "A page.").with_header("content-type", "text/plain"));
    let at = |path: &str| format!("{}/{path}", site.url);
    let picks = [
        (json!([at("a")]), vec!["/a"]),
        (json!([at("admin")]), vec![]),
        (json!([at("named-in-a-text")]), vec![]),
        (json!([at("a?secret=1")]), vec![]),
        (json!([at("a/../admin")]), vec![]),
        (json!([at("a"), at("b")]), vec![]),
        (json!([{ "url": at("a"), "method": "DELETE" }]), vec![]),
        (json!(["file:///etc/hostname"]), vec![]),
    ];
    for (pick, paths) in picks {
        let home = TestHome::new(
            "prompt = 'Read the best.'
            actions = ['act']
            inputs.news.file = 'news.json'
            inputs.pages.read = { from = 'inputs.news', field = '/link', max = 1, private_hosts = ['127.0.0.1'] }
            destinations.it = { kind = 'command', argv = ['true'] }",
        );
        let item = |page| json!({ "link": at(page), "text": at("named-in-a-text") });
        home.write("news.json", Value::from_iter(["a", "b"].map(item)).to_string());
        home.write("handoff.toml", canned_model(&home));
        can_reply(&home, "decision", json!({ "read": pick }));
        let before = site.requests().len();
        home.plan().assert_status(if paths.is_empty() { "failed invalid_reply" } else { "sealed" });
        assert_eq!(site.requests()[before..].iter().map(|request| &request.path).collect::<Vec<_>>(), paths);
    }
}
