//! Slack's incoming webhooks, Discord's webhooks and Telegram's Bot API, after their docs.

use crate::{Reply, Request};
use serde_json::{Value, json};

use super::{
    TOKEN,
    requests::{query, route},
};
use crate::standins::{
    Receiver,
    http::{ServiceProfile, storing_receiver, text},
};

pub fn slack() -> Receiver {
    let profile = ServiceProfile {
        has_effect: |_| true,
        refusal: Reply::text(410, "channel_is_archived"),
        rate_limit: Reply::text(429, "rate_limited").with_header("retry-after", "3600"),
    };
    let answer = |request: &Request, messages: &mut Vec<Value>| {
        if route(request) != ("POST", vec!["services", "T1", "B1", TOKEN]) {
            return Reply::text(404, "no_service");
        }
        messages.push(request.json());
        Reply::text(200, "ok")
    };
    storing_receiver(profile, answer, |_| ())
        .reached_by("kind = 'slack'\nurl.file = 'token'\n", &format!("URL/services/T1/B1/{TOKEN}"))
}

pub fn discord() -> Receiver {
    let error =
        |status, code: u32, message: &str| Reply::json(status, &json!({ "code": code, "message": message }));
    let profile = ServiceProfile {
        has_effect: |_| true,
        refusal: error(404, 10015, "Unknown Webhook"),
        rate_limit: Reply::json(
            429,
            &json!({ "message": "You are being rate limited.", "retry_after": 3599.5 }),
        ),
    };
    let answer = move |request: &Request, messages: &mut Vec<Value>| match route(request) {
        (_, path) if path != ["api", "webhooks", "1", TOKEN] => error(401, 50027, "Invalid Webhook Token"),
        ("GET", _) => Reply::json(200, &json!({ "id": "1", "channel_id": "22", "token": TOKEN })),
        _ if text(&request.json()["content"]).chars().count() > 2000 => {
            error(400, 50035, "Invalid Form Body")
        }
        _ => {
            let mut message = request.json();
            message["thread_id"] = json!(query(request, "thread_id"));
            messages.push(message);
            match query(request, "wait").as_deref() {
                Some("true") => Reply::json(200, &json!({ "id": messages.len().to_string() })),
                _ => Reply::text(204, ""),
            }
        }
    };
    storing_receiver(profile, answer, |_| ())
        .reached_by("kind = 'discord'\nurl.file = 'token'\n", &format!("URL/api/webhooks/1/{TOKEN}"))
}

pub fn telegram() -> Receiver {
    let error = |status: u16, description: &str, parameters: Value| {
        Reply::json(
            status,
            &json!({ "ok": false, "error_code": status, "description": description, "parameters": parameters }),
        )
    };
    let profile = ServiceProfile {
        has_effect: |_| true,
        refusal: error(
            400,
            "Bad Request: group chat was upgraded to a supergroup chat",
            json!({ "migrate_to_chat_id": -1009 }),
        ),
        rate_limit: error(429, "Too Many Requests: retry after 3600", json!({ "retry_after": 3600 })),
    };
    let answer = move |request: &Request, messages: &mut Vec<Value>| {
        let chat = json!({ "id": -1001, "type": "channel", "username": "news" });
        let result = match route(request).1[..] {
            [bot, ..] if bot != format!("bot1:{TOKEN}") => return error(401, "Unauthorized", Value::Null),
            [_, "getMe"] => json!({ "username": "news_bot" }),
            [_, "getChat"] if query(request, "chat_id").as_deref() == Some("-1001") => chat,
            [_, "sendMessage"] if request.json()["chat_id"] == -1001 => {
                messages.push(request.json());
                json!({ "message_id": messages.len(), "chat": chat })
            }
            _ => return error(400, "Bad Request: chat not found", Value::Null),
        };
        Reply::json(200, &json!({ "ok": true, "result": result }))
    };
    let settings = "kind = 'telegram'\nurl = 'URL'\ntoken.file = 'token'\nchat_id = -1001\n";
    storing_receiver(profile, answer, |_| ()).reached_by(settings, &format!("1:{TOKEN}"))
}
