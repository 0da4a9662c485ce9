//! The model here is a server with canned replies, which keeps every byte that it is sent.

use handoff_test_support::{MessageTable, Reply, Server, TestHome, assert_snapshot};
use serde_json::json;

use crate::{APPLY, LEARN, SKILL, files_in_out, run_with_flags, tidy_items_home};

const SOLVE: &str = "planner data solve tidy-items --input items=data/items.json --out out";
const PROPOSE: &str = "planner data propose --goal 'Match the tidied items' --input items=data/items.json --input stock=data/stock.csv --out out";

fn home_with_replies(replies: &[&str]) -> (TestHome, Server) {
    let reply = |content: &&str| {
        let choice = json!({ "finish_reason": "stop", "message": { "content": content } });
        Reply::json(
            200,
            &json!({ "choices": [choice], "usage": { "prompt_tokens": 300, "completion_tokens": 40 } }),
        )
    };
    let (home, server) = (tidy_items_home(), Server::replying(replies.iter().map(reply).collect::<Vec<_>>()));
    home.write(
        "handoff.toml",
        format!("model = {{ provider = 'openai', name = 'm', base_url = '{}/v1' }}", server.url),
    );
    home.shell(&format!("rm {SKILL}"));
    (home, server)
}

/// Every request, whole. The port is all that differs between two servers.
fn sent(server: &Server) -> Vec<String> {
    let address = server.url.trim_start_matches("http://");
    let whole = |request: &handoff_test_support::Request| {
        format!("{} {:?} {}", request.path, request.headers, request.body)
    };
    server.requests().iter().map(|request| whole(request).replace(address, "")).collect()
}

fn program(label: &str) -> String {
    json!({ "from": "items", "steps": [{ "map": { "id": "code", "label": label } }] }).to_string()
}

