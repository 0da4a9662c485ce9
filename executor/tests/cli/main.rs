//! The executor, run as a user runs it, on folders that the real planner sealed.

mod command;
mod directory;
mod formats;
mod operator;
mod pipeline;
mod refusals;
mod steps;
mod webhook;

use handoff_test_support::{Reply, Server, TestHome};

const RESULT: &str = "runs/digest/2027-01-04T070000Z/publish-result.json";
const REPAIR: &str = "runs/digest/2027-01-04T070000Z.r2";

fn ok() -> Reply {
    Reply::json(200, &serde_json::json!({ "url": "https://example.org/posts/1" }))
}

/// A sealed article for one webhook, which has these further settings.
fn hook_home(server: &Server, settings: &str) -> TestHome {
    TestHome::article_job(&format!(
        "[destinations.hook]\nkind = \"webhook\"\nurl = \"{}/in\"\n{settings}",
        server.url
    ))
    .sealed()
}
