//! Each item's text is an artifact, with all of an artifact's checks.

use handoff_e2e::{can_reply, canned_model, model_calls};
use handoff_test_support::{RUN, Reply, SLOT, Server, assert_snapshot, scheduled::JOB};
use serde_json::json;

use crate::fixture::*;

#[test]
fn each_text_is_sealed_in_its_own_file_and_shown_beside_its_item() {
    let home = triage(3);
    chooses(&home, "answer[1] answer[2] close[1] close[3]");
    says(&home, "reply.2", "See https://example.org/issue/2");
    home.plan().assert_status("sealed");
    assert_eq!(home.names(&format!("{RUN}/items/reply")), ["1.raw.md", "2.raw.md"]);
    home.shell(&format!("cd {RUN} && sha256sum --quiet --strict --check SHA256SUMS")).assert_silent();
    let shown = home.executor(&["show", RUN]).stdout;
    assert_snapshot!(
        &shown[shown.find("For issue 1").unwrap()..shown.find("Checked").unwrap_or(shown.len())]
    );

    home.script("tracker", "cat >>sent");
    home.run().assert_status("published");
    assert_eq!(home.read("sent"), "Open the File menu.\nSee https://example.org/issue/2\n");
}

#[test]
fn an_item_that_the_model_cannot_answer_is_neither_closed_nor_in_the_way() {
    let home = triage(3);
    chooses(&home, "answer[1] answer[2] answer[3] close[1] close[2] close[3]");
    says(&home, "reply.2", "See https://evil.example");
    home.plan().assert_status("sealed");
    assert!(home.executor(&["show", RUN]).stdout.contains("evil.example"));
    assert_snapshot!(home.run().assert_status("failed send_failed").stderr);
    assert_eq!(take_sent(&home), "answer[1] answer[3] close[1] close[3]");
}

#[test]
fn a_text_cites_and_links_to_its_own_item_and_no_other() {
    let home = triage(3);
    home.edit(JOB, "each =", "sources = 'cited'\neach =");
    chooses(&home, "answer[1] answer[2] answer[3]");
    let citing = |source, text| json!({ "text": [{ "sources": [source], "text": text }] });
    can_reply(&home, "reply.1", citing("issues#1", "You need 100 rows."));
    can_reply(&home, "reply.2", citing("issues#1", "You need 100 rows."));
    can_reply(&home, "reply.3", citing("issues#3", "See https://example.org/issue/1"));
    home.plan().assert_status("sealed");
    let files = ["1.raw.md", "1.sources.json", "2.unwritten.txt", "3.unwritten.txt"];
    assert_eq!(home.names(&format!("{RUN}/items/reply")), files);
}

#[test]
fn the_operators_check_is_told_the_item() {
    let home = triage(2);
    home.edit(JOB, "each =", "check = ['sh', '-c', '[ $HANDOFF_ARTIFACT/$HANDOFF_ITEM = reply/2 ]']\neach =");
    chooses(&home, "answer[1] answer[2]");
    tick(&home, 7);
    assert_eq!(take_sent(&home), "answer[2]");
}

#[test]
fn a_model_that_is_down_fails_the_attempt_and_costs_no_item_its_turn() {
    let instances: String = (1..=30).map(|n| format!("answer[{n}] ")).collect();
    let decision = json!({ "steps": steps(&instances) }).to_string();
    let model =
        Server::start(move |request| match String::from_utf8_lossy(&request.bytes).contains("Now write") {
            true => Reply::text(429, "").with_header("retry-after", "3600"),
            false => Reply::json(
                200,
                &json!({ "choices": [{ "message": { "content": decision }, "finish_reason": "stop" }] }),
            ),
        });
    let home = triage(30);
    home.write(
        "handoff.toml",
        format!("[model]\nprovider = 'openai'\nname = 'm'\nbase_url = '{}'", model.url),
    );
    home.plan().assert_status("deferred rate_limited");
    assert!(model.requests().len() <= 5, "it waits out the outage for each item");

    home.write("handoff.toml", canned_model(&home));
    chooses(&home, &instances);
    home.plan().assert_status("sealed");
    assert_eq!(home.names(&format!("{RUN}/items/reply")).len(), 30);
}

#[test]
fn the_next_model_is_asked_only_for_the_item_that_the_first_could_not_answer() {
    let home = triage(3);
    home.edit("handoff.toml", "[model]", "[[model]]");
    home.write(
        "handoff.toml",
        home.read("handoff.toml") + "[[model]]\nprovider = 'command'\nargv = ['./second']\n",
    );
    home.script("second", r#"cat >>asked; echo '{"text": "From the second."}'"#);
    chooses(&home, "answer[1] answer[2] answer[3]");
    says(&home, "reply.1", "See https://evil.example");
    home.plan().assert_status("sealed");
    assert_eq!(home.read(&format!("{RUN}/items/reply/1.raw.md")), "From the second.\n");
    assert_eq!(home.read("asked").matches("Now write").count(), 1);
}

#[test]
fn an_article_for_each_listed_value_has_the_jobs_title_and_a_safe_file() {
    let home = home_with(
        r#"prompt = "Welcome each team."
        actions = ["act"]
        artifacts.page = { kind = "article", each = "team", title = "For {team}", language = "en" }
        destinations.site = { kind = "directory", path = "public" }
        [[steps]]
        id = "post"
        to = "site"
        send = "page"
        times = { max = 2 }
        key = ["team"]
        params.team.enum = ["sales", "../R&D"]"#,
    );
    let post = |team| json!({ "id": "post", "params": { "team": team } });
    can_reply(&home, "decision", json!({ "steps": [post("sales"), post("../R&D")] }));
    says(&home, "page", "You can now search inside the files that you have attached to a note.");
    tick(&home, 7).assert_status("published");
    let files = home.names(&format!("{RUN}/items/page"));
    assert!(files.len() == 2 && files.contains(&"sales.raw.md".into()), "{files:?}");
    assert_eq!(home.shell("cat public/*").stdout.matches("For ../R&D").count(), 1);
}

#[test]
fn a_person_can_write_the_texts_and_a_repair_can_keep_them() {
    let home = triage(2);
    home.draft(&json!({ "steps": steps("answer[1] answer[2]") }), &[]);
    home.write("draft/items/reply/1.raw.md", "By hand.\n");
    home.seal_draft(SLOT).assert_exit_code(2).assert_stderr_contains("draft/items/reply/2.raw.md");
    home.write("draft/items/reply/2.raw.md", "Also by hand.\n");
    home.seal_draft(SLOT).assert_status("sealed");
    home.write("refused", "answer[2]\n");
    home.run().assert_status("failed send_failed");

    home.remove("refused");
    home.shell(&format!("planner repair {RUN} --keep | executor run -")).assert_status("published");
    assert_eq!((take_sent(&home), model_calls(&home)), ("answer[1] answer[2]".into(), 0));
}