#[test]
fn learn_admits_a_program_only_once_it_passes() {
    let (home, server) = home_with_replies(&[
        &program("trim(nmae)"),
        &program("name"),
        &format!("```json\n{}\n```", program("trim(name)")),
    ]);
    let output = run_with_flags(&home, LEARN, "--out out --transcript calls.jsonl").assert_status("finished");
    assert_snapshot!(output.stderr, @r#"
    asking m (openai)
    reply refused: step 1: field `label` = trim(nmae): the row has no field `nmae` here; did you mean `name`?
    reply refused: {"from":"items","steps":[{"map":{"id":"code","label":"name"}}]}: it fails a case: the output is not that of plain/expected.jsonl: rows 2 (expected 2), issues 0 (expected 0)
      missing: expected row 1: {"id":"K7","label":"Oak  shelf"}
      unexpected: output row 1: {"id":"K7","label":"  Oak  shelf "}
    admitted skills/tidy-items.json: it passed 2 cases. Read its program, since cases prove no more
    "#);
    assert!(sent(&server)[1].contains("did you mean `name`?"));
    assert_eq!(home.json(SKILL)["model"], "m (openai)");
    assert_eq!(home.json("out/report.json")["tokens"]["reply"], 120);
    assert_eq!(home.read("calls.jsonl").lines().count(), 3);
    home.shell(APPLY).assert_status("finished");
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn nothing_of_a_case_reaches_the_model_that_learns_even_in_retries() {
    let learn = |edit: &str| {
        // The second fails on a case's input, and the others on its result.
        let (home, server) =
            home_with_replies(&[&program("name"), &program("text(number(name))"), &program("upper(name)")]);
        home.shell(edit);
        let output = home.shell(LEARN).assert_status("invalid not_admitted");
        // The rest quotes the cases, which differ.
        let refusal = output.stderr.lines().find(|line| line.starts_with("error")).unwrap();
        assert_snapshot!(refusal.split("; the last time").next().unwrap(), @"error[not_admitted]: model m (openai): its reply was refused 3 times");
        assert!(!home.path(SKILL).exists());
        sent(&server)
    };
    let requests = learn("");
    assert_eq!(requests.len(), 3);
    for word in ["K7", "Oak", "lamp", "0042", "Hook", "spreadsheet/"] {
        assert!(!requests.concat().contains(word), "{word}");
    }
    assert_eq!(
        learn("sed -i 's/Oak/Ash/; s/0042/17/; $d' cases/tidy-items/plain/* cases/tidy-items/*/items.csv"),
        requests
    );
}

#[test]
fn nothing_of_an_expected_result_reaches_the_model_that_solves_even_in_retries() {
    let row = r#"{"id": "A1", "label": "guess"}"#;
    let solve = |more: &str, status: &str| {
        let (home, server) = home_with_replies(&[
            r#"{"rows": [{"id": 1, "label": ""}], "issues": []}"#,
            &format!(r#"{{"rows": [{row}], "issues": []}}"#),
            &format!(r#"{{"rows": [{row}, {row}, {row}], "issues": []}}"#),
        ]);
        home.edit("data/tidy.expected.json", "item", "canary");
        run_with_flags(&home, SOLVE, more).assert_status(status);
        sent(&server)
    };
    let requests = solve("--expected data/tidy.expected.json", "invalid mismatch");
    assert!(requests[1].contains("field `id`: expected text") && requests[2].contains("must become one row"));
    assert!(!requests.concat().contains("canary") && !requests.concat().contains("discard"));
    assert_eq!(solve("", "finished"), requests);
}

#[test]
fn solve_keeps_digits_accounts_for_records_and_admits_nothing() {
    let rows = r#""rows": [{"id": "a", "label": "", "on_hand": 123456789012345678901234567890}]"#;
    let (home, _server) = home_with_replies(&[
        &format!(r#"{{{rows}, "issues": []}}"#),
        &format!(r#"{{{rows}, "issues": [{{"row": 2, "reason": "unknown"}}]}}"#),
    ]);
    home.write("items.csv", "id,label\na,\nb,\n");
    let output = home.shell("planner data solve match-stock --input items=items.csv --input stock=data/stock.csv --out out --format csv")
        .assert_status("finished");
    assert_snapshot!(output.stderr, @"
    asking m (openai)
    reply refused: each of the 2 records must end as a row or an issue; there are 1 rows, and issues about 0
    rows: 1, issues: 1. Checked: their shape. Not checked: whether they are right
    ");
    assert_eq!(home.read("out/rows.csv"), "id,label,on_hand\na,\"\",123456789012345678901234567890\n");
    assert!(home.read("out/issues.csv").contains("match-stock,items,2,unknown"));
    assert_eq!(home.names("skills"), ["match-stock.json"]);
}

#[test]
fn bad_input_and_a_missing_skill_call_no_model() {
    let (home, server) = home_with_replies(&["{}"]);
    home.shell(APPLY).assert_status("stopped no_skill");
    home.write("wrong.json", r#"{"rows": [{"id": "a"}], "issues": []}"#);
    run_with_flags(&home, SOLVE, "--expected wrong.json").assert_status("invalid bad_input");
    for file in ["data/items.json", "cases/tidy-items/plain/items.jsonl"] {
        home.edit(file, r#""name""#, r#""name": "", "name""#);
    }
    let mut messages = MessageTable::default();
    for command in [SOLVE, LEARN, PROPOSE] {
        let output = home.shell(command).assert_status("invalid bad_input");
        messages.add(command, &output);
    }
    assert_snapshot!(messages);
    assert_eq!(server.requests().len(), 0);
}

#[test]
fn propose_writes_a_sound_pipeline_and_runs_nothing() {
    let good = tidy_items_home().read("pipelines/stocked.json");
    let (home, server) = home_with_replies(&[
        &good.replace("input.items", "input.stock"),
        &good.replace("tidy-items", "other"),
        &good,
    ]);
    let output = home.shell(PROPOSE).assert_status("finished");
    assert_snapshot!(output.stderr, @"
    asking m (openai)
    reply refused: nothing reads an input called `items`
    reply refused: step `tidy`: contracts/other.json does not exist
    proposed: tidy-items, then match-stock. Nothing was run. Read out/pipeline.json, then give it to `executor data pipeline`
    note: it cannot run yet: no skill matches `tidy-items` (family `rename`, version 1)
    ");
    assert_eq!(files_in_out(&home), "pipeline.json report.json");
    assert_eq!(home.json("out/pipeline.json"), home.json("pipelines/stocked.json"));
    assert_eq!(home.json("out/report.json")["verification"], "none");
    assert!(
        sent(&server)[0].contains("stock (sku, count)") && !sent(&server).concat().contains("First item")
    );

    let (home, _server) = home_with_replies(&[r#"{"steps": []}"#]);
    home.shell(PROPOSE).assert_status("failed gave_up");
    assert_eq!(files_in_out(&home), "report.json");
}

#[test]
fn a_command_model_gets_no_other_models_key() {
    let home = tidy_items_home();
    home.write("reply.json", program("trim(name)"));
    home.write(
        "handoff.toml",
        r#"
        [[model]]
        provider = "command"
        argv = ["sh", "-c", "env > seen; cat reply.json"]
        env.TOKEN = { env = "OWN_KEY" }

        [[model]]
        provider = "command"
        argv = ["false"]
        env.TOKEN = { env = "OTHER_KEY" }
        "#,
    );
    home.shell(&format!("OWN_KEY=own-secret OTHER_KEY=other-secret {LEARN}")).assert_status("finished");
    let seen = home.read("seen");
    assert!(seen.contains("TOKEN=own-secret") && !seen.contains("other-secret"));
}

#[test]
#[ignore = "needs HuggingFaceTB/SmolLM2-360M-Instruct"]
fn an_embedded_model_is_held_to_the_form_of_each_route() {
    let home = tidy_items_home();
    home.write("handoff.toml", "model = { provider = 'embedded', name = 'HuggingFaceTB/SmolLM2-360M-Instruct', seed = 1, temperature = 0 }");
    home.shell(LEARN).assert_status("finished");
    home.shell(SOLVE).assert_status("finished");
    assert_eq!(home.json("out/output.json")["rows"].as_array().unwrap().len(), 3);
}
