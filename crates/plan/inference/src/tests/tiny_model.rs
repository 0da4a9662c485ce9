//! Writes the same two-layer model with random weights in each supported format.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use candle_core::{
    DType, Device, Tensor,
    quantized::{
        GgmlDType, QTensor,
        gguf_file::{self, Value as Gguf},
    },
};
use rand::{Rng, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;

use crate::ModelSource;

pub const WINDOW_TOKENS: usize = 160;
const WIDTH: usize = 64;
const HEAD_WIDTH: usize = 16;
const CONTROLS: [&str; 2] = ["<|im_start|>", "<|im_end|>"];
/// `Ċ` is how byte-level tokenizers spell a newline.
const MERGES: [&str; 2] = ["Ċ Ċ", "a b"];
const TEMPLATE: &str = "{% for message in messages %}<|im_start|>{{ message.role }}\n\
    {{ message.content.strip() }}{{ eos_token }}{% endfor %}\
    {% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}";

pub struct TinyModel(TempDir);

impl TinyModel {
    pub fn new() -> Self {
        let model = Self(TempDir::new().unwrap());
        let spellings = spellings();
        model.write_json(
            "config.json",
            &json!({
                "model_type": "llama", "num_hidden_layers": 2, "hidden_size": WIDTH, "intermediate_size": 32,
                "num_attention_heads": 4, "num_key_value_heads": 2, "vocab_size": spellings.len(),
                "max_position_embeddings": WINDOW_TOKENS, "rms_norm_eps": 1e-5, "rope_theta": 500,
            }),
        );
        model.write_json(
            "tokenizer_config.json",
            &json!({ "chat_template": TEMPLATE, "eos_token": CONTROLS[1] }),
        );
        let controls = [0, 1].map(|id| {
            json!({
                "id": id, "content": CONTROLS[id], "special": true,
                "single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
            })
        });
        let bytes = json!({ "type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true });
        let ids: Value = spellings.into_iter().zip(0..).collect();
        model.write_json(
            "tokenizer.json",
            &json!({
                "added_tokens": controls, "pre_tokenizer": bytes, "decoder": bytes,
                "model": { "type": "BPE", "vocab": ids, "merges": MERGES },
            }),
        );
        write_safetensors(&model.file("model.safetensors"), &weights(), DType::F32);
        model
    }

    pub fn source(&self) -> ModelSource {
        ModelSource::Path(self.0.path().to_owned())
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Sets the value at a JSON pointer, whose parent must exist.
    pub fn set(&self, name: &str, pointer: &str, value: Value) {
        let mut content: Value = serde_json::from_slice(&fs::read(self.file(name)).unwrap()).unwrap();
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        content.pointer_mut(parent).unwrap()[key] = value;
        self.write_json(name, &content);
    }

    /// Replaces the single file of weights with one shard in BF16 and one in F16.
    pub fn shard(&self) {
        fs::remove_file(self.file("model.safetensors")).unwrap();
        let weights = weights();
        let (first, second) = weights.split_at(weights.len() / 2);
        let mut weight_map = json!({});
        for (name, weights, format) in
            [("1.safetensors", first, DType::BF16), ("2.safetensors", second, DType::F16)]
        {
            write_safetensors(&self.file(name), weights, format);
            weights.iter().for_each(|weight| weight_map[&weight.name] = name.into());
        }
        self.write_json("model.safetensors.index.json", &json!({ "weight_map": weight_map }));
    }

    /// Writes `model.gguf`, with `changes` to its metadata.
    pub fn gguf(&self, format: GgmlDType, changes: &[(&str, Gguf)]) -> ModelSource {
        let text = |text: &str| Gguf::String(text.into());
        let spellings = spellings();
        let kinds = (0..spellings.len()).map(|id| Gguf::I32(if id < CONTROLS.len() { 3 } else { 1 }));
        let mut metadata = vec![
            ("general.architecture", text("llama")),
            ("llama.block_count", Gguf::U32(2)),
            ("llama.context_length", Gguf::U32(WINDOW_TOKENS as u32)),
            ("llama.embedding_length", Gguf::U32(WIDTH as u32)),
            ("llama.feed_forward_length", Gguf::U32(32)),
            ("llama.attention.head_count", Gguf::U32(4)),
            ("llama.attention.head_count_kv", Gguf::U32(2)),
            ("llama.attention.layer_norm_rms_epsilon", Gguf::F32(1e-5)),
            ("llama.rope.freq_base", Gguf::F32(500.0)),
            ("tokenizer.ggml.pre", text("smollm")),
            ("tokenizer.ggml.tokens", Gguf::Array(spellings.iter().map(|spelling| text(spelling)).collect())),
            ("tokenizer.ggml.token_type", Gguf::Array(kinds.collect())),
            ("tokenizer.ggml.merges", Gguf::Array(MERGES.map(text).into())),
            ("tokenizer.ggml.eos_token_id", Gguf::U32(1)),
            ("tokenizer.chat_template", text(TEMPLATE)),
        ];
        metadata.retain(|(key, _)| changes.iter().all(|(changed, _)| changed != key));
        let metadata: Vec<_> = metadata.iter().chain(changes).map(|(key, value)| (*key, value)).collect();

        let tensors: Vec<_> = weights().into_iter().map(|weight| weight.for_gguf(format)).collect();
        let tensors: Vec<_> = tensors.iter().map(|(name, tensor)| (name.as_str(), tensor)).collect();
        let file = self.file("model.gguf");
        gguf_file::write(&mut File::create(&file).unwrap(), &metadata, &tensors).unwrap();
        ModelSource::Path(file)
    }

    fn write_json(&self, name: &str, content: &Value) {
        fs::write(self.file(name), content.to_string()).unwrap();
    }
}

fn spellings() -> Vec<String> {
    let mut bytes: Vec<String> = ByteLevel::alphabet().into_iter().map(String::from).collect();
    bytes.sort();
    CONTROLS
        .map(String::from)
        .into_iter()
        .chain(bytes)
        .chain(MERGES.map(|pair| pair.replace(' ', "")))
        .collect()
}

struct Weight {
    name: String,
    gguf_name: String,
    numbers: Tensor,
}

impl Weight {
    fn for_gguf(self, format: GgmlDType) -> (String, QTensor) {
        let mut numbers = self.numbers;
        if self.name.contains("q_proj") || self.name.contains("k_proj") {
            // Brings the rows that rotate together next to each other.
            let halves = numbers.reshape(((), 2, HEAD_WIDTH / 2, WIDTH)).unwrap();
            numbers = halves.transpose(1, 2).unwrap().reshape(((), WIDTH)).unwrap();
        }
        let format = if numbers.rank() == 1 { GgmlDType::F32 } else { format };
        (self.gguf_name, QTensor::quantize(&numbers, format).unwrap())
    }
}

fn weights() -> Vec<Weight> {
    let mut random = StdRng::seed_from_u64(7);
    let mut weight = |name: &str, gguf_name: &str, shape: &[usize]| {
        let range = if shape.len() == 1 { 0.5..1.5 } else { -0.25..0.25 };
        let numbers: Vec<f32> =
            (0..shape.iter().product()).map(|_| random.random_range(range.clone())).collect();
        let numbers = Tensor::from_vec(numbers, shape, &Device::Cpu).unwrap();
        Weight { name: format!("{name}.weight"), gguf_name: format!("{gguf_name}.weight"), numbers }
    };
    let tokens = spellings().len();
    let mut weights = vec![
        weight("model.embed_tokens", "token_embd", &[tokens, WIDTH]),
        weight("model.norm", "output_norm", &[WIDTH]),
        weight("lm_head", "output", &[tokens, WIDTH]),
    ];
    for layer in 0..2 {
        for (name, gguf_name, shape) in [
            ("input_layernorm", "attn_norm", &[WIDTH][..]),
            ("self_attn.q_proj", "attn_q", &[WIDTH, WIDTH]),
            ("self_attn.k_proj", "attn_k", &[2 * HEAD_WIDTH, WIDTH]),
            ("self_attn.v_proj", "attn_v", &[2 * HEAD_WIDTH, WIDTH]),
            ("self_attn.o_proj", "attn_output", &[WIDTH, WIDTH]),
            ("post_attention_layernorm", "ffn_norm", &[WIDTH]),
            ("mlp.gate_proj", "ffn_gate", &[32, WIDTH]),
            ("mlp.up_proj", "ffn_up", &[32, WIDTH]),
            ("mlp.down_proj", "ffn_down", &[WIDTH, 32]),
        ] {
            weights.push(weight(
                &format!("model.layers.{layer}.{name}"),
                &format!("blk.{layer}.{gguf_name}"),
                shape,
            ));
        }
    }
    weights
}

fn write_safetensors(file: &Path, weights: &[Weight], format: DType) {
    let tensors =
        weights.iter().map(|weight| (&weight.name, weight.numbers.to_dtype(format).unwrap())).collect();
    candle_core::safetensors::save(&tensors, file).unwrap();
}
