//! A proxy's 407 is read as a 401 is, and the hint names the proxy.

use handoff_test_support::{MessageTable, Reply, Server, TestHome, assert_snapshot};

use crate::SITE;

#[test]
fn a_407_defers_a_model_and_is_not_tried_again() {
    let mut messages = MessageTable::default();
    for scheme in ["http", "https"] {
        for provider in ["openai", "anthropic", "ollama"] {
            let proxy = Server::replying([Reply::text(407, "")]);
            let model = format!(
                "model = {{ provider = '{provider}', name = 'm', base_url = '{scheme}://model.invalid' }}"
            );
            let home = TestHome::article_job(&format!("{SITE}\n{model}")).with_proxy(&proxy.url);
            let output = home.plan().assert_status("deferred auth");
            messages.add(format!("{provider}, {scheme}"), &output);
            assert!(!output.stderr.contains("trying again"), "{output:#?}");
        }
    }
    assert_snapshot!(messages);
}

#[test]
fn a_407_fails_an_input() {
    let mut messages = MessageTable::default();
    for scheme in ["http", "https"] {
        for kind in ["url", "feed"] {
            let proxy = Server::replying([Reply::text(407, "")]);
            let job = format!("{SITE}\ninputs.news.{kind} = '{scheme}://news.invalid/'");
            let output = TestHome::article_job(&job)
                .with_proxy(&proxy.url)
                .plan()
                .assert_status("failed input_failed");
            messages.add(format!("{kind}, {scheme}"), &output);
        }
    }
    assert_snapshot!(messages);
}
