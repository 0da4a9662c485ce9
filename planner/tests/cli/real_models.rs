//! The quick start's job, against real model servers. `.ci/run` starts them.
//!
//! The input and the seeds are fixed, so that a small model's luck is the same on every run.

use std::{env, fs};

use handoff_test_support::{RUN, TestHome, repository};
use serde_json::Value;

use crate::JOB;

const COMMITS: &str = "\
- Search inside PDF attachments
- Export reports as CSV files
- Add a dark theme to the settings page
- Fix a crash when a file name holds an accent
- Fix reminders that arrive an hour late after the clocks change
";

/// The quick start's job with another provider, in a repository that has these commits.
fn quick_start(provider: &str, url_variable: &str, more: &str) -> TestHome {
    let url = env::var(url_variable).unwrap_or_else(|_| panic!("{url_variable} names no server"));
    let job = fs::read_to_string(repository().join("examples/quickstart/jobs/digest.toml"))
        .expect("the example exists");
    let home = TestHome::new(&job);
    let model = format!(
        "provider = \"{provider}\"\nbase_url = \"{url}\"\ntemperature = 0.3\nseed = 1\nmax_reply_tokens = 400\n{more}"
    );
    home.edit(JOB, "provider = \"embedded\"", &model);
    home.edit(JOB, "HuggingFaceTB/SmolLM2-360M-Instruct", "smollm2");
    home.write("subjects", COMMITS.replace("- ", ""));
    let commit = r#"git -c user.name=t -c user.email=t@example.org commit -q --allow-empty -m "$subject""#;
    assert_eq!(
        home.shell(&format!("git init -q && while read -r subject; do {commit}; done <subjects")).code,
        Some(0)
    );
    home
}

fn seals_and_publishes(home: &TestHome) {
    // Another CPU rounds differently, so one seed's luck does not travel.
    for seed in 1..5 {
        if !matches!(home.plan().status().as_str(), "failed check_failed" | "failed invalid_reply") {
            break;
        }
        home.edit(JOB, &format!("seed = {seed}"), &format!("seed = {}", seed + 1));
    }
    home.plan().assert_status("sealed");
    home.run().assert_status("published");
    // What so small a model picks is luck. That the article is its picks, and nothing else, is not.
    let transcript = home.read(&format!("{RUN}/transcript.jsonl"));
    let call: Value =
        serde_json::from_str(transcript.lines().last().expect("a call")).expect("a line of JSON");
    let reply: Value = serde_json::from_str(call["reply"].as_str().expect("a reply")).expect("a JSON reply");
    let picks = reply["section_1"].as_array().expect("a list");
    let sources = home.json(&format!("{RUN}/article.sources.json"));
    for block in sources["blocks"].as_array().expect("a list") {
        let passage = &block["passages"][0];
        assert!(
            picks.contains(&passage["id"]) && COMMITS.contains(passage["text"].as_str().expect("a text")),
            "{block}"
        );
    }
    assert_eq!(call["tokens"]["estimated"], false, "the server counts the tokens");
}

fn refuses_a_prompt_that_does_not_fit(home: &TestHome) {
    home.write("long.txt", "One more line about the same old thing.\n".repeat(1200));
    home.edit(JOB, "inputs.commits", "inputs.long.file = \"long.txt\"\ninputs.commits");
    home.plan().assert_status("failed prompt_too_long");
}

#[test]
#[ignore = "needs llama.cpp's server, at LLAMA_CPP_URL"]
fn llama_cpp_seals_the_quick_start_through_openai() {
    seals_and_publishes(&quick_start("openai", "LLAMA_CPP_URL", ""));
}

#[test]
#[ignore = "needs llama.cpp's server, at LLAMA_CPP_URL"]
fn llama_cpp_refuses_a_prompt_that_does_not_fit() {
    refuses_a_prompt_that_does_not_fit(&quick_start("openai", "LLAMA_CPP_URL", ""));
}

#[test]
#[ignore = "needs Ollama, at OLLAMA_URL"]
fn ollama_seals_the_quick_start() {
    seals_and_publishes(&quick_start("ollama", "OLLAMA_URL", "context_tokens = 4096"));
}

#[test]
#[ignore = "needs Ollama, at OLLAMA_URL"]
fn ollama_gives_a_verdict_on_each_block() {
    let url = env::var("OLLAMA_URL").expect("OLLAMA_URL names a server");
    let judge = format!(
        "judge = {{ provider = 'ollama', name = 'smollm2', base_url = '{url}', context_tokens = 4096, seed = 1, temperature = 0.0, max_reply_tokens = 400 }}"
    );
    let note = "artifacts.note = { kind = 'message', sources = 'cited' }";
    let home = TestHome::new(&format!(
        "actions = ['act']\ninputs.log.file = 'log'\n{note}\n{judge}\n{}",
        crate::SITE
    ));
    home.write("log", COMMITS);
    home.draft(&serde_json::json!({}), &[("note", "Reports can be exported.\n")]);
    home.write("draft/note.sources.json", r#"{"blocks": [["log#2"]]}"#);
    home.seal_draft(handoff_test_support::SLOT).assert_status("sealed");
    let sources = home.json(&format!("{RUN}/note.sources.json"));
    assert!(sources["blocks"][0]["judge"]["supported"].is_boolean(), "{sources}");
}

#[test]
#[ignore = "needs Ollama, at OLLAMA_URL"]
fn ollama_refuses_a_prompt_that_does_not_fit() {
    refuses_a_prompt_that_does_not_fit(&quick_start("ollama", "OLLAMA_URL", "context_tokens = 4096"));
}
