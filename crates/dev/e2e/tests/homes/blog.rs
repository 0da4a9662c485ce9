//! `examples/blog`, with Bluesky's own server and the stand-in for Forem.

use handoff_e2e::{can_reply, take_prompts, use_canned_model};
use handoff_test_support::standins::{ACCOUNT, real, written};
use serde_json::json;

use crate::example::Example;

#[test]
#[ignore = "needs Bluesky's PDS"]
fn each_subject_gets_one_article_and_a_thread_that_links_to_it() {
    let (home, blog, social) = (Example::init("blog", &[]), written::forem(), real::bluesky());
    home.edit("handoff.toml", "https://dev.to", &blog.url);
    home.edit("handoff.toml", "https://bsky.social", &social.url);
    home.edit("handoff.toml", "your-name.bsky.social", "handoff-bot.test");
    home.edit("handoff.toml", "your-name", ACCOUNT);
    home.edit("jobs/blog.toml", "dev.to", "dev.example.org");
    home.write("secrets/devto", &blog.token);
    home.write("secrets/bluesky", &social.token);
    use_canned_model(&home);
    let decide = |title: &str| {
        let article =
            json!({ "title": title, "tags": ["spanish"], "outline": ["## La idea", "## Un ejemplo"] });
        let post = json!({ "id": "post", "params": { "summary": "Repetir sin miedo.", "cover": "code" } });
        can_reply(&home, "decision", json!({ "content": { "article": article }, "steps": [post] }));
    };
    let sections = json!({
        "section_1": "Una operación es idempotente cuando hacerla dos veces deja las cosas igual que hacerla una sola vez.",
        "section_2": "Poner el contador a cinco lo es, pero sumarle uno no, porque cada reintento cambia el resultado.",
    });
    can_reply(&home, "article", sections);
    can_reply(&home, "opening", json!({ "text": format!("¿Puedes reintentar sin miedo? {}", social.mark) }));
    can_reply(
        &home,
        "solution",
        json!({ "text": format!("Solo si repetir no cambia nada. {}", social.mark) }),
    );
    decide("Reintentar sin miedo");

    home.follow_to("Set up", &[]);
    home.follow_to("Plan", &[]);
    home.follow_to("Publish", &["sealed", "published"]);
    let article = blog.effects().remove(0);
    assert_eq!(
        json!([article["description"], article["main_image"]]),
        json!(["Repetir sin miedo.", "https://example.org/covers/code.png"])
    );
    let (replies, openings): (Vec<_>, Vec<_>) =
        social.effects().into_iter().partition(|post| post["value"]["reply"].is_object());
    assert_eq!(replies[0]["value"]["reply"]["parent"]["uri"], openings[0]["uri"]);
    assert_eq!(replies[0]["value"]["facets"][0]["features"][0]["uri"], article["url"]);

    assert_eq!(home.follow("Run it again").statuses(), ["published", "failed invalid_reply"]);
    take_prompts(&home);
    decide("Cinco campos");
    home.follow_to("Run it again", &["published", "sealed"]);
    let shown = take_prompts(&home);
    assert!(shown.contains("expresión de cron") && !shown.contains("por qué importa"), "{shown}");
    assert_eq!((blog.effects().len(), social.effects().len()), (1, 2));
    home.assert_whole_readme_was_followed();
    home.assert_not_stored(&social.token);
}
