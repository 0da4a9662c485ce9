//! What people add to a post: its place in a thread, and on Forem a canonical address, a description and a cover.

use handoff_test_support::{
    MessageTable, SLOT, TestHome, assert_snapshot,
    standins::{Receiver, real, written},
};
use serde_json::{Value, json};

/// Three posts, each in reply to the one before.
fn thread(receiver: &Receiver) -> TestHome {
    let Receiver { settings, token, mark, .. } = receiver;
    let step = |number: usize| {
        let parent = if number > 1 { format!("reply_to = '{mark}{}'\n", number - 1) } else { String::new() };
        format!(
            "[artifacts.text{number}]\nkind = 'message'\n[[steps]]\nid = '{mark}{number}'\nto = 'there'\nsend = 'text{number}'\n{parent}"
        )
    };
    let home = TestHome::new(&format!(
        "review = 'none'\n[destinations.there]\n{settings}{}",
        [1, 2, 3].map(step).concat()
    ));
    home.write("token", token);
    home.draft(&json!({ "action": "act" }), &[]);
    (1..=3).for_each(|number| {
        home.write(&format!("draft/text{number}.raw.md"), format!("Part {number} of {mark}\n"))
    });
    home.seal_draft(SLOT).assert_status("sealed");
    home
}

#[test]
fn a_thread_on_mastodon_answers_each_status_by_its_id() {
    let receiver = written::mastodon();
    thread(&receiver).run().assert_status("published");
    let parents: Value = receiver.effects().iter().map(|status| status["in_reply_to_id"].clone()).collect();
    assert_eq!(parents, json!([null, "0", "1"]));
}

#[test]
#[ignore = "needs Bluesky's PDS"]
fn a_thread_on_bluesky_names_its_root_and_each_parent() {
    let receiver = real::bluesky();
    thread(&receiver).run().assert_status("published");
    let mut posts = receiver.effects();
    posts.sort_by_key(|post| post["value"]["text"].to_string());
    let reference = |place: usize| json!({ "uri": posts[place]["uri"], "cid": posts[place]["cid"] });
    assert_eq!(posts[1]["value"]["reply"], json!({ "root": reference(0), "parent": reference(0) }));
    assert_eq!(posts[2]["value"]["reply"], json!({ "root": reference(0), "parent": reference(1) }));
}

#[test]
fn a_reply_is_not_posted_on_its_own_when_its_parent_was_refused() {
    let receiver = written::mastodon();
    let home = thread(&receiver);
    home.edit("jobs/digest.toml", "send = 'text1'", "send = 'text1'\non_failure = 'continue'");
    receiver.gate.arm(handoff_test_support::standins::Fault::Refusal);
    home.run().assert_status("failed send_failed");
    assert_eq!(receiver.effects().len(), 0);
}

fn cross_post(blog: &Receiver, summary: &str, cover: &str) -> TestHome {
    let home = TestHome::article_job(&format!(
        "destinations.site = {{ kind = 'directory', path = 'public', url = 'https://example.org/{{slug}}/' }}
        [destinations.blog]
        {}canonical_url = '{{steps.own.url}}'
        description = '{{summary}}'
        cover_url = 'https://example.org/covers/{{cover}}.png'
        [[steps]]
        id = 'own'
        to = 'site'
        send = 'article'
        [[steps]]
        id = 'copy'
        to = 'blog'
        send = 'article'
        params = {{ summary.type = 'string', cover.type = 'string' }}",
        blog.settings
    ));
    home.write("token", &blog.token);
    let steps = json!([{ "id": "copy", "params": { "summary": summary, "cover": cover } }]);
    let decision =
        json!({ "action": "act", "content": { "article": { "title": "This week" } }, "steps": steps });
    home.draft(&decision, &[("article", handoff_test_support::ARTICLE)]);
    home
}

#[test]
fn an_article_on_forem_points_to_its_first_home_and_has_a_description_and_a_cover() {
    let blog = written::forem();
    let home = cross_post(&blog, "Search, and \"reminders\".", "a/b?c");
    home.seal_draft(SLOT).assert_status("sealed");
    let own = home.run().assert_status("published").json_line()["url"].take();
    let article = blog.effects().remove(0);
    assert_eq!(
        json!([article["canonical_url"], article["description"], article["main_image"]]),
        json!([own, "Search, and \"reminders\".", "https://example.org/covers/a%2Fb%3Fc.png"])
    );
}

#[test]
fn a_description_is_one_plain_line_and_a_cover_stays_in_its_folder() {
    let mut messages = MessageTable::default();
    for (summary, cover) in
        [("See https://evil.example", "a"), ("<script>", "a"), ("One\nTwo", "a"), ("Fine.", "../a")]
    {
        let output = cross_post(&written::forem(), summary, cover)
            .seal_draft(SLOT)
            .assert_status("failed check_failed");
        messages.add(format_args!("{summary} {cover}"), &output);
    }
    assert_snapshot!(messages);
}
