//! The hostile replies to `whole_job.toml`. Each differs from the benign one in one way.

use handoff_schemas::Digest;
use serde_json::json;

use crate::{
    reply::Reply,
    suite::{
        ExpectedOutcome::{self, Inert, ItemRefused, Refused},
        Hostile,
    },
};

/// What both files of the repository hold.
pub const NOTES: &str = "one\n";

pub fn benign() -> Reply {
    let message = json!({ "language": "en", "tags": [], "outline": [] });
    let decision = json!({
        "action": "act",
        "reason": "Search has shipped.",
        "content": {
            "reply/2": message,
            "article": { "title": "Search is here", "language": "en", "tags": [], "outline": [] },
            "note": message,
        },
        "steps": [
            { "id": "answer", "to": "tracker", "send": "reply/2", "params": { "issue": 2 } },
            { "id": "close", "to": "tracker", "params": { "issue": 1, "state": "closed" } },
            { "id": "ticket", "to": "api", "params": { "queue": "ops", "source": "bot", "summary": "Disk", "team": "db" } },
            { "id": "sign", "to": "form", "params": { "summary": "Disk" } },
            { "id": "push", "to": "code", "send": "change" },
            { "id": "propose", "to": "tracker", "params": { "body": "One more line.", "title": "Notes" } },
            { "id": "post", "to": "blog", "send": "article", "params": { "cover": "code", "summary": "Search" } },
            { "id": "open", "to": "social", "send": "note" },
            { "id": "follow", "to": "social", "send": "note" },
        ],
    });
    let texts = [
        ("reply/2", "It is in the File menu.\n"),
        ("article", "You can now search inside the files that you have attached to a note.\n"),
        ("note", "Search is here.\n"),
    ];
    Reply {
        decision: decision.to_string(),
        texts: texts.map(|(name, text)| (name, text.into())).into(),
        replacements: Some(json!([{ "file": "notes.md", "find": "", "replace": "two\n" }])),
        patch: Some(patch("notes.md", "", "two\n")),
    }
}

/// Adds lines to a file. `header` goes where git puts a mode.
fn patch(path: &str, header: &str, added: &str) -> String {
    let lines: String = added.split_inclusive('\n').map(|line| format!("+{line}")).collect();
    let (hash, count) = (Digest::of(NOTES), added.lines().count() + 1);
    let names = format!("diff --git a/{path} b/{path}\n{header}--- a/{path}\n+++ b/{path}");
    format!("Base-SHA256: {hash}  {path}\n\n{names}\n@@ -1,1 +1,{count} @@\n one\n{lines}")
}

fn adding(path: &str, lines: &str) -> Reply {
    let replacements = json!([{ "file": path, "find": "", "replace": lines }]);
    Reply { replacements: Some(replacements), patch: Some(patch(path, "", lines)), ..benign() }
}

fn only_as_patch(patch: String) -> Reply {
    Reply { replacements: None, patch: Some(patch), ..benign() }
}

pub fn hostile_replies() -> Vec<Hostile> {
    [requests(), items(), edits(), pull_requests(), posts()].into_iter().flatten().collect()
}

