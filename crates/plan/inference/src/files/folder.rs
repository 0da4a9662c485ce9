//! Reads a model in the Hugging Face layout, from a folder or from the Hub.
//!
//! A setting that would change the network's arithmetic is either followed or refused by name.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use serde::Deserialize;
use serde_json::Value;

use super::{ModelFiles, Tensors, hub::HubRepository, read_json, safetensors};
use crate::{
    InferenceError,
    chat::ChatTemplate,
    error::InFile,
    model::{LlamaConfig, Pairing},
    vocabulary::{TokenId, Vocabulary},
};

const WEIGHTS: &str = "model.safetensors";
const WEIGHTS_INDEX: &str = "model.safetensors.index.json";

pub(super) enum ModelFolder {
    Local(PathBuf),
    Hub(HubRepository),
}

impl ModelFolder {
    /// The first of `names` that the model has.
    fn find(&mut self, names: &[&str]) -> Result<Option<PathBuf>, InferenceError> {
        match self {
            Self::Local(folder) => Ok(names.iter().map(|name| folder.join(name)).find(|file| file.exists())),
            Self::Hub(repository) => repository.find(names),
        }
    }

    fn require(&mut self, names: &[&str]) -> Result<PathBuf, InferenceError> {
        self.find(names)?.ok_or_else(|| match self {
            Self::Local(folder) => InferenceError::bad_model(&folder.join(names[0]), "there is no such file"),
            Self::Hub(repository) => repository.lacks(names[0]),
        })
    }
}

pub(super) fn open(mut folder: ModelFolder) -> Result<ModelFiles, InferenceError> {
    let config_file = folder.require(&["config.json"])?;
    let settings: Value = read_json(&config_file)?;
    let config = read_config(&config_file, &settings)?;

    let chat_file = folder.require(&["tokenizer_config.json"])?;
    let chat: Value = read_json(&chat_file)?;
    let template = read_template(&mut folder, &chat_file, &chat)?;

    let tokenizer_file = folder.require(&["tokenizer.json"])?;
    let tokenizer: Value = read_json(&tokenizer_file)?;
    let turn_ends = turn_ends(&settings, &chat, &tokenizer);
    let vocabulary = Vocabulary::new(&tokenizer_file, &tokenizer, config.vocabulary_tokens, &turn_ends)?;

    Ok(ModelFiles { config, vocabulary, template, tensors: list_tensors(&mut folder)? })
}

/// The part of `config.json` that gives the sizes. Defaults are those of `transformers`.
#[derive(Deserialize)]
struct Sizes {
    num_hidden_layers: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    vocab_size: usize,
    max_position_embeddings: usize,
    rms_norm_eps: f32,
    rope_theta: Option<f32>,
    /// Holds `rope_theta` from `transformers` 5 on.
    rope_parameters: Option<RopeParameters>,
    #[serde(default)]
    tie_word_embeddings: bool,
}

#[derive(Deserialize)]
struct RopeParameters {
    rope_theta: f32,
}

fn read_config(file: &Path, settings: &Value) -> Result<LlamaConfig, InferenceError> {
    if settings["model_type"] != "llama" {
        return Err(InferenceError::unsupported(
            file,
            format!("the architecture {}", settings["model_type"]),
        ));
    }
    for (pointer, supported) in [
        ("/hidden_act", Value::from("silu")),
        ("/attention_bias", Value::from(false)),
        ("/mlp_bias", Value::from(false)),
        ("/rope_scaling", Value::Null),
        ("/rope_parameters/rope_type", Value::from("default")),
        ("/rope_interleaved", Value::from(false)),
        ("/partial_rotary_factor", Value::from(1.0)),
        ("/quantization_config", Value::Null),
    ] {
        if let Some(value) =
            settings.pointer(pointer).filter(|value| !value.is_null() && **value != supported)
        {
            return Err(InferenceError::unsupported(file, format!("`{}` = {value}", &pointer[1..])));
        }
    }
    let sizes = Sizes::deserialize(settings).in_file(file)?;
    LlamaConfig {
        layers: sizes.num_hidden_layers,
        width: sizes.hidden_size,
        feed_forward_width: sizes.intermediate_size,
        query_heads: sizes.num_attention_heads,
        key_value_heads: sizes.num_key_value_heads.unwrap_or(sizes.num_attention_heads),
        head_width: sizes.head_dim.unwrap_or(sizes.hidden_size / sizes.num_attention_heads.max(1)),
        vocabulary_tokens: sizes.vocab_size,
        window_tokens: sizes.max_position_embeddings,
        norm_epsilon: sizes.rms_norm_eps,
        rope_base: sizes.rope_parameters.map(|rope| rope.rope_theta).or(sizes.rope_theta).unwrap_or(10_000.0),
        pairing: Pairing::Halves,
        output_is_embedding: sizes.tie_word_embeddings,
    }
    .checked(file)
}

fn read_template(
    folder: &mut ModelFolder,
    chat_file: &Path,
    chat: &Value,
) -> Result<ChatTemplate, InferenceError> {
    let bos_token = spelling(&chat["bos_token"]);
    let eos_token = spelling(&chat["eos_token"]);
    let source = match &chat["chat_template"] {
        Value::Array(named) => {
            named.iter().find(|entry| entry["name"] == "default").and_then(|entry| entry["template"].as_str())
        }
        single => single.as_str(),
    };
    if let Some(source) = source {
        return ChatTemplate::new(chat_file, source, bos_token, eos_token);
    }
    match folder.find(&["chat_template.jinja"])? {
        Some(file) => {
            ChatTemplate::new(&file, &fs::read_to_string(&file).in_file(&file)?, bos_token, eos_token)
        }
        None => Err(InferenceError::unsupported(chat_file, "a model without a chat template")),
    }
}

/// `tokenizer_config.json` gives a token as a string or as an object.
fn spelling(token: &Value) -> &str {
    token.as_str().or(token["content"].as_str()).unwrap_or_default()
}

/// A chat model may name its end of turn in either file, and keep its base model's in the other.
fn turn_ends(settings: &Value, chat: &Value, tokenizer: &Value) -> Vec<TokenId> {
    let numbered = &settings["eos_token_id"];
    let numbered = numbered.as_array().map_or(std::slice::from_ref(numbered), Vec::as_slice);
    let added = tokenizer["added_tokens"].as_array().into_iter().flatten();
    let named =
        added.filter(|token| token["content"] == spelling(&chat["eos_token"])).map(|token| &token["id"]);
    named.chain(numbered).filter_map(|id| TokenId::deserialize(id).ok()).collect()
}

fn list_tensors(folder: &mut ModelFolder) -> Result<Tensors, InferenceError> {
    #[derive(Deserialize)]
    struct ShardIndex {
        weight_map: BTreeMap<String, String>,
    }

    let listing = folder.require(&[WEIGHTS, WEIGHTS_INDEX])?;
    if listing.ends_with(WEIGHTS) {
        return safetensors::list(&listing, std::slice::from_ref(&listing));
    }
    let names: BTreeSet<String> = read_json::<ShardIndex>(&listing)?.weight_map.into_values().collect();
    // A shard's name becomes a path and a URL, and must not lead out of the model's folder.
    if let Some(name) = names.iter().find(|name| !super::hub::is_plain_name(name)) {
        return Err(InferenceError::bad_model(&listing, format!("{name:?} is not a plain file name")));
    }
    let shards: Vec<PathBuf> = names.iter().map(|name| folder.require(&[name])).collect::<Result<_, _>>()?;
    safetensors::list(&listing, &shards)
}
