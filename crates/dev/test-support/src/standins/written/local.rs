//! Receivers that users write themselves: a webhook's, an API, a command's, and a folder.

use std::{fs, sync::Arc};

use crate::{Reply, Request};
use serde_json::{Value, json};

use super::TOKEN;
use crate::standins::{
    Receiver,
    http::{ServiceProfile, storing_receiver},
};

/// What keeps a receiver from acting twice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Repeats {
    Nothing,
    Key,
    /// Not for a webhook.
    Probe,
}

fn hook(repeats: Repeats) -> Receiver {
    let profile = ServiceProfile {
        has_effect: |_| true,
        refusal: Reply::text(422, "no"),
        rate_limit: Reply::text(429, "").with_header("retry-after", "3600"),
    };
    let answer = move |request: &Request, received: &mut Vec<Value>| {
        let key = request.header("idempotency-key");
        let is_known = received.iter().any(|earlier| earlier["key"].as_str() == key);
        if request.method == "GET" {
            return Reply::text(if is_known { 200 } else { 404 }, "");
        }
        if request.header("authorization") != Some(TOKEN) {
            return Reply::text(401, "");
        }
        if !(is_known && repeats == Repeats::Key) {
            received.push(json!({ "key": key, "body": request.body }));
        }
        Reply::json(200, &json!({ "url": "https://example.org/posts/1" }))
    };
    storing_receiver(profile, answer, |_| ())
}

pub fn webhook(repeats: Repeats) -> Receiver {
    let idempotent = repeats == Repeats::Key;
    let settings = format!(
        "kind = 'webhook'\nurl = 'URL'\nheaders.Authorization.file = 'token'\nidempotent = {idempotent}\n"
    );
    hook(repeats).reached_by(&settings, TOKEN)
}

/// An API of tickets, which are searched for by their `ref`.
pub fn http(repeats: Repeats) -> Receiver {
    let profile = ServiceProfile {
        has_effect: |_| true,
        refusal: Reply::text(422, "no"),
        rate_limit: Reply::text(429, "").with_header("retry-after", "3600"),
    };
    let answer = move |request: &Request, tickets: &mut Vec<Value>| {
        if request.header("authorization") != Some(TOKEN) {
            return Reply::text(401, "");
        }
        let with_ref = |tickets: &[Value], key: &str| {
            tickets.iter().filter(|it| it["ref"] == key).cloned().collect::<Vec<_>>()
        };
        if let Some(key) = request.path.strip_prefix("/search?ref=") {
            return Reply::json(200, &json!({ "items": with_ref(tickets, key) }));
        }
        if let Some(earlier) = request.header("x-request-key").and_then(|key| with_ref(tickets, key).pop()) {
            return Reply::json(200, &earlier);
        }
        let mut ticket = request.json();
        ticket["html_url"] = format!("https://example.org/tickets/{}", tickets.len() + 1).into();
        tickets.push(ticket.clone());
        Reply::json(201, &ticket)
    };
    let guard = match repeats {
        Repeats::Nothing => "",
        Repeats::Key => "idempotent = true\nidempotency_header = 'X-Request-Key'",
        Repeats::Probe => "probe = { url = 'URL/search?ref={key}', found = '/items' }",
    };
    let settings = format!(
        "kind = 'http'\nurl = 'URL/tickets'\nheaders.Authorization.file = 'token'\nresult_url = '/html_url'\n\
        json = {{ title = '{{title}}', text = '{{body}}', ref = '{{key}}' }}\n{guard}\n"
    );
    let by_others = |tickets: &mut Vec<Value>| tickets.push(json!({ "ref": "another", "is_filler": true }));
    storing_receiver(profile, answer, by_others).reached_by(&settings, TOKEN)
}

/// A script that hands its input to a server, so that the same faults can befall it.
pub fn command(repeats: Repeats) -> Receiver {
    let receiver = hook(repeats);
    let place = receiver.url.trim_start_matches("http://").replace(':', "/");
    let script = format!(
        r#"LC_ALL=C; body=$(cat); exec 3<>/dev/tcp/{place}
printf '%s / HTTP/1.1\r\nauthorization: %s\r\nidempotency-key: %s\r\ncontent-length: %s\r\n\r\n%s' "$0" "$TOKEN" "$HANDOFF_KEY" "${{#body}}" "$body" >&3
read -r _ status _ <&3; [ "$status" = 200 ]"#
    );
    let guard = match repeats {
        Repeats::Nothing => String::new(),
        Repeats::Key => "idempotent = true".into(),
        Repeats::Probe => format!("probe = ['bash', '-c', '''{script}''', 'GET']"),
    };
    let settings = format!(
        "kind = 'command'\nargv = ['bash', '-c', '''{script}''', 'POST']\nenv.TOKEN.file = 'token'\n{guard}\n"
    );
    receiver.reached_by(&settings, TOKEN)
}

/// Nothing passes through its gate.
pub fn directory() -> Receiver {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let path = folder.path().join("public");
    let settings = format!("kind = 'directory'\npath = '{}'\n", path.display());
    let effects = move || {
        let files = fs::read_dir(&path).into_iter().flatten().flatten();
        let shown = files.filter(|file| !file.file_name().to_string_lossy().starts_with('.'));
        shown.map(|file| json!(fs::read_to_string(file.path()).expect("a text"))).collect()
    };
    let receiver = Receiver::new(String::new(), Arc::default(), folder)
        .reached_by(&settings, TOKEN)
        .with_effect_reader(effects);
    // The same each time, since a file's name, and so a crash point's, comes from it.
    Receiver { mark: "unshared".into(), ..receiver }
}
