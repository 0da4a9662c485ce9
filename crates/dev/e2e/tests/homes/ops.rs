//! `examples/ops`, with the API that its README describes.

use handoff_e2e::{can_reply, take_prompts, use_canned_model};
use handoff_test_support::{Reply, Server};
use serde_json::{Value, json};

use crate::example::Example;

const TICKET: &str = "https://ops.example.org/tickets/7";

fn api() -> Server {
    Server::start(|request| {
        let page = |services: Value, next: Option<&str>| {
            Reply::json(200, &json!({ "data": services, "next": next }))
        };
        match (&*request.method, &*request.path, request.header("authorization")) {
            ("GET", "/api/services", Some("Bearer may-only-read")) => page(
                json!([{ "name": "mail", "state": "healthy" }, { "name": "web", "state": "busy", "cpu": 93 }]),
                Some("/api/services?page=2"),
            ),
            ("GET", "/api/services?page=2", Some("Bearer may-only-read")) => {
                page(json!([{ "name": "billing", "state": "failing", "errors": 412 }]), None)
            }
            ("PATCH" | "POST", _, Some("Bearer may-also-write")) => {
                Reply::json(200, &json!({ "url": TICKET }))
            }
            _ => Reply::text(403, ""),
        }
    })
}

#[test]
fn a_service_is_scaled_within_bounds_and_one_ticket_is_opened_however_often_the_model_asks() {
    let (home, api) = (Example::init("ops", &[]), api());
    for file in ["handoff.toml", "jobs/ops.toml"] {
        home.edit(file, "https://ops.example.org", &api.url);
    }
    home.write("secrets/reader", "Bearer may-only-read");
    home.write("secrets/writer", "Bearer may-also-write");
    use_canned_model(&home);
    let decide = |replicas: u32| {
        let steps = json!([{ "id": "scale", "params": { "service": "web", "replicas": replicas } }, { "id": "ticket" }]);
        can_reply(&home, "decision", json!({ "action": "act", "steps": steps }));
    };
    can_reply(
        &home,
        "report",
        json!({ "text": [{ "sources": ["services#2"], "text": "billing has 412 errors." }] }),
    );
    let writes = || -> Value {
        let writes = api.requests().into_iter().filter(|request| request.method != "GET");
        writes
            .map(|request| json!([request.path, request.json()["replicas"], request.json()["description"]]))
            .collect()
    };

    home.follow_to("Set up", &[]);
    decide(50);
    home.planner(&["plan", "ops"]).assert_status("failed invalid_reply");
    assert!(!take_prompts(&home).contains("mail"));
    decide(4);
    home.follow_to("Act", &["sealed", "published"]);
    let once = json!([["/api/services/web", 4, null], ["/api/tickets", null, "billing has 412 errors."]]);
    assert_eq!(writes(), once);

    decide(8);
    let again = home.follow_to("Run it again", &["published", "published"]);
    assert_eq!((writes(), again.stdout.matches(TICKET).count()), (once, 2));
    home.assert_whole_readme_was_followed();
    home.assert_not_stored("may-also-write");
}
