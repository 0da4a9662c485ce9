//! GitHub, after its REST docs: the repository `bot/project`, whose issues 1 to 999 exist.
//!
//! Each effect has a `kind`, and a comment or a label has its `issue`.

use crate::{Reply, Request};
use serde_json::{Value, json};

use super::{
    TOKEN,
    requests::{has_bearer, page, query, route},
};
use crate::standins::{
    ACCOUNT, Receiver, RepositoryStep,
    http::{ServiceProfile, in_an_hour, storing_receiver},
};

const PAGE_MAX: usize = 100;

pub fn github(step: RepositoryStep) -> Receiver {
    let mut receiver = storing_receiver(service_profile(), answer, filler).signed_in("github", TOKEN);
    receiver.settings += "repository = 'bot/project'\n";
    receiver.for_step(step, "remote = 'site.git'")
}

pub fn service_profile() -> ServiceProfile {
    ServiceProfile {
        has_effect: |_| true,
        refusal: error(422, "Validation Failed"),
        // A 403, with no Retry-After.
        rate_limit: error(403, "API rate limit exceeded")
            .with_header("x-ratelimit-remaining", "0")
            .with_header("x-ratelimit-reset", &in_an_hour().timestamp().to_string()),
    }
}

/// Strangers, who have copied all that the account wrote, marker and all.
fn filler(things: &mut Vec<Value>) {
    let copied = things.iter().find(|thing| thing["is_filler"] != true).map(|thing| thing["body"].clone());
    let (stranger, url) = (json!({ "login": "stranger" }), "https://github.example.org/a-copy");
    for kind in ["issue", "comment", "release", "pull"] {
        let copy = json!({
            "is_filler": true, "kind": kind, "issue": 1, "head": "notes/2027-01-04", "body": copied, "user": stranger, "author": stranger, "html_url": url,
        });
        things.extend(std::iter::repeat_n(copy, PAGE_MAX + 1));
    }
}

fn error(status: u16, message: &str) -> Reply {
    Reply::json(status, &json!({ "message": message }))
}

fn answer(request: &Request, things: &mut Vec<Value>) -> Reply {
    if !has_bearer(request, TOKEN) {
        return error(401, "Bad credentials");
    }
    let (method, path) = route(request);
    let path = match &path[..] {
        ["user"] => return Reply::json(200, &json!({ "login": ACCOUNT })),
        ["repos", "bot", "project", rest @ ..] => rest,
        _ => return error(404, "Not Found"),
    };
    let issue = path.get(1).map(|number| number.parse::<u64>().unwrap_or(0));
    if issue.is_some_and(|number| !(1..1000).contains(&number)) {
        return error(404, "Not Found");
    }
    let all = |things: &[Value], kind: &str| -> Vec<Value> {
        let is_wanted =
            |thing: &&Value| thing["kind"] == kind && issue.is_none_or(|issue| thing["issue"] == issue);
        things.iter().filter(is_wanted).cloned().collect()
    };
    let newest_first = |kind| listed(request, all(things, kind).into_iter().rev().collect());
    let issue_as_shown = |things: &[Value]| {
        let state = if all(things, "close").is_empty() { "open" } else { "closed" };
        json!({ "number": issue, "labels": all(things, "label"), "state": state })
    };
    let kind = match (method, path) {
        ("GET", []) => {
            return Reply::json(200, &json!({ "archived": false, "permissions": { "push": true } }));
        }
        // Whatever was opened has been closed since.
        ("GET", ["issues"]) if query(request, "state").as_deref() != Some("all") => {
            return listed(request, Vec::new());
        }
        ("GET", ["issues"]) if query(request, "type").is_some() => return listed(request, Vec::new()),
        ("GET", ["issues"]) => return newest_first("issue"),
        ("GET", ["releases"]) => return newest_first("release"),
        ("GET", ["issues", _]) => {
            return Reply::json(200, &issue_as_shown(things));
        }
        ("PATCH", ["issues", _]) if request.json() == json!({ "state": "closed" }) => {
            if all(things, "close").is_empty() {
                things.push(json!({ "kind": "close", "issue": issue }));
            }
            return Reply::json(200, &issue_as_shown(things));
        }
        // Without its owner, a branch narrows nothing.
        ("GET", ["pulls"]) => {
            let head = query(request, "head").and_then(|head| Some(head.strip_prefix("bot:")?.to_owned()));
            let is_listed = |pull: &Value| {
                query(request, "state").as_deref() == Some("all")
                    && head.iter().all(|head| pull["head"] == **head)
            };
            return listed(request, all(things, "pull").into_iter().rev().filter(is_listed).collect());
        }
        // The first has been closed since, or a second would be refused.
        ("POST", ["pulls"])
            if ["title", "head", "base"].iter().all(|field| request.json()[field].is_string()) =>
        {
            "pull"
        }
        ("GET", ["issues", _, "comments"]) => return listed(request, all(things, "comment")),
        ("POST", ["issues", _, "labels"]) => {
            for name in request.json()["labels"].as_array().into_iter().flatten() {
                if !all(things, "label").iter().any(|label| label["name"] == *name) {
                    things.push(json!({ "kind": "label", "issue": issue, "name": name }));
                }
            }
            return Reply::json(200, &json!(all(things, "label")));
        }
        ("POST", ["releases"])
            if things
                .iter()
                .any(|other| other["draft"] == false && other["tag_name"] == request.json()["tag_name"]) =>
        {
            return Reply::json(
                422,
                &json!({ "message": "Validation Failed", "errors": [{ "code": "already_exists" }] }),
            );
        }
        ("POST", ["releases"]) => "release",
        ("POST", ["issues"]) => "issue",
        ("POST", ["issues", _, "comments"]) => "comment",
        _ => return error(404, "Not Found"),
    };
    let (mut thing, id) = (request.json(), things.len() + 1);
    thing[if kind == "release" { "author" } else { "user" }] = json!({ "login": ACCOUNT });
    (thing["kind"], thing["issue"], thing["id"]) = (json!(kind), json!(issue), json!(id));
    thing["html_url"] = json!(format!("https://github.example.org/bot/project/{kind}/{id}"));
    things.push(thing.clone());
    Reply::json(201, &thing)
}

fn listed(request: &Request, items: Vec<Value>) -> Reply {
    match page(request, items, PAGE_MAX) {
        (items, true) => Reply::json(200, &items).with_header("link", r#"</elsewhere?page=2>; rel="next""#),
        (items, false) => Reply::json(200, &items),
    }
}
