//! Tests on SmolLM2-135M-Instruct, which they download if it is not cached (260 MB).
//!
//! Run them with `cargo test --workspace --test real_model -- --ignored`.

use std::time::{Duration, Instant};

use handoff_inference::{
    ChatMessage, ChatRole, GenerateRequest, Generation, Generator, Grammar, LogitBias, ModelSource,
};
use serde_json::json;

fn generator() -> Generator {
    let source = ModelSource::Hub("HuggingFaceTB/SmolLM2-135M-Instruct".into());
    Generator::load(&source, None).unwrap_or_else(|error| panic!("{error}\nhint: {}", error.hint()))
}

fn greedy(generator: &mut Generator, question: &str, reply_start: &str, grammar: Grammar) -> Generation {
    let request = GenerateRequest {
        messages: &[ChatMessage { role: ChatRole::User, text: question.into() }],
        reply_start,
        grammar: &grammar,
        tokens_max: 60,
        temperature: 0.0,
        repeat_penalty: 1.0,
        logit_bias: LogitBias::NONE,
        seed: 0,
        deadline: Instant::now() + Duration::from_secs(1200),
    };
    generator.generate(&request, &mut |_| {}).expect("the request is valid")
}

/// The texts and counts are llama.cpp's, for the same model in F16 at temperature 0.
#[test]
#[ignore = "needs a model"]
fn greedy_replies_agree_with_llama_cpp() {
    let mut generator = generator();
    for (question, prompt_tokens, expected) in [
        ("What is the capital of France?", 37, "The capital of France is Paris."),
        ("What is 12 + 30?", 40, "12 + 30 = 42."),
        ("Count from 1 to 10.", 39, "1. 1\n2. 2\n3. 3\n4. 4\n5. 5\n6. 6\n7. 7\n8. 8\n9. 9\n10. 10"),
    ] {
        let reply = greedy(&mut generator, question, "", Grammar::Regex("(?s:.*)".into()));
        assert_eq!(
            (reply.prompt_tokens, reply.text.as_str(), reply.complete),
            (prompt_tokens, expected, true)
        );
    }
}

#[test]
#[ignore = "needs a model"]
fn the_model_chooses_within_a_schema() {
    let schema = json!({
        "type": "object",
        "properties": { "capital": { "enum": ["Berlin", "Paris", "Rome"] } },
        "required": ["capital"],
        "additionalProperties": false,
    });
    let reply = greedy(&mut generator(), "What is the capital of France?", "", Grammar::JsonSchema(schema));
    assert_eq!(reply.text, r#"{"capital":"Paris"}"#);
}

#[test]
#[ignore = "needs a model"]
fn a_free_string_in_json_is_filled_with_words() {
    let schema = json!({
        "type": "object",
        "properties": { "title": { "type": "string", "maxLength": 80 } },
        "required": ["title"],
        "additionalProperties": false,
    });
    let reply =
        greedy(&mut generator(), "Give a title for an article about cats.", "", Grammar::JsonSchema(schema));
    assert!(reply.text.starts_with(r#"{"title":""#) && reply.text.contains("Cat"), "{}", reply.text);
}

#[test]
#[ignore = "needs a model"]
fn a_growing_reply_is_read_only_once() {
    let mut generator = generator();
    let sentence = |lead: &str| Grammar::Regex(format!(r"{lead}[A-Z][a-z]*(,? [a-z]+){{3,30}}\."));
    let mut text = greedy(&mut generator, "Describe the sea.", "", sentence("")).text;
    let second = greedy(&mut generator, "Describe the sea.", &text, sentence(" "));
    assert!(second.complete);
    assert_eq!(second.cached_tokens, second.prompt_tokens - 1);

    text = format!("{text}{}\n\n", second.text);
    let third = greedy(&mut generator, "Describe the sea.", &text, sentence(""));
    // Only the last full stop and the two newlines are new.
    assert_eq!(third.cached_tokens, third.prompt_tokens - 3);
}

#[test]
#[ignore = "needs a model"]
fn a_fact_is_recalled_from_a_thousand_tokens_back() {
    let filler = "The grass is green and the sky is blue. ".repeat(100);
    let question = format!("The secret number is 48213. {filler}What is the secret number?");
    let reply =
        greedy(&mut generator(), &question, "The secret number is", Grammar::Regex(" [0-9]{5}".into()));
    assert!(reply.prompt_tokens > 1000);
    assert_eq!(reply.text, " 48213");
}
