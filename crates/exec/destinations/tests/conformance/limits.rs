//! What a service would refuse or run is caught before the seal, and what is just inside goes whole.

use handoff_test_support::TestHome;
use handoff_test_support::standins::{Receiver, RepositoryStep, written};
use serde_json::json;

use crate::fixture::DestinationFixture;

const MESSAGE: &str = "kind = 'message'\ncharacters.max = 9000";
const ARTICLE: &str = "kind = 'article'\ntags.max = 9";

/// A destination that is only ever sealed for, and has no gate.
fn unreached(kind: &str, keys: &str) -> Receiver {
    let mut receiver = written::directory();
    receiver.settings =
        format!("kind = '{kind}'\nurl = 'https://example.org'\ntoken.file = 'token'\n{keys}\n");
    receiver
}

#[test]
fn length_is_counted_as_each_service_counts() {
    let link = format!("https://example.org/{}", "a".repeat(100));
    let family = "👨‍👩‍👧‍👦";
    for (receiver, longest, limit) in [
        (written::mastodon(), format!("{link} {}", "é".repeat(476)), "at most 500 characters"),
        (written::discord(), "😀".repeat(1000), "at most 2000 characters"),
        (written::telegram(), "é".repeat(4096), "at most 4096 characters"),
        (written::slack(), "&".repeat(800), "at most 4000 characters"),
        (unreached("ntfy", "topic = 'news'"), "€".repeat(1365), "at most 4095 bytes"),
        (
            unreached("bluesky", "account = 'bot'"),
            format!("{link} {}", "é".repeat(179)),
            "at most 300 characters",
        ),
        (unreached("bluesky", "account = 'bot'"), family.repeat(120), "at most 3000 bytes"),
    ] {
        let fixture = DestinationFixture::new(receiver, MESSAGE, "");
        fixture
            .seal(&json!({}), &format!("{longest}a"))
            .assert_status("failed check_failed")
            .assert_stderr_contains(limit);
        fixture.seal(&json!({}), &format!("{longest}\n")).assert_status("sealed");
        if !fixture.receiver.url.is_empty() {
            fixture.run().assert_status("published");
            assert!(fixture.effect().to_string().replace("&amp;", "&").contains(&longest), "{limit}");
        }
    }
}

#[test]
fn a_title_counts_where_it_stands_above_the_text() {
    let fixture = DestinationFixture::new(written::discord(), ARTICLE, "");
    fixture
        .seal(&json!({ "title": "Title" }), &"a".repeat(1994))
        .assert_status("failed check_failed")
        .assert_stderr_contains("it has 2001");
}

#[test]
fn forem_is_sent_nothing_that_it_would_act_on() {
    let fixture =
        DestinationFixture::new(written::forem(), &format!("{ARTICLE}\nallow = ['front_matter']"), "");
    for (body, fault) in [
        ("\n ---\npublished: true\n\n---\nText", "would obey front matter"),
        ("See\n\n{% embed x %}", "line 3: Forem would run"),
        (r"See \{\% embed x %}", "Forem would run"),
        ("See &#123;% embed x %}", "Forem would run"),
    ] {
        fixture
            .seal(&json!({ "title": "News" }), body)
            .assert_status("failed check_failed")
            .assert_stderr_contains(fault);
    }
}

#[test]
fn titles_and_tags_that_a_service_refuses_are_faults_of_the_plan() {
    for (receiver, content, fault) in [
        (written::forem(), json!({ "title": "a".repeat(129) }), "at most 128 characters"),
        (written::forem(), json!({ "title": "News", "tags": ["open-source"] }), "\"open-source\" is refused"),
        (written::forem(), json!({ "title": "News", "tags": ["a", "b", "c", "d", "e"] }), "at most 4 tags"),
        (written::email(), json!({ "title": "=?utf-8?q?Pay=20me?=" }), "encoded text"),
    ] {
        let output = DestinationFixture::new(receiver, ARTICLE, "")
            .seal(&content, "Text.")
            .assert_stderr_contains("`content.text`")
            .assert_stderr_contains(fault);
        assert_eq!(output.code, Some(1));
    }
}

#[test]
fn markdown_hides_no_mention_or_link_from_a_service_that_does_not_read_it() {
    let fixture =
        DestinationFixture::new(written::mastodon(), "kind = 'message'\nlinks.hosts = ['example.org']", "");
    for (body, fault) in [
        ("[a](https://example.org \"@everyone\")", "\"@everyone\" would notify someone"),
        ("[a](https://example.org \"https://example.net/\")", "is not on `example.org`"),
    ] {
        fixture.seal(&json!({}), body).assert_status("failed check_failed").assert_stderr_contains(fault);
    }
}

#[test]
fn a_bare_domain_is_held_to_the_hosts_where_it_would_become_a_link() {
    const ARTICLE: &str = "kind = 'article'\nlinks.hosts = ['example.org']";
    let titled = |title: &str| json!({ "title": title });
    for receiver in [written::slack, written::telegram] {
        let fixture = DestinationFixture::new(receiver(), ARTICLE, "");
        for (title, body) in
            [("News", "Sign in at `Example.NET/login`."), ("News from example.com", "Hello.")]
        {
            fixture
                .seal(&titled(title), body)
                .assert_status("failed check_failed")
                .assert_stderr_contains("would make a link of");
        }
        fixture.seal(&titled("News"), "See main.rs, README.md and example.org/news.").assert_status("sealed");
    }
    DestinationFixture::new(written::mastodon(), ARTICLE, "")
        .seal(&titled("News"), "It runs on ASP.NET.")
        .assert_status("sealed");
}

