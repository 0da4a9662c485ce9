//! Each provider against a stand-in written from its service's documentation and client source.

use handoff_test_support::{
    ARTICLE, RUN, Reply, Request, Server, TestHome, assert_snapshot, closed_port_url,
};
use serde_json::{Value, json};

use crate::{SITE, completion, decision, good_model, home_with_model, model_reply, model_table, sections};

const ITEM_BOUNDS: [&str; 2] = ["minItems", "maxItems"];

fn home_for(provider: &str, server: &Server, settings: &str) -> TestHome {
    TestHome::article_job(&format!("{SITE}\n{}", model_table(provider, server, settings)))
        .with_variable("KEY", "a-test-key")
}

fn next_text(request: &Request) -> String {
    if request.number == 0 { decision() } else { sections() }
}

/// Whether a schema keeps to what OpenAI's strict mode and Anthropic both document, plus `more`.
fn is_accepted(schema: &Value, more: &[&str]) -> bool {
    let known =
        ["type", "description", "enum", "items", "anyOf", "properties", "required", "additionalProperties"];
    let properties = schema["properties"].as_object().into_iter().flatten();
    let is_closed = schema["additionalProperties"] == false
        && schema["required"] == json!(properties.clone().map(|(name, _)| name).collect::<Vec<_>>());
    let mut inner = properties
        .map(|(_, inner)| inner)
        .chain(schema.get("items"))
        .chain(schema["anyOf"].as_array().into_iter().flatten());
    schema.as_object().is_some_and(|keywords| {
        keywords.keys().all(|keyword| known.iter().chain(more).any(|known| known == keyword))
    }) && (schema["type"] != "object" || is_closed)
        && inner.all(|inner| is_accepted(inner, more))
}

fn at_once(reply: Reply) -> Reply {
    reply.with_header("retry-after", "0")
}

#[test]
fn openai_is_sent_a_strict_schema_and_no_temperature() {
    let server = good_model();
    home_for("openai", &server, "tokens_field = \"max_completion_tokens\"").plan().assert_status("sealed");
    for request in server.requests() {
        let (body, format) = (request.json(), request.json()["response_format"].clone());
        assert_eq!(request.path, "/v1/chat/completions");
        assert_eq!(
            (&format["type"], &format["json_schema"]["strict"]),
            (&json!("json_schema"), &json!(true))
        );
        assert!(is_accepted(&format["json_schema"]["schema"], &ITEM_BOUNDS), "{format:#}");
        assert_eq!(
            (body.get("temperature"), body.get("max_tokens"), &body["max_completion_tokens"]),
            (None, None, &json!(8192))
        );
    }
}

