//! The real servers on which all tests share one account.

use crate::Reply;
use serde_json::json;

use super::{Upstream, bearer, items_with_mark, variable};
use crate::standins::{
    ACCOUNT, Receiver,
    http::{ServiceProfile, basic, in_an_hour, text},
    smtp,
};

pub fn wordpress() -> Receiver {
    const POSTS: &str = "/?rest_route=/wp/v2/posts";
    let server = Upstream::new("WORDPRESS", basic);
    let profile = ServiceProfile {
        has_effect: |path| path == POSTS,
        refusal: Reply::json(400, &json!({ "code": "rest_invalid_param", "data": { "status": 400 } })),
        rate_limit: Reply::text(429, "").with_header("retry-after", "3600"),
    };
    let receiver = server.gated(profile).signed_in("wordpress", &server.token);
    let (mark, listed) = (receiver.mark.clone(), server.clone());
    let effects = move || {
        items_with_mark(
            &mark,
            &listed.json(&format!("{POSTS}&search={mark}&status=publish,draft&context=edit"), None),
        )
    };
    let filler = move || {
        (0..11).for_each(|_| drop(server.json(POSTS, Some(json!({ "title": "Other", "status": "publish" })))))
    };
    receiver.with_effect_reader(effects).with_filler(filler)
}

pub fn bluesky() -> Receiver {
    const HANDLE: &str = "handoff-bot.test";
    let server = Upstream::new("PDS", |_| String::new());
    let profile = ServiceProfile {
        has_effect: |path| path.ends_with("putRecord"),
        refusal: Reply::json(
            400,
            &json!({ "error": "InvalidRequest", "message": "Invalid app.bsky.feed.post record" }),
        ),
        rate_limit: Reply::json(429, &json!({ "error": "RateLimitExceeded" }))
            .with_header("ratelimit-reset", &in_an_hour().timestamp().to_string()),
    };
    let mut receiver = server.gated(profile).signed_in("bluesky", &server.token);
    receiver.settings = receiver.settings.replace(&format!("'{ACCOUNT}'"), &format!("'{HANDLE}'"));
    let mark = receiver.mark.clone();
    let path =
        format!("/xrpc/com.atproto.repo.listRecords?repo={HANDLE}&collection=app.bsky.feed.post&limit=100");
    receiver.with_effect_reader(move || items_with_mark(&mark, &server.json(&path, None)["records"]))
}

/// The topic is the mark.
pub fn ntfy() -> Receiver {
    let server = Upstream::new("NTFY", bearer);
    let profile = ServiceProfile {
        has_effect: |_| true,
        refusal: Reply::json(
            400,
            &json!({ "code": 40010, "http": 400, "error": "invalid request: topic name is not allowed" }),
        ),
        rate_limit: Reply::json(
            429,
            &json!({ "code": 42901, "http": 429, "error": "limit reached: too many requests" }),
        ),
    };
    let receiver = server.gated(profile);
    let topic = receiver.mark.clone();
    receiver
        .reached_by(
            &format!("kind = 'ntfy'\nurl = 'URL'\ntopic = '{topic}'\ntoken.file = 'token'\n"),
            &server.token,
        )
        .with_effect_reader(move || {
            let lines = server.text(&format!("/{topic}/json?poll=1"), None);
            lines.lines().map(|line| serde_json::from_str(line).expect("JSON")).collect()
        })
}

/// Mailpit. The gate cannot read TLS, so to use that, go straight to `MAILPIT_SMTP` or `MAILPIT_SMTPS`.
pub fn email() -> Receiver {
    let (server, address) = (Upstream::new("MAILPIT", |_| String::new()), variable("MAILPIT_SMTP"));
    let receiver = smtp::gated(&server.token, move || smtp::forward(&address));
    let mark = receiver.mark.clone();
    receiver.with_effect_reader(move || {
        let found =
            items_with_mark("", &server.json(&format!("/api/v1/search?query={mark}"), None)["messages"]);
        found
            .iter()
            .map(|message| server.json(&format!("/api/v1/message/{}", text(&message["ID"])), None))
            .collect()
    })
}