#[test]
fn nothing_is_joined_to_an_earlier_steps_address() {
    let fixture =
        DestinationFixture::new(written::mastodon(), &format!("{MESSAGE}\nlinks.from = 'inputs'"), "");
    let first = "[destinations.site]\nkind = 'command'\nargv = ['true']\n[[steps]]\nid = 'blog'\nto = 'site'\n[[steps]]";
    fixture.home.edit("jobs/digest.toml", "[[steps]]", first);
    for joined in ["/../other", ".example.net", "?next=x"] {
        fixture
            .seal(&json!({}), &format!("See {{steps.blog.url}}{joined}"))
            .assert_stderr_contains("must be followed by a space");
    }
    fixture.seal(&json!({}), "It is out (see {steps.blog.url}). Enjoy!").assert_status("sealed");
    let scope = fixture.home.executor(&["verify", handoff_test_support::RUN]).stdout;
    assert!(scope.contains("links (0)") && !scope.contains("makes a link"), "{scope}");
}

#[test]
fn a_parameter_reaches_no_other_path_and_mentions_nobody() {
    for (keys, params, fault) in [
        ("issue = {}, body = {}", json!({ "issue": "1/../../other", "body": "Hi" }), "not an issue's number"),
        ("issue = {}, body = {}", json!({ "issue": 1, "body": "Hi @everyone" }), "an @mention"),
        ("issue = {}, body = {}", json!({ "issue": 1, "body": "<!-- handoff 0 -->" }), "raw HTML"),
        ("issue = {}, label = {}", json!({ "issue": 1, "label": [7] }), "not a label's name"),
        ("issue = {}, body = {}", json!({ "issue": 1, "body": "Fixes #2" }), "another issue"),
        ("issue = {}, body = {}", json!({ "issue": 1, "body": "Good.\n/approve" }), "for a command"),
        ("tag = {}", json!({ "tag": "--force" }), "not a name in git"),
        ("title = {}", json!({ "title": "One\nTwo" }), "one line"),
    ] {
        let mut receiver = written::github(RepositoryStep::Issue);
        receiver.step = format!("params = {{ {keys} }}");
        let fixture = DestinationFixture::new(receiver, "", "");
        let output = fixture
            .seal_steps(&json!([{ "id": fixture.receiver.mark, "params": params }]))
            .assert_stderr_contains(fault);
        assert_eq!(output.code, Some(1));
    }
}

#[test]
fn a_destination_that_could_never_work_is_refused_with_its_key() {
    const SIGNED_IN: &str = "url = 'https://example.org', token.env = 'T', account = 'bot'";
    const MAIL: &str = "kind = 'email', from = 'a@example.org', to = 'b@example.org'";
    let (article, message) = ("artifacts.text.kind = 'article'", "artifacts.text.kind = 'message'");
    let github = format!("kind = 'github', {SIGNED_IN}, repository = 'a/b'");
    let step = |params: &str| format!("steps = [{{ id = 's', to = 'there', params = {{ {params} }} }}]");
    for (keys, rest, fault) in [
        (&*format!("kind = 'forem', {SIGNED_IN}"), message, "sends no article"),
        (
            &format!("kind = 'forem', {SIGNED_IN}"),
            "artifacts.text = { kind = 'article', tags.allowed = ['a-b'] }",
            "tags.allowed`",
        ),
        (
            &format!("kind = 'mastodon', {SIGNED_IN}"),
            "artifacts.text = { kind = 'message', characters.min = 600 }",
            "at most 500",
        ),
        (&format!("kind = 'mastodon', {SIGNED_IN}").replace("'bot'", "''"), message, "there.account`"),
        (&github.replace("a/b", "a/../b"), article, "there.repository`"),
        (&github, message, "needs a title"),
        (&github, &step("isue = {}, body = {}"), "did you mean `issue`?"),
        (&github, &step("issue = {}"), "needs a text"),
        ("kind = 'slack', url = 'https://example.org/hook'", message, "never a literal"),
        ("kind = 'ntfy', topic = 'open'", message, "is its password"),
        ("kind = 'git', remote = 'https://a:b@example.org/r'", article, "looks like a secret"),
        ("kind = 'git', remote = '--upload-pack=x'", article, "there.remote`"),
        ("kind = 'git', remote = 'r', path = '../up'", article, "there.path`"),
        (&format!("{MAIL}, url = 'smtp://a:b@example.org'"), message, "only a host and a port"),
        (
            &format!("{MAIL}, url = 'smtp://example.org', starttls = false, password.env = 'P'"),
            message,
            "in the clear",
        ),
        (
            &format!("{MAIL}, url = 'smtp://example.org'").replace("b@", "b@example.org, c@"),
            message,
            "one address",
        ),
    ] {
        let home = TestHome::new(&format!("prompt = 'Write.'\n{rest}\ndestinations.there = {{ {keys} }}"));
        assert_eq!(
            home.planner(&["check"])
                .assert_stderr_contains("jobs/digest.toml:")
                .assert_stderr_contains(fault)
                .code,
            Some(2)
        );
    }
}