#[test]
fn a_bound_that_the_service_did_not_enforce_is_checked_here() {
    let server =
        Server::replying([model_reply(&decision().replace(r#"["search"]"#, r#"["a","b","c","d","e"]"#))]);
    let output = home_with_model(&server, "", "").plan().assert_status("failed invalid_reply");
    assert_snapshot!(output.stderr, @"
    planning digest/2027-01-04T070000Z
    asking m (openai)
    decision refused: `content.article`: there are 5 tags; allowed: at most 4
    decision refused: `content.article`: there are 5 tags; allowed: at most 4
    decision refused: `content.article`: there are 5 tags; allowed: at most 4
    error[invalid_reply]: model m (openai): its decision was refused 3 times; the last time: `content.article`: there are 5 tags; allowed: at most 4. Nothing was sealed

    hint: read transcript.jsonl, then loosen the job's limits, fix the prompt, or use a stronger model
      the attempt is kept in runs/digest/2027-01-04T070000Z.failed-1
    ");
}

#[test]
fn openais_errors_are_read_by_their_codes() {
    let error = |status, kind: &str, code: &str| {
        at_once(Reply::json(status, &json!({ "error": { "message": "No.", "type": kind, "code": code } })))
    };
    let mut refusal = completion("", "stop");
    refusal["choices"][0]["message"] =
        json!({ "role": "assistant", "content": null, "refusal": "I cannot help." });
    let cases = [
        (error(429, "requests", "rate_limit_exceeded"), "deferred rate_limited", 4),
        (Reply::text(429, "").with_header("retry-after", "86400"), "deferred rate_limited", 1),
        (error(429, "insufficient_quota", "insufficient_quota"), "failed model_failed", 1),
        (error(429, "billing", "project_spend_limit_exceeded"), "failed model_failed", 1),
        (error(401, "invalid_request_error", "invalid_api_key"), "deferred auth", 1),
        (error(400, "invalid_request_error", "context_length_exceeded"), "failed prompt_too_long", 1),
        (at_once(Reply::text(502, "<html>Bad gateway</html>")), "deferred unavailable", 4),
        (Reply::text(307, "").with_header("location", "/elsewhere"), "failed model_failed", 1),
        (Reply::text(200, "<html>A login page</html>"), "failed model_failed", 1),
        (Reply::Endless, "failed model_failed", 1),
        (Reply::json(200, &refusal), "failed model_failed", 1),
        (Reply::json(200, &completion(&decision(), "content_filter")), "failed model_failed", 1),
    ];
    for (reply, expected, requests) in cases {
        let server = Server::replying([reply]);
        home_with_model(&server, "", "").plan().assert_status(expected);
        assert_eq!(server.requests().len(), requests, "{expected}");
    }
}

#[test]
fn a_passing_fault_is_waited_out_and_recorded() {
    let server = Server::replying([Reply::Drop, model_reply(&decision()), model_reply(&sections())]);
    let home = home_with_model(&server, "", "");
    let output = home.plan().assert_status("sealed");
    assert_snapshot!(output.stderr, @r#"
    planning digest/2027-01-04T070000Z
    asking m (openai)
    model m (openai): connection closed before message completed; trying again in 1s
    decided to act: "This week"
    writing article
    sealed runs/digest/2027-01-04T070000Z
    "#);
    assert_eq!(home.read(&format!("{RUN}/transcript.jsonl")).lines().count(), 3);
}

#[test]
fn the_token_limit_covers_the_whole_run() {
    let server = good_model();
    home_with_model(&server, "", "max_tokens = 550").plan().assert_status("failed token_limit");
    assert_eq!(server.requests().len(), 1);
    assert!(server.requests()[0].json()["max_tokens"].as_u64().unwrap() < 550);
}

#[test]
fn a_model_that_hangs_costs_its_timeout() {
    home_with_model(&Server::replying([Reply::Hang]), "", "timeout = \"1s\"")
        .plan()
        .assert_status("failed time_limit");
}

#[test]
fn a_fallback_takes_over_where_a_model_failed() {
    let (first, second) = (
        Server::replying([model_reply(&decision()), model_reply("{}")]),
        Server::replying([model_reply(&sections())]),
    );
    let (dead, _guard) = closed_port_url();
    let unreachable =
        format!("[[model]]\nprovider = \"ollama\"\nname = \"m\"\nbase_url = \"{dead}\"\ntimeout = \"1s\"\n");
    let home = TestHome::article_job(&format!(
        "{SITE}\n{unreachable}{}{}",
        model_table("openai", &first, ""),
        model_table("openai", &second, "")
    ));
    let output = home.plan().assert_status("sealed");
    assert_snapshot!(output.stderr, @r#"
    planning digest/2027-01-04T070000Z
    asking m (ollama)
    model m (ollama): could not connect: Connection refused (os error 111); falling back
    asking m (openai)
    decided to act: "This week"
    writing article
    article refused: the reply must hold these strings and nothing else: `section_1`, `section_2`
    article refused: the reply must hold these strings and nothing else: `section_1`, `section_2`
    article refused: the reply must hold these strings and nothing else: `section_1`, `section_2`
    model m (openai): its article was refused 3 times; the last time: the reply must hold these strings and nothing else: `section_1`, `section_2`; falling back
    asking m (openai)
    writing article
    sealed runs/digest/2027-01-04T070000Z
    "#);
    assert_eq!((first.requests().len(), second.requests().len()), (4, 1));
    assert_eq!(home.read(&format!("{RUN}/article.raw.md")), ARTICLE);
}

fn message(text: &str, stop_reason: &str) -> Reply {
    let content = json!([{ "type": "thinking", "thinking": "Hmm.", "signature": "s" }, { "type": "text", "text": text }]);
    Reply::json(
        200,
        &json!({ "type": "message", "role": "assistant", "content": content, "stop_reason": stop_reason, "usage": { "input_tokens": 300, "output_tokens": 40 } }),
    )
}

fn anthropic_error(status: u16, error: &Value) -> Reply {
    at_once(Reply::json(status, &json!({ "type": "error", "error": error })))
}

#[test]
fn anthropic_is_asked_as_it_documents() {
    let server = Server::start(|request| {
        let body = request.json();
        let is_valid = request.path == "/v1/messages"
            && request.header("x-api-key") == Some("a-test-key")
            && request.header("anthropic-version") == Some("2023-06-01")
            && body["max_tokens"].is_u64()
            && body["system"].is_string()
            && body["messages"].as_array().unwrap().iter().all(|message| message["role"] != "system")
            && body["output_config"]["format"]["type"] == "json_schema"
            && is_accepted(&body["output_config"]["format"]["schema"], &[]);
        if is_valid {
            message(&next_text(request), "end_turn")
        } else {
            anthropic_error(400, &json!({ "message": request.body }))
        }
    });
    let home = home_for("anthropic", &server, "api_key = { env = \"KEY\" }");
    home.plan().assert_status("sealed");
    assert_eq!(home.read(&format!("{RUN}/article.raw.md")), ARTICLE);
}

#[test]
fn anthropics_stops_and_errors_are_read() {
    let overloaded = || anthropic_error(529, &json!({ "type": "overloaded_error", "message": "Overloaded" }));
    let spent = json!({ "type": "rate_limit_error", "message": "Limit", "details": { "error_code": "enforced_spend_limit_reached" } });
    let cases = [
        (message(&decision(), "max_tokens"), "failed invalid_reply", 3),
        (message(&decision(), "refusal"), "failed model_failed", 1),
        (message(&decision(), "model_context_window_exceeded"), "failed prompt_too_long", 1),
        (
            anthropic_error(400, &json!({ "message": "prompt is too long: 9 tokens > 8 maximum" })),
            "failed prompt_too_long",
            1,
        ),
        (overloaded(), "deferred unavailable", 4),
        (overloaded().with_header("x-should-retry", "false"), "deferred unavailable", 1),
        (anthropic_error(429, &spent), "failed model_failed", 1),
    ];
    for (reply, expected, requests) in cases {
        let server = Server::replying([reply]);
        home_for("anthropic", &server, "").plan().assert_status(expected);
        assert_eq!(server.requests().len(), requests, "{expected}");
    }
}

#[test]
fn ollama_is_told_never_to_shorten_a_prompt() {
    let server = Server::start(|request| {
        let message = json!({ "role": "assistant", "content": next_text(request) });
        Reply::json(
            200,
            &json!({ "message": message, "done": true, "done_reason": "stop", "prompt_eval_count": 300, "eval_count": 40 }),
        )
    });
    home_for("ollama", &server, "context_tokens = 8192").plan().assert_status("sealed");
    let request = &server.requests()[0];
    let body = request.json();
    assert_eq!(request.path, "/api/chat");
    assert_eq!([&body["truncate"], &body["shift"], &body["stream"]], [false; 3]);
    assert!(body["options"]["num_ctx"] == 8192 && is_accepted(&body["format"], &ITEM_BOUNDS), "{body:#}");
}

#[test]
fn ollamas_silent_cut_behind_the_openai_api_is_caught() {
    let server = Server::start(|request| {
        let mut answer = completion(&decision(), "stop");
        answer["system_fingerprint"] = "fp_ollama".into();
        let loaded = json!({ "models": [{ "name": "m:latest", "context_length": 2048 }] });
        Reply::json(200, if request.path == "/api/ps" { &loaded } else { &answer })
    });
    let home = home_with_model(&server, "inputs.long.file = \"long.txt\"", "");
    home.write("long.txt", "word ".repeat(2000));
    let output = home.plan().assert_status("failed prompt_too_long");
    assert_snapshot!(output.stderr, @r#"
    planning digest/2027-01-04T070000Z
    input long: 10000 bytes
    asking m (openai)
    error[prompt_too_long]: model m (openai): this is Ollama, with a window of 2048 tokens, and it may have cut a prompt of about 3750. Nothing was sealed

    hint: use provider = "ollama", which never cuts, or raise OLLAMA_CONTEXT_LENGTH on the server
      the attempt is kept in runs/digest/2027-01-04T070000Z.failed-1
    "#);
}

fn command_model(script: &str, settings: &str) -> TestHome {
    let home = TestHome::article_job(&format!(
        "{SITE}\n[model]\nprovider = \"command\"\nargv = [\"./model.sh\"]\n{settings}"
    ));
    home.script("model.sh", script);
    home.write("decision", decision());
    home.write("sections", sections());
    home
}

#[test]
fn a_command_gets_the_prompt_on_stdin_and_the_schema_in_a_file() {
    let home = command_model(
        r#"cat >prompt; if grep -q section_1 "$HANDOFF_SCHEMA_FILE"; then cat sections; else cat decision; fi"#,
        "",
    );
    home.plan().assert_status("sealed");
    assert!(home.read("prompt").contains("Tell our users what changed."));
    assert_eq!(home.read(&format!("{RUN}/article.raw.md")), ARTICLE);
}

#[test]
fn what_a_failing_command_printed_is_not_used() {
    let output = command_model("cat decision; echo 'out of memory' >&2; exit 1", "")
        .plan()
        .assert_status("failed model_failed");
    assert_snapshot!(output.stderr, @"
    planning digest/2027-01-04T070000Z
    asking ./model.sh (command)
    error[model_failed]: model ./model.sh (command): `./model.sh` exited with code 1: out of memory. Nothing was sealed

    hint: run the model's `argv` in the home, with a prompt on stdin, to see why it fails
      the attempt is kept in runs/digest/2027-01-04T070000Z.failed-1
    ");
    command_model("cat decision; sleep 600", "timeout = \"1s\"").plan().assert_status("failed time_limit");
    let output = command_model("yes", "").plan().assert_status("failed model_failed");
    assert_snapshot!(output.stderr, @"
    planning digest/2027-01-04T070000Z
    asking ./model.sh (command)
    error[model_failed]: model ./model.sh (command): `./model.sh` printed more than the limit. Nothing was sealed

    hint: run the model's `argv` in the home, with a prompt on stdin, to see why it fails
      the attempt is kept in runs/digest/2027-01-04T070000Z.failed-1
    ");
}

#[test]
fn a_missing_embedded_model_is_named() {
    let home = TestHome::article_job(&format!(
        "{SITE}\nmodel = {{ provider = \"embedded\", path = \"models/absent\" }}"
    ));
    let output = home.plan().assert_status("failed model_failed");
    assert_snapshot!(output.stderr, @"
    planning digest/2027-01-04T070000Z
    asking models/absent (embedded)
    error[model_failed]: model models/absent (embedded): cannot use the model file models/absent: No such file or directory (os error 2). Nothing was sealed

    hint: check the path; if a file is damaged, delete the model and download it again. A model is a .gguf file, or a folder with config.json, tokenizer.json, tokenizer_config.json and safetensors weights
      the attempt is kept in runs/digest/2027-01-04T070000Z.failed-1
    ");
}
