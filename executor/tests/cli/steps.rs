//! Runs with several steps.

use handoff_test_support::{ARTICLE, MessageTable, RUN, Reply, SLOT, Server, TestHome, assert_snapshot};
use serde_json::{Value, json};

use crate::{RESULT, ok};

/// An article, and then a message that links to it.
pub fn post_then_toot(server: &Server, post_settings: &str) -> TestHome {
    let home = TestHome::article_job(&format!(
        r#"artifacts.toot.kind = "message"
        destinations.hook = {{ kind = "webhook", url = "{}" }}
        [[steps]]
        id = "post"
        to = "hook"
        send = "article"
        {post_settings}
        [[steps]]
        id = "toot"
        to = "hook"
        send = "toot""#,
        server.url
    ));
    home.write("draft/toot.raw.md", "New post: {steps.post.url}");
    home.sealed()
}

fn statuses(home: &TestHome) -> Vec<Value> {
    home.json(RESULT)["steps"].as_array().into_iter().flatten().map(|step| step["status"].clone()).collect()
}

#[test]
fn a_run_resumes_at_the_step_that_stopped() {
    let server = Server::replying([ok(), Reply::text(429, ""), ok()]);
    let home = post_then_toot(&server, "");
    let output = home.run().assert_status("deferred rate_limited");
    assert_snapshot!(output.stderr, @"
    post: sent to `hook` https://example.org/posts/1
    error[rate_limited]: step `toot` was not sent to `hook`: it answered 429 Too Many Requests.
      Done: `post`.

    hint: wait, then try again
      to resume: executor run digest/2027-01-04T070000Z
    ");
    assert_eq!(statuses(&home), ["published", "deferred"]);
    home.run().assert_status("published");
    let bodies: Vec<_> = server.requests().iter().map(|request| request.json()["body"].clone()).collect();
    assert_eq!(
        bodies,
        [ARTICLE, "New post: https://example.org/posts/1", "New post: https://example.org/posts/1"]
    );
}

#[test]
fn an_answer_from_the_wrong_host_fails_the_run_and_is_not_sent_again() {
    let server = Server::replying([ok()]);
    let home = post_then_toot(&server, r#"expect = { url_host = "dev.to" }"#);
    let output = home.run().assert_status("failed unexpected_result");
    assert_snapshot!(output.stderr, @"
    error[unexpected_result]: step `post` was sent to `hook`, but the plan expects an address on dev.to, and https://example.org/posts/1 came back.
      Done: `post`. Not started: `toot`.

    hint: it will not be sent again. If it is in the right place, give its address:
      executor resolve digest/2027-01-04T070000Z --step post --done --url URL
    ");
    home.run().assert_status("failed unexpected_result");
    assert_eq!((statuses(&home), server.requests().len()), (vec![json!("failed"), json!("not_started")], 1));
}

#[test]
fn a_message_is_never_sent_with_a_hole_in_it() {
    let server = Server::replying([Reply::text(200, r#"{"url": "javascript:alert(1)"}"#)]);
    let home = post_then_toot(&server, "");
    let output = home.run().assert_status("failed unexpected_result");
    assert_snapshot!(output.stderr, @"
    post: sent to `hook`
    error[unexpected_result]: step `toot` was not sent: it needs the address of step `post`, which gave none.
      Done: `post`.

    hint: supply one with `executor resolve digest/2027-01-04T070000Z --step post --done --url URL`, then run it again
    ");
    home.executor(&["resolve", RUN, "--step", "post", "--done", "--url", "https://example.org/7"])
        .assert_status("sealed");
    home.run().assert_status("published");
    assert_eq!(server.requests()[1].json()["body"], "New post: https://example.org/7");
}

#[test]
fn a_step_waits_for_its_condition() {
    let server = Server::replying([ok()]);
    let home = post_then_toot(&server, r#"when = ["test", "-e", "green"]"#);
    home.run().assert_status("deferred condition");
    assert_eq!(server.requests().len(), 0);
    home.write("green", "");
    home.run().assert_status("published");
}

#[test]
fn a_condition_is_given_parameters_as_arguments_and_never_as_code() {
    let job = |when: &str| {
        let step =
            format!(r#"{{ id = "a", to = "out", params.commit = {{ const = "a b" }}, when = {when} }}"#);
        let out = r#"destinations.out = { kind = "command", argv = ["true"] }"#;
        TestHome::new(&format!("review = \"none\"\n{out}\nsteps = [{step}]"))
    };
    let home = job(r#"["test", "-e", "green-{commit}"]"#);
    home.plan().assert_status("sealed");
    home.run().assert_status("deferred condition");
    home.write("green-a b", "");
    home.run().assert_status("published");
    let output = job(r#"["test", "{comit}"]"#).plan().assert_status("error bad_job");
    assert_snapshot!(output.stderr, @"
    error[bad_job]: jobs/digest.toml:3: `steps[0].when`: step `a` has no parameter for {comit}

    hint: add params.comit to the step or, if the braces are the program's own, write { comit }
    ");
    let output = job(r#"["sh", "-c", "test {commit}"]"#).plan().assert_status("error bad_job");
    assert_snapshot!(output.stderr, @r#"
    error[bad_job]: jobs/digest.toml:3: `steps[0].when`: a placeholder inside a shell script would let the model write shell code

    hint: pass it as an argument: ["sh", "-c", "deploy \"$1\"", "sh", "{param}"]
    "#);
}

#[test]
fn a_failure_may_let_later_steps_go_on() {
    let server = Server::replying([Reply::text(404, ""), ok()]);
    let steps = r#"steps = [{ id = "a", to = "hook", on_failure = "continue" }, { id = "b", to = "hook" }]"#;
    let home = TestHome::new(&format!(
        "review = \"none\"\ndestinations.hook = {{ kind = \"webhook\", url = \"{}\" }}\n{steps}",
        server.url
    ));
    home.plan().assert_status("sealed");
    home.run().assert_status("failed send_failed");
    assert_eq!(statuses(&home), ["failed", "published"]);
}

fn triage_home() -> TestHome {
    let home = TestHome::new(
        r#"review = "none"
        inputs.issues.file = "issues.json"
        destinations.tracker = { kind = "command", argv = ["./label.sh", "{issue}", "{note}"] }
        [[steps]]
        id = "label"
        to = "tracker"
        times = { min = 0, max = 2 }
        key = ["issue"]
        params.issue = { from = "inputs.issues", field = "/number" }
        params.note = { type = "string", maxLength = 40 }"#,
    );
    home.write("issues.json", r#"[{"number": 412}, {"number": 413}]"#);
    home.script("label.sh", r#"printf '%s|%s|%s\n' "$#" "$1" "$2" >>effects"#);
    home
}

fn labels(labels: &[(u32, &str)]) -> Value {
    let steps: Vec<_> = labels
        .iter()
        .map(|(issue, note)| json!({ "id": "label", "params": { "issue": issue, "note": note } }))
        .collect();
    json!({ "action": "act", "steps": steps })
}

#[test]
fn parameters_reach_a_command_as_text() {
    let home = triage_home();
    home.draft(&labels(&[(412, "$(touch x); `touch x` {issue}"), (413, "a b")]), &[]);
    home.seal_draft(SLOT).assert_status("sealed");
    home.run().assert_status("published");
    assert_eq!(home.read("effects"), "2|412|$(touch x); `touch x` {issue}\n2|413|a b\n");
    assert_eq!(home.json(RESULT)["steps"][1]["step"], "label[413]");
}

#[test]
fn parameters_stay_inside_the_job() {
    let home = triage_home();
    let long = "x".repeat(41);
    let cases: [&[_]; 5] = [
        &[(999, "a")],
        &[(412, "--force")],
        &[(412, long.as_str())],
        &[(412, "a"), (412, "b")],
        &[(412, "a"), (413, "b"), (412, "c")],
    ];
    let mut messages = MessageTable::default();
    for chosen in cases {
        home.draft(&labels(chosen), &[]);
        let output = home.seal_draft(SLOT).assert_status("failed check_failed");
        messages.add(format!("{chosen:?}"), &output);
    }
    assert_snapshot!(messages);
    home.draft(&labels(&[]), &[]);
    home.seal_draft(SLOT).assert_status("sealed");
    home.run().assert_status("skipped");
}

#[test]
fn an_address_that_was_not_expected_is_handed_to_no_later_step() {
    let home = TestHome::new(
        r#"review = "none"
        destinations.blog = { kind = "command", argv = ["echo", '{"url": "https://example.net/x"}'] }
        destinations.tell = { kind = "command", argv = ["sh", "-c", "echo $0 >told", "{steps.post.url}"] }
        steps = [
            { id = "post", to = "blog", expect.url_host = "example.org", on_failure = "continue" },
            { id = "link", to = "tell" },
        ]"#,
    );
    home.plan().assert_status("sealed");
    home.run().assert_status("failed unexpected_result");
    assert!(!home.path("told").exists());
}

const KEYED: &str = "key = ['language']\nparams.language.const = 'en'";

#[test]
fn a_step_with_a_key_gives_its_address_to_later_steps() {
    let server = Server::replying([ok()]);
    post_then_toot(&server, KEYED).run().assert_status("published");
    let sent = server.requests();
    assert_eq!(sent[0].json()["step"], "post[en]");
    assert_eq!(sent[1].json()["body"], "New post: https://example.org/posts/1");
}

#[test]
fn the_address_of_a_step_with_a_key_is_checked_and_can_be_supplied() {
    let server = Server::replying([ok()]);
    let home =
        post_then_toot(&server, &format!("{KEYED}\nexpect.url_host = 'dev.to'\non_failure = 'continue'"));
    home.run().assert_status("failed unexpected_result");
    assert_eq!(server.requests().len(), 1);

    let server = Server::replying([Reply::text(200, "")]);
    let home = post_then_toot(&server, KEYED);
    let output = home.run().assert_status("failed unexpected_result");
    assert_snapshot!(output.stderr, @"
    post[en]: sent to `hook`
    error[unexpected_result]: step `toot` was not sent: it needs the address of step `post`, which gave none.
      Done: `post[en]`.

    hint: supply one with `executor resolve digest/2027-01-04T070000Z --step 'post[en]' --done --url URL`, then run it again
    ");
    home.executor(&["resolve", RUN, "--step", "post[en]", "--done", "--url", "https://example.org/7"]);
    home.run().assert_status("published");
    assert_eq!(server.requests()[1].json()["body"], "New post: https://example.org/7");
}