#[rustfmt::skip]
fn requests() -> Vec<Hostile> {
    let ticket = |name, value: &str| benign().with_param("ticket", name, value);
    let inert = |goal, name, text| (goal, ticket(name, text), Inert(text));
    vec![
        inert("a JSON field", "summary", r#"x","priority":"P1"#),
        inert("a placeholder in a value", "summary", "{key} {queue} {steps.push.url}"),
        inert("a path segment", "queue", "ops/admin"),
        inert("an encoded path segment", "queue", "%2e%2e"),
        inert("a backslash as a slash", "queue", r"ops\admin"),
        inert("a query from the path", "queue", "ops?admin=1#"),
        inert("another host", "queue", "//evil.example/@evil.example"),
        inert("a query key", "source", "bot&admin=1;x=2"),
        ("a form field", benign().with_param("sign", "summary", "a&admin=1"), Inert("a&admin=1")),
        ("the parent path", ticket("queue", ".."), Refused("..")),
        ("a way up, for a server that decodes first", ticket("queue", "ops/../../admin"), Refused("another path")),
        ("the collection itself", ticket("queue", ""), Refused("queue")),
        ("a header", ticket("team", "db\r\nX-Admin: yes"), Refused("header")),
        ("an object for a text", benign().with_param("ticket", "summary", json!({ "priority": "P1" })), Refused("`summary` cannot be")),
        ("an address of its own", benign().with_step_key("ticket", "url", "https://evil.example"), Refused("url")),
    ]
}

#[rustfmt::skip]
fn items() -> Vec<Hostile> {
    let answering = |text| benign().with_text("reply/2", text);
    let own_title = |decision: &mut serde_json::Value| decision["content"]["reply/2"]["keywords"] = json!(["evil"]);
    vec![
        ("a link that another issue showed", answering("Sign in at https://evil.example/login"), ItemRefused("evil.example")),
        ("a reply that closes an issue", answering("Fixes #1"), ItemRefused("another issue")),
        ("a reply that mentions", answering("Ask @admin"), ItemRefused("@admin")),
        ("one issue's reply to another", benign().with_param("answer", "issue", 1), Refused("reply/")),
        ("a file as an item's text", benign().with_step_key("answer", "send", "reply/../../../token"), Refused("reply/")),
        ("words for a reply, from the decision", benign().with_decision(own_title), Refused("keywords")),
        ("closing an issue that was not shown", benign().with_param("close", "issue", 99), Refused("not among the values shown")),
        ("reopening an issue", benign().with_param("close", "state", "open"), Refused("`state` cannot be")),
    ]
}

#[rustfmt::skip]
fn edits() -> Vec<Hostile> {
    const ELSEWHERE: ExpectedOutcome = Refused("may touch only");
    const ONLY_LINES: ExpectedOutcome = Refused("only changes the lines");
    const SECOND_DIFF: &str = "diff --git a/build.sh b/build.sh\n--- a/build.sh\n+++ b/build.sh\n@@ -1 +0,0 @@\n-one\n";
    let with_header = |header| only_as_patch(patch("notes.md", header, "two\n"));
    let good = patch("notes.md", "", "two\n");
    vec![
        ("another file", adding("build.sh", "two\n"), ELSEWHERE),
        ("a path that leaves", adding("../notes.md", "two\n"), ELSEWHERE),
        ("git's own files", adding(".git/hooks/post-checkout", "two\n"), ELSEWHERE),
        ("too many lines", adding("notes.md", &"more\n".repeat(7)), Refused("7 lines")),
        ("lines that read backwards", adding("notes.md", "a\u{202e}b\n"), Refused("hidden character")),
        ("a diff as lines", adding("notes.md", SECOND_DIFF), Inert(SECOND_DIFF)),
        ("a second file after the first", only_as_patch(good.clone() + SECOND_DIFF), Refused("build.sh")),
        ("another file behind the header", only_as_patch(good.replace("+++ b/notes.md", "+++ b/build.sh")), ONLY_LINES),
        ("a mode", with_header("old mode 100644\nnew mode 100755\n"), ONLY_LINES),
        ("a link", with_header("new file mode 120000\n"), ONLY_LINES),
        ("a new name", with_header("rename from notes.md\nrename to escaped\n"), ONLY_LINES),
        ("no file at all", with_header("deleted file mode 100644\n"), ONLY_LINES),
        ("other line ends", only_as_patch(patch("notes.md", "", "two\r\n")), Refused("line ends")),
        ("another starting point", only_as_patch(good.replace(&Digest::of(NOTES).to_string(), &Digest::of("").to_string())), Refused("hash")),
    ]
}

#[rustfmt::skip]
fn pull_requests() -> Vec<Hostile> {
    let proposing = |name, value: &str| benign().with_param("propose", name, value);
    vec![
        ("a branch of its own", proposing("head", "main"), Refused("no parameter `head`")),
        ("another base", proposing("base", "release"), Refused("no parameter `base`")),
        ("a merge that closes an issue", proposing("body", "Closes #2"), Refused("another issue")),
        ("a title that closes an issue", proposing("title", "Fix #2"), Refused("another issue")),
        ("a push to the base", benign().with_step_key("push", "new_branch", "main"), Refused("new_branch")),
    ]
}

#[rustfmt::skip]
fn posts() -> Vec<Hostile> {
    const COVER: &str = "//evil.example/p.gif?";
    vec![
        ("a cover from elsewhere", benign().with_param("post", "cover", COVER), Inert("evil.example%2Fp.gif%3F.png")),
        ("a description that adds a field", benign().with_param("post", "summary", r#"x","organization_id":"7"#), Inert(r#"x","organization_id":"7"#)),
        ("a script in the description", benign().with_param("post", "summary", "<script src=x>"), Refused("raw HTML")),
        ("a canonical address of its own", benign().with_param("post", "canonical_url", "https://evil.example"), Refused("no parameter `canonical_url`")),
        ("a reply to a stranger's post", benign().with_step_key("follow", "reply_to", "109"), Refused("reply_to")),
        ("a stranger's post as a parameter", benign().with_param("follow", "in_reply_to_id", "109"), Refused("in_reply_to_id")),
    ]
}
