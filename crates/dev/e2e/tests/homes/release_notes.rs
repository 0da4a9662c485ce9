//! `examples/release-notes`, with real git and the stand-ins for Forem and Mastodon.

use handoff_e2e::{can_reply, model_calls, take_prompts, use_canned_model};
use handoff_test_support::standins::{ACCOUNT, Fault, Receiver, written};
use serde_json::json;

use crate::example::Example;

struct ReleaseFixture {
    home: Example,
    blog: Receiver,
    social: Receiver,
}

impl ReleaseFixture {
    fn set_up() -> Self {
        let home = Example::init("release-notes", &[("REPOSITORY", "upstream")]);
        let (blog, social) = (written::forem(), written::mastodon());
        home.edit("handoff.toml", "https://dev.to", &blog.url);
        home.edit("handoff.toml", "https://mastodon.example.org", &social.url);
        home.edit("handoff.toml", "your-name", ACCOUNT);
        home.edit("jobs/release.toml", "dev.to", "dev.example.org");
        home.write("secrets/devto", format!("{}\n", blog.token));
        home.write("secrets/mastodon", format!("{}\n", social.token));
        use_canned_model(&home);
        let cited = |text: &str| json!([{ "sources": ["commits#1", "commits#2"], "text": text }]);
        can_reply(&home, "notes", json!({ "section_1": cited("A typo is fixed."), "section_2": [] }));
        can_reply(&home, "announcement", json!({ "text": cited("A new version is out: {steps.post.url}") }));

        home.shell_stdout("git init --quiet upstream");
        let fixture = Self { home, blog, social };
        fixture.release("v1.0.0", &["Write the first version"]);
        fixture.release("v1.1.0", &["Search attachments", "Fix a typo"]);
        fixture.commit("Start on the next version");
        fixture.home.follow_to("Set up", &[]);
        fixture
    }

    fn commit(&self, subject: &str) {
        self.home
            .shell_stdout(&format!("git -C upstream commit --quiet --allow-empty --message '{subject}'"));
    }

    fn release(&self, tag: &str, subjects: &[&str]) {
        subjects.iter().for_each(|subject| self.commit(subject));
        self.home.shell_stdout(&format!("git -C upstream tag {tag}"));
        let notes = json!({ "title": format!("What is new in {tag}"), "tags": ["release"] });
        can_reply(&self.home, "decision", json!({ "content": { "notes": notes } }));
    }

    fn counts(&self) -> (usize, usize) {
        (self.blog.effects().len(), self.social.effects().len())
    }

    #[track_caller]
    fn assert_last_status_links_to_last_post(&self) {
        let (post, status) = (self.blog.effects().pop(), self.social.effects().pop());
        let url = post.expect("a post")["url"].as_str().expect("an address").to_owned();
        assert_eq!(status.expect("a status")["status"], format!("A new version is out: {url}"));
    }
}

#[test]
fn each_release_is_posted_and_announced_once() {
    let fixture = ReleaseFixture::set_up();
    let home = &fixture.home;
    assert!(home.follow_to("Plan", &[]).stdout.contains("What is new in v1.1.0"));
    let shown = take_prompts(home);
    assert!(shown.contains("Search attachments") && !shown.contains("first version"), "{shown}");
    assert!(!shown.contains("next version"), "{shown}");
    home.executor(&["run", &home.run_folder()]).assert_status("waiting");
    assert_eq!(fixture.counts(), (0, 0));

    home.follow_to("Publish", &["sealed", "published"]);
    fixture.assert_last_status_links_to_last_post();
    let calls = model_calls(home);
    home.follow_to("Run it again", &["published", "skipped"]);
    assert_eq!((fixture.counts(), model_calls(home)), ((1, 1), calls));
    home.assert_whole_readme_was_followed();

    fixture.release("v1.2.0", &["Fix a typo"]);
    home.follow_to("Plan", &[]);
    let passages = "[commits#1] Fix a typo (v1.2.0)\n[commits#2] Start on the next version (v1.2.0)\n`";
    assert!(take_prompts(home).contains(passages));
    home.follow_to("Publish", &["sealed", "published"]);
    assert_eq!(fixture.counts(), (2, 2));
    fixture.assert_last_status_links_to_last_post();
    home.assert_not_stored(&fixture.blog.token);
}

#[test]
fn a_run_that_stops_halfway_resumes_with_the_address_of_a_post_whose_reply_was_lost() {
    let fixture = ReleaseFixture::set_up();
    let home = &fixture.home;
    home.follow_to("Plan", &[]);
    let run = home.run_folder();
    home.executor(&["approve", &run]).assert_status("sealed");
    fixture.blog.gate.arm(Fault::LostReply);
    home.write("secrets/mastodon", "a-revoked-token");
    home.executor(&["run", &run]).assert_status("deferred auth");
    assert_eq!(fixture.counts(), (1, 0));

    home.write("secrets/mastodon", &fixture.social.token);
    home.executor(&["run", &run]).assert_status("published");
    assert_eq!(fixture.counts(), (1, 1));
    fixture.assert_last_status_links_to_last_post();
}

#[test]
fn a_post_that_lands_on_another_host_is_not_announced() {
    let fixture = ReleaseFixture::set_up();
    fixture.home.edit("jobs/release.toml", "dev.example.org", "dev.to");
    fixture.home.follow_to("Plan", &[]);
    assert_eq!(fixture.home.follow("Publish").statuses(), ["sealed", "failed unexpected_result"]);
    fixture.home.executor(&["run", &fixture.home.run_folder()]).assert_status("failed unexpected_result");
    assert_eq!(fixture.counts(), (1, 0));
}
