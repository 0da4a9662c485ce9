//! One item's text cannot reach the prompt for another's reply, by any road.

use handoff_e2e::can_reply;
use handoff_test_support::{RUN, Reply, Server, assert_snapshot, scheduled::JOB};
use serde_json::json;

use crate::fixture::*;

#[test]
fn nothing_that_a_model_wrote_with_another_item_in_view_is_shown() {
    let home = triage(1);
    home.edit(JOB, r#"actions = ["act"]"#, "history = 5");
    home.edit(JOB, "[artifacts.reply]", "[artifacts.digest]\nkind = 'message'\n[artifacts.reply]");
    home.edit(JOB, "send = \"reply\"", "send = \"reply\"\nparams.note = { type = 'string' }");
    home.write(
        JOB,
        home.read(JOB) + "[[steps]]\nid = 'sum'\nto = 'tracker'\nsend = 'digest'\nparams.issue.const = 0",
    );
    // A model that repeats the first issue wherever it can.
    let decide = |issues: &[u32]| {
        let answer = |issue| json!({ "id": "answer", "params": { "issue": issue, "note": "Word1x" } });
        let steps: Vec<_> = issues.iter().map(answer).chain([json!({ "id": "sum" })]).collect();
        can_reply(&home, "decision", json!({ "action": "act", "reason": "Word1x", "steps": steps }));
    };
    says(&home, "digest", "Word1x");
    says(&home, "reply.1", "Word1x");
    says(&home, "reply.3", "Word1x");
    decide(&[1]);
    tick(&home, 7).assert_status("published");

    home.write("issues.json", r#"[{"number": 3, "body": "Word1x"}, {"number": 2, "body": "Word2x"}]"#);
    decide(&[3, 2]);
    tick(&home, 8).assert_status("published");
    assert!(prompt_for(&home, &folder(8), "decision").contains("Already published"));
    assert!(prompt_for(&home, &folder(8), "reply/3").contains("Word1x"));
    let prompt = prompt_for(&home, &folder(8), "reply/2");
    assert!(
        prompt.contains("Word2x") && prompt.contains("File menu") && !prompt.contains("Word1x"),
        "{prompt}"
    );
}

#[test]
fn a_text_is_shown_its_own_items_page_and_only_the_inputs_that_it_lists() {
    let site = Server::start(|request| {
        Reply::text(200, format!("Page{}x is here.", &request.path[1..]))
            .with_header("content-type", "text/plain")
    });
    let home = triage(0);
    let issue = |n| json!({ "number": n, "link": format!("{}/{n}", site.url) });
    home.write("issues.json", json!([issue(1), issue(2)]).to_string());
    let read =
        "inputs.pages.read = { from = 'inputs.issues', field = '/link', private_hosts = ['127.0.0.1'] }";
    home.edit(JOB, "inputs.guide", &format!("{read}\ninputs.guide"));
    home.edit(JOB, "each =", "inputs = ['pages']\neach =");
    chooses(&home, "answer[1] answer[2]");
    home.plan().assert_status("sealed");
    let prompt = prompt_for(&home, RUN, "reply/2");
    assert!(prompt.contains("Page2x") && !prompt.contains("Page1x") && !prompt.contains("guide"), "{prompt}");
}

#[test]
fn a_second_try_and_a_repair_show_no_other_item_either() {
    let home = triage(2);
    home.edit(JOB, r#"review = "none""#, r#"review = "required""#);
    chooses(&home, "answer[1] answer[2]");
    says(&home, "reply.1", "Word1x");
    says(&home, "reply.2", "See https://evil.example");
    home.plan().assert_status("sealed");
    home.executor(&["reject", RUN, "--reason", "Be shorter."]).assert_status("finished");
    home.planner(&["repair", RUN]).assert_status("sealed");
    for run in [RUN.to_owned(), format!("{RUN}.r2")] {
        let prompts = prompt_for(&home, &run, "reply/2");
        assert!(prompts.contains("evil.example") && !prompts.contains("Word1x"), "{prompts}");
    }
}

#[test]
fn what_the_model_is_told_for_one_item() {
    let home = triage(2);
    chooses(&home, "answer[2] close[2]");
    home.plan().assert_status("sealed");
    assert_snapshot!(home.read("model/prompts"));
}

#[test]
fn one_items_text_cannot_be_sent_to_another_items_address() {
    let home = triage(2);
    home.edit(
        JOB,
        r#"send = "reply""#,
        "send = 'reply'\nparams.to = { from = 'inputs.issues', field = '/title' }",
    );
    for (to, status) in [("Question 2", "failed invalid_reply"), ("Question 1", "sealed")] {
        can_reply(
            &home,
            "decision",
            json!({ "steps": [{ "id": "answer", "params": { "issue": 1, "to": to } }] }),
        );
        home.plan().assert_status(status);
    }
}
