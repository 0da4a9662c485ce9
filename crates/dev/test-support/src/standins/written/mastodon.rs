//! Mastodon, after its API's docs. It has forgotten every `Idempotency-Key`, as a real one has after an hour,
//! and its clock is ten minutes slow.

use crate::{Reply, Request};
use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};

use super::{
    TOKEN,
    requests::{has_bearer, query, route},
};
use crate::standins::{
    ACCOUNT, Receiver,
    http::{ServiceProfile, in_an_hour, storing_receiver, text},
};

const PAGE_MAX: usize = 40;
const SLOW_BY: TimeDelta = TimeDelta::minutes(10);

pub fn mastodon() -> Receiver {
    let profile = ServiceProfile {
        has_effect: |path| path == "/api/v1/statuses",
        refusal: error(422, "Validation failed: Text contains a disallowed hashtag"),
        rate_limit: error(429, "Too many requests")
            .with_header("x-ratelimit-reset", &in_an_hour().to_rfc3339()),
    };
    let filler = |statuses: &mut Vec<Value>| {
        (0..=PAGE_MAX).for_each(|_| drop(add(json!({ "is_filler": true, "status": "Other" }), statuses)));
    };
    let dated = |request: &Request, statuses: &mut _| {
        answer(request, statuses).with_header("date", &(Utc::now() - SLOW_BY).to_rfc2822())
    };
    storing_receiver(profile, dated, filler).signed_in("mastodon", TOKEN)
}

fn error(status: u16, message: &str) -> Reply {
    Reply::json(status, &json!({ "error": message }))
}

fn answer(request: &Request, statuses: &mut Vec<Value>) -> Reply {
    if !has_bearer(request, TOKEN) {
        return error(401, "The access token is invalid");
    }
    let (method, path) = route(request);
    let found = match (method, &path[..]) {
        ("GET", ["api", "v2", "instance"]) => {
            json!({ "configuration": { "statuses": { "max_characters": 500 } } })
        }
        ("GET", ["api", "v1", "accounts", "verify_credentials"]) => json!({ "id": "7", "username": ACCOUNT }),
        ("GET", ["api", "v1", "accounts", "7", "statuses"]) => {
            let below = query(request, "max_id").and_then(|id| id.parse().ok()).unwrap_or(statuses.len());
            statuses[..below].iter().rev().take(PAGE_MAX).map(shown).collect()
        }
        ("GET", ["api", "v1", "statuses", id, "source"]) => {
            json!({ "text": statuses[id.parse::<usize>().expect("an id")]["status"] })
        }
        ("POST", ["api", "v1", "statuses"]) => {
            let status = request.json();
            let count = |word: &str| {
                if word.starts_with("http") {
                    23 + word.len() - word.trim_end().len()
                } else {
                    word.chars().count()
                }
            };
            if text(&status["status"]).split_inclusive(char::is_whitespace).map(count).sum::<usize>() > 500 {
                return error(422, "Validation failed: Text character limit of 500 exceeded");
            }
            let parent = status["in_reply_to_id"].as_str();
            if parent.is_some_and(|parent| statuses.iter().all(|other| other["id"] != parent)) {
                return error(404, "The post you are trying to reply to does not appear to exist.");
            }
            add(status, statuses)
        }
        _ => return error(404, "Record not found"),
    };
    Reply::json(200, &found)
}

fn add(mut status: Value, statuses: &mut Vec<Value>) -> Value {
    status["id"] = json!(statuses.len().to_string());
    status["created_at"] = json!(Utc::now() - SLOW_BY);
    statuses.push(status.clone());
    shown(&status)
}

/// A list holds only the HTML that was made of each text.
fn shown(status: &Value) -> Value {
    let id = text(&status["id"]);
    json!({
        "id": id, "created_at": status["created_at"], "edited_at": null, "in_reply_to_id": status["in_reply_to_id"],
        "content": format!("<p>{}</p>", text(&status["status"]).replace("\n\n", "</p><p>")),
        "url": format!("https://social.example.org/@{ACCOUNT}/{id}"),
    })
}
