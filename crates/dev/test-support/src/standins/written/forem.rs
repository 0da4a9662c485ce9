//! Forem, after its `articles_controller.rb` and `article.rb`.

use crate::{Reply, Request};
use serde_json::{Value, json};

use super::{
    TOKEN,
    requests::{page, route},
};
use crate::standins::{
    ACCOUNT, Receiver,
    http::{ServiceProfile, storing_receiver, text},
};

/// A site may cap its pages below what is asked for.
const PAGE_MAX: usize = 30;

pub fn forem() -> Receiver {
    let profile = ServiceProfile {
        has_effect: |path| path == "/api/articles",
        refusal: error(422, "Canonical url has already been taken"),
        rate_limit: Reply::text(429, "Retry later").with_header("retry-after", "3600"),
    };
    let filler = |articles: &mut Vec<Value>| {
        articles.extend((0..PAGE_MAX * 2).map(|_| json!({ "is_filler": true, "body_markdown": "Other" })));
    };
    storing_receiver(profile, answer, filler).signed_in("forem", TOKEN)
}

fn error(status: u16, message: &str) -> Reply {
    Reply::json(status, &json!({ "error": message, "status": status }))
}

fn answer(request: &Request, articles: &mut Vec<Value>) -> Reply {
    if request.header("user-agent").is_none() {
        return Reply::text(403, "Forbidden Bots");
    }
    if request.header("api-key") != Some(TOKEN) {
        return error(401, "unauthorized");
    }
    let (method, path) = route(request);
    match (method, &path[..]) {
        ("GET", ["api", "users", "me"]) => Reply::json(200, &json!({ "id": 1, "username": ACCOUNT })),
        ("GET", ["api", "articles", "me", "all"]) => {
            Reply::json(200, &page(request, articles.iter().rev().cloned().collect(), PAGE_MAX).0)
        }
        ("POST", ["api", "articles"]) => create(request.json()["article"].take(), articles),
        _ => error(404, "not found"),
    }
}

fn create(mut article: Value, articles: &mut Vec<Value>) -> Reply {
    let tags = article["tags"].as_array().cloned().unwrap_or_default();
    if tags.len() > 4 || !tags.iter().all(|tag| text(tag).chars().all(char::is_alphanumeric)) {
        return error(422, "Tag contains non-alphanumeric or prohibited unicode characters");
    }
    if !(1..=128).contains(&text(&article["title"]).chars().count())
        || !article["ai_disclosure_level"].is_string()
    {
        return error(422, "Validation failed");
    }
    if articles.iter().any(|other| other["title"] == article["title"]) {
        return error(422, "Title has already been used in the last five minutes");
    }
    if article["canonical_url"].is_string()
        && articles.iter().any(|other| other["canonical_url"] == article["canonical_url"])
    {
        return error(422, "Canonical url has already been taken");
    }
    let id = articles.len() + 1;
    // What is stored is not what was sent: a later job names the language of each bare fence.
    article["body_markdown"] = json!(text(&article["body_markdown"]).replacen("```\n", "```plaintext\n", 1));
    article["url"] = json!(format!("https://dev.example.org/{ACCOUNT}/article-{id}"));
    let reply = Reply::json(201, &json!({ "id": id, "url": article["url"], "title": article["title"] }));
    articles.push(article);
    reply
}
