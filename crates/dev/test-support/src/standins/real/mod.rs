//! Real servers, behind the same gate. Only a refusal and a rate limit are the gate's own words.
//!
//! Each needs `.ci/parts/dest-servers`, and panics without it.

mod calls;
mod gitea;
mod shared;

use calls::{call, forward};
pub use gitea::gitea;
use serde_json::Value;
pub use shared::{bluesky, email, ntfy, wordpress};

use crate::standins::{
    Receiver,
    http::{ServiceProfile, gated},
};

/// One of the things that `dest-servers` says of a server, such as `MAILPIT_SMTP`.
pub fn variable(name: &str) -> String {
    std::env::var(format!("HANDOFF_TEST_{name}"))
        .unwrap_or_else(|_| panic!("HANDOFF_TEST_{name} is not set; run this under .ci/parts/dest-servers"))
}

/// A real server, for a test to call directly.
#[derive(Clone)]
struct Upstream {
    url: String,
    token: String,
    authorization: String,
}

impl Upstream {
    fn new(name: &str, authorization: fn(&str) -> String) -> Self {
        let token = variable(&format!("{name}_TOKEN"));
        Self { url: variable(&format!("{name}_URL")), authorization: authorization(&token), token }
    }

    fn gated(&self, profile: ServiceProfile) -> Receiver {
        let url = self.url.clone();
        gated(profile, move |request| forward(&url, request))
    }

    fn text(&self, path: &str, body: Option<Value>) -> String {
        call(&format!("{}{path}", self.url), &self.authorization, body)
    }

    fn json(&self, path: &str, body: Option<Value>) -> Value {
        serde_json::from_str(&self.text(path, body)).expect("the server answers JSON")
    }
}

fn bearer(token: &str) -> String {
    format!("Bearer {token}")
}

fn items_with_mark(mark: &str, list: &Value) -> Vec<Value> {
    list.as_array().expect("a list").iter().filter(|item| item.to_string().contains(mark)).cloned().collect()
}
