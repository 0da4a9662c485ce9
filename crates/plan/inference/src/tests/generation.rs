//! The promises of `Generator::generate`. Random weights leave the grammar to do all the work.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::tiny_model::{TinyModel, WINDOW_TOKENS};
use crate::{
    ChatMessage, ChatRole, GenerateRequest, Generation, Generator, Grammar, InferenceError, LogitBias,
    PrefillProgress,
};

fn generator() -> Generator {
    Generator::load(&TinyModel::new().source(), Some(2)).unwrap()
}

fn regex(pattern: &str) -> Grammar {
    Grammar::Regex(pattern.into())
}

fn request(grammar: &Grammar) -> GenerateRequest<'_> {
    GenerateRequest {
        messages: &[],
        reply_start: "",
        grammar,
        tokens_max: 100,
        temperature: 1.0,
        repeat_penalty: 1.0,
        logit_bias: LogitBias::NONE,
        seed: 1,
        deadline: Instant::now() + Duration::from_secs(3600),
    }
}

fn reply(generator: &mut Generator, request: GenerateRequest<'_>) -> Generation {
    generator.generate(&request, &mut |_| {}).unwrap()
}

#[test]
fn json_is_compact_and_in_the_schemas_order() {
    let grammar = Grammar::JsonSchema(json!({
        "type": "object",
        "properties": {
            "z": { "enum": ["act", "skip"] },
            "a": { "type": "array", "items": { "type": "boolean" }, "minItems": 2, "maxItems": 2, "uniqueItems": true },
        },
        "required": ["a", "z"],
        "additionalProperties": false,
    }));
    let reply = reply(&mut generator(), request(&grammar));
    let parsed: Value = serde_json::from_str(&reply.text).unwrap();
    assert!(reply.complete);
    assert_eq!(reply.text, format!(r#"{{"z":{},"a":[{},{}]}}"#, parsed["z"], parsed["a"][0], parsed["a"][1]));
}

#[test]
fn a_lark_grammar_is_followed() {
    let grammar = Grammar::Lark("start: \"(\" start \")\" | \"x\"".into());
    let text = reply(&mut generator(), request(&grammar)).text;
    let depth = text.len() / 2;
    assert_eq!(text, format!("{}x{}", "(".repeat(depth), ")".repeat(depth)));
}

#[test]
fn the_model_ends_its_turn_only_where_the_grammar_matches() {
    let mut generator = generator();
    let grammar = regex("(xyz)+");
    let reply = reply(&mut generator, GenerateRequest { temperature: 5.0, ..request(&grammar) });
    assert!(reply.complete && !reply.text.is_empty());
    assert_eq!(reply.text, "xyz".repeat(reply.reply_tokens / 3));
}

#[test]
fn progress_adds_up_to_the_prompt_and_tokens_to_whole_characters() {
    let mut read = Vec::new();
    let mut note = |PrefillProgress { done, total }| read.push((done, total));
    let reply = generator().generate(&request(&regex("[α-ω]{3}")), &mut note).unwrap();
    let total = reply.prompt_tokens - 1;
    assert_eq!(read, [(0, total), (total, total)]);
    assert_eq!((reply.reply_tokens, reply.text.chars().count()), (6, 3));
}

#[test]
fn a_limit_cuts_off_even_forced_text_and_never_a_character() {
    let mut generator = generator();
    let grammar = regex("ééé");
    let cut = reply(&mut generator, GenerateRequest { tokens_max: 3, ..request(&grammar) });
    assert_eq!((cut.text.as_str(), cut.complete, cut.reply_tokens), ("é", false, 3));
    assert!(reply(&mut generator, GenerateRequest { tokens_max: 6, ..request(&grammar) }).complete);
}

#[test]
fn the_same_seed_gives_the_same_reply_and_reuses_the_prompt() {
    let mut generator = generator();
    let grammar = regex("[c-z]{10}");
    let first = reply(&mut generator, request(&grammar));
    let other = reply(&mut generator, GenerateRequest { seed: 2, ..request(&grammar) });
    let again = reply(&mut generator, request(&grammar));
    assert_ne!(other.text, first.text);
    assert_eq!(again.text, first.text);
    assert_eq!((first.cached_tokens, again.cached_tokens), (0, again.prompt_tokens - 1));
}

#[test]
fn a_reply_goes_on_from_its_start_without_reading_it_again() {
    let mut generator = generator();
    let whole = regex("[c-z]{8}");
    let half = regex("[c-z]{4}");
    let greedy = |grammar| GenerateRequest { temperature: 0.0, repeat_penalty: 2.0, ..request(grammar) };
    let expected = reply(&mut generator, greedy(&whole)).text;
    let first = reply(&mut generator, greedy(&half));
    let second = reply(&mut generator, GenerateRequest { reply_start: &first.text, ..greedy(&half) });
    assert_eq!(second.cached_tokens, second.prompt_tokens - 1);
    assert_eq!(first.text + &second.text, expected);
}

#[test]
fn the_whole_window_is_usable_and_a_longer_prompt_is_refused() {
    let mut generator = generator();
    let grammar = regex("[c-z]{10}");
    let message = |length| [ChatMessage { role: ChatRole::User, text: "x".repeat(length) }];
    let room = WINDOW_TOKENS - generator.prompt_tokens(&message(0), "").unwrap();
    let cut = reply(&mut generator, GenerateRequest { messages: &message(room - 2), ..request(&grammar) });
    assert_eq!((cut.prompt_tokens, cut.reply_tokens, cut.complete), (WINDOW_TOKENS - 2, 2, false));

    let refused =
        generator.generate(&GenerateRequest { messages: &message(room), ..request(&grammar) }, &mut |_| {});
    assert!(matches!(
        refused,
        Err(InferenceError::PromptTooLong { tokens: WINDOW_TOKENS, window: WINDOW_TOKENS })
    ));
}

#[test]
fn the_engine_works_after_a_missed_deadline_or_a_bad_grammar() {
    let mut generator = generator();
    let grammar = regex("[c-z]{4}");
    let expected = reply(&mut generator, request(&grammar)).text;
    let mut error = |request| generator.generate(&request, &mut |_| {}).unwrap_err();
    for reply_start in ["", "not yet read"] {
        let late = GenerateRequest { reply_start, deadline: Instant::now(), ..request(&grammar) };
        assert!(matches!(error(late), InferenceError::TimedOut));
    }
    let bad = [regex("("), Grammar::Lark("start: missing".into()), Grammar::JsonSchema(json!(3))];
    for grammar in &bad {
        assert!(matches!(error(request(grammar)), InferenceError::Grammar(_)), "{grammar:?}");
    }
    assert_eq!(reply(&mut generator, request(&grammar)).text, expected);
}
