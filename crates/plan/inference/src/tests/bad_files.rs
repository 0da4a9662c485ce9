//! A model that is damaged or not supported is refused with the file's name and the cause.

use std::fs;

use candle_core::quantized::{GgmlDType, gguf_file::Value as Gguf};
use serde_json::{Value, json};

use super::tiny_model::TinyModel;
use crate::{Generator, ModelSource};

#[track_caller]
fn assert_refused(source: &ModelSource, file: &str, cause: &str) {
    let Err(error) = Generator::load(source, Some(1)) else { panic!("loaded despite {cause:?} in {file}") };
    let message = error.to_string();
    assert!(message.contains(file) && message.contains(cause), "expected {file} and {cause:?}: {message}");
}

#[test]
fn a_file_that_is_cut_short_or_missing_is_named() {
    let model = TinyModel::new();
    let gguf = model.gguf(GgmlDType::Q8_0, &[]);
    for name in ["model.gguf", "model.safetensors", "tokenizer.json", "tokenizer_config.json", "config.json"]
    {
        let source = if name == "model.gguf" { gguf.clone() } else { model.source() };
        let whole = fs::read(model.file(name)).unwrap();
        for length in [0, 5, 100, whole.len() / 2, whole.len() - 40] {
            fs::write(model.file(name), &whole[..length]).unwrap();
            assert_refused(&source, name, "cannot use");
        }
        fs::remove_file(model.file(name)).unwrap();
        assert_refused(&source, name, "cannot use");
    }
}

#[test]
fn a_file_of_another_kind_is_not_taken_for_weights() {
    let model = TinyModel::new();
    assert_refused(&ModelSource::Path(model.file("model.safetensors")), "model.safetensors", "GGUF header");
    fs::write(model.file("model.safetensors"), "version https://git-lfs.github.com/spec/v1\n").unwrap();
    assert_refused(&model.source(), "model.safetensors", "safetensors header");
}

#[test]
fn settings_that_cannot_be_followed_are_named() {
    let config = "config.json";
    let chat = "tokenizer_config.json";
    let tokenizer = "tokenizer.json";
    for (file, pointer, value, cause) in [
        (config, "/model_type", json!("qwen2"), "the architecture \"qwen2\" is not supported"),
        (config, "/rope_scaling", json!({ "rope_type": "llama3" }), "rope_scaling"),
        (config, "/rope_parameters", json!({ "rope_type": "yarn" }), "yarn"),
        (config, "/attention_bias", json!(true), "attention_bias"),
        (config, "/hidden_act", json!("gelu"), "gelu"),
        (config, "/num_attention_heads", json!(0), "number of heads is 0"),
        (config, "/num_key_value_heads", json!(3), "divide evenly"),
        (chat, "/chat_template", Value::Null, "without a chat template"),
        (chat, "/chat_template", json!("{% generation %}"), "this chat template"),
        (chat, "/chat_template", json!("{{ strftime_now('%Y') }}"), "strftime_now"),
        (tokenizer, "/decoder", json!({ "type": "Fuse" }), "byte-level BPE"),
        (tokenizer, "/pre_tokenizer/add_prefix_space", json!(true), "alters plain text"),
        (tokenizer, "/model/vocab/extra", json!(9999), "token 9999"),
    ] {
        let model = TinyModel::new();
        model.set(file, pointer, value);
        assert_refused(&model.source(), file, cause);
    }
}

#[test]
fn weights_must_be_those_that_the_config_describes() {
    for (pointer, value, cause) in [
        ("/num_hidden_layers", 1, "`model.layers.1.input_layernorm.weight` is not supported"),
        ("/num_hidden_layers", 3, "`model.layers.2.input_layernorm.weight` is missing"),
        ("/intermediate_size", 64, "has the shape [32, 64]"),
    ] {
        let model = TinyModel::new();
        model.set("config.json", pointer, json!(value));
        assert_refused(&model.source(), "model.safetensors", cause);
    }
}

#[test]
fn a_shard_must_be_in_the_models_folder() {
    let model = TinyModel::new();
    model.shard();
    model.set("model.safetensors.index.json", "/weight_map/lm_head.weight", json!("../other.safetensors"));
    assert_refused(&model.source(), "index.json", "not a plain file name");
}

#[test]
fn gguf_settings_that_cannot_be_followed_are_named() {
    let model = TinyModel::new();
    for (key, value, cause) in [
        ("general.architecture", Gguf::String("gemma".into()), "gemma"),
        ("general.alignment", Gguf::U32(0), "alignment"),
        ("llama.rope.scaling.type", Gguf::String("yarn".into()), "rope scaling (yarn)"),
        ("llama.expert_count", Gguf::U32(8), "llama.expert_count"),
        ("llama.block_count", Gguf::String("two".into()), "`llama.block_count` has the wrong type"),
    ] {
        assert_refused(&model.gguf(GgmlDType::F16, &[(key, value)]), "model.gguf", cause);
    }
}

#[test]
fn a_gguf_file_with_other_word_rules_needs_its_own_tokenizer_beside_it() {
    let model = TinyModel::new();
    let gguf = model.gguf(GgmlDType::F16, &[("tokenizer.ggml.pre", Gguf::String("llama-bpe".into()))]);
    assert!(Generator::load(&gguf, Some(1)).is_ok());
    model.set("tokenizer.json", "/model/vocab/ab", json!(5));
    assert_refused(&gguf, "tokenizer.json", "not those of the GGUF file");
    fs::remove_file(model.file("tokenizer.json")).unwrap();
    assert_refused(&gguf, "model.gguf", "tokenizer.json beside the file");
}
