//! What `planner check` says of `each`, `once_per`, edits, pull requests and threads.

use handoff_test_support::{MessageTable, assert_snapshot};

use crate::parse;

const JOB: &str = r#"prompt = "Do it all."
inputs.issues.file = "issues.json"
inputs.notes.file = "notes.md"
artifacts.reply = { kind = "message", each = "issue", inputs = ["notes"] }
artifacts.note = { kind = "message" }
artifacts.change = { kind = "edit", files = { "notes.md" = "inputs.notes" } }
destinations.code = { kind = "git", remote = "site.git", new_branch = "notes/{date}" }
destinations.forge = { kind = "github", repository = "a/b", account = "a", token.env = "TOKEN" }
destinations.social = { kind = "mastodon", url = "https://example.org", account = "a", token.env = "TOKEN" }
[[steps]]
id = "answer"
to = "forge"
send = "reply"
times = { max = 9 }
params.issue = { from = "inputs.issues", field = "/number" }
once_per = "1d"
[[steps]]
id = "push"
to = "code"
send = "change"
[[steps]]
id = "propose"
to = "forge"
pull_request = "push"
params.title.const = "Notes"
[[steps]]
id = "first"
to = "social"
send = "note"
[[steps]]
id = "second"
to = "social"
send = "note"
reply_to = "first"
"#;

#[test]
fn each_mistake_is_named_with_its_line_and_its_cure() {
    parse(JOB).unwrap();
    let from = r#"{ from = "inputs.issues", field = "/number" }"#;
    let cases = [
        (r#"each = "issue""#, r#"each = "isue""#),
        (r#"each = "issue", "#, ""),
        (r#"["notes"]"#, r#"["note"]"#),
        (r#""message", each"#, r#""article", each"#),
        (r#""message", each"#, r#""article", title = "On {issue}", tags.min = 1, each"#),
        (from, r#"{ type = "integer" }"#),
        (r#"send = "reply""#, "params.label.type = 'string'"),
        (r#""notes.md" = "#, r#""../notes.md" = "#),
        (r#""notes.md" = "#, r#""/etc/notes.md" = "#),
        (r#""notes.md" = "#, r#""a/.GIT./config" = "#),
        (r#""inputs.notes""#, r#""inputs.note""#),
        (r#"inputs.notes.file"#, "inputs.notes.max_bytes = 9\ninputs.notes.file"),
        (r#"to = "code""#, r#"to = "social""#),
        ("notes/{date}", "notes"),
        (r#", new_branch = "notes/{date}""#, ""),
        (r#"pull_request = "push""#, r#"pull_request = "first""#),
        (r#"reply_to = "first""#, r#"reply_to = "push""#),
        (r#"reply_to = "first""#, r#"on_failure = "skip_item""#),
        (r#"reply_to = "first""#, "reply_to = 'first'\nonce_per = '1d'"),
        (r#"reply_to = "first""#, "needs = 'answer'"),
        ("prompt =", "review = 'if_flagged'\nprompt ="),
    ];
    let mut messages = MessageTable::default();
    for (good, bad) in cases {
        assert!(JOB.contains(good), "{good}");
        let problem = parse(&JOB.replacen(good, bad, 1)).expect_err(bad);
        messages.add_text(format!("{bad} for {good}"), &format!("{} => {}", problem.message, problem.hint));
    }
    assert_snapshot!(messages);
}
