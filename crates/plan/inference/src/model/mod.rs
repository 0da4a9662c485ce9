//! The Llama network, over plain slices of `f32` that hold one token after another.
//!
//! Loading checks every tensor against the [`LlamaConfig`], so running cannot fail. Parallel work runs
//! in the caller's rayon pool. All vector instructions come from crates that detect the CPU at run
//! time.

mod attention;
mod block;
mod cache;
mod config;
mod layer;
mod matrix;
mod norm;
mod rope;

use rayon::prelude::*;

pub(crate) use self::{
    cache::KvCache,
    config::{LlamaConfig, Pairing},
};
use self::{layer::Layer, matrix::Matrix, norm::RmsNorm, rope::Rope};
use crate::{
    InferenceError,
    files::{TensorRole, Tensors},
    vocabulary::TokenId,
};

pub(crate) struct Llama {
    config: LlamaConfig,
    embedding: Matrix,
    layers: Vec<Layer>,
    output_norm: RmsNorm,
    /// `None` when the embedding serves for the output too.
    output: Option<Matrix>,
}

impl Llama {
    pub(crate) fn load(config: LlamaConfig, tensors: &Tensors) -> Result<Self, InferenceError> {
        tensors.refuse_unknown(config.layers)?;
        let per_token = |part| Matrix::load(tensors, &[(part, config.vocabulary_tokens)], config.width);
        Ok(Self {
            embedding: per_token(TensorRole::Embedding)?,
            layers: (0..config.layers)
                .into_par_iter()
                .map(|index| Layer::load(&config, tensors, index))
                .collect::<Result<_, _>>()?,
            output_norm: RmsNorm::load(&config, tensors, TensorRole::OutputNorm)?,
            output: if config.output_is_embedding { None } else { Some(per_token(TensorRole::Output)?) },
            config,
        })
    }

    pub(crate) fn window_tokens(&self) -> usize {
        self.config.window_tokens
    }

    /// Adds `tokens` to the cache.
    pub(crate) fn read(&self, tokens: &[TokenId], cache: &mut KvCache) {
        self.run(tokens, cache, 0);
    }

    /// Adds `tokens` to the cache, and scores each token of the vocabulary as the next.
    pub(crate) fn predict(&self, tokens: &[TokenId], cache: &mut KvCache) -> Vec<f32> {
        let state = self.run(tokens, cache, 1);
        self.output.as_ref().unwrap_or(&self.embedding).apply(&self.output_norm.apply(&state))
    }

    /// Returns the final states of the last `wanted_tokens` tokens.
    fn run(&self, tokens: &[TokenId], cache: &mut KvCache, wanted_tokens: usize) -> Vec<f32> {
        let (first_position, layer_caches) = cache.extend(tokens);
        let rope = Rope::new(&self.config, first_position..first_position + tokens.len());
        let mut states: Vec<f32> =
            tokens.iter().flat_map(|&token| self.embedding.row(token as usize)).collect();
        for (index, (layer, heads)) in self.layers.iter().zip(layer_caches).enumerate() {
            let mut queries = layer.remember(&self.config, &states, &rope, heads, first_position);
            // Later tokens look only at keys and values, so the last layer can drop the other states.
            let dropped_tokens =
                if index + 1 == self.layers.len() { tokens.len() - wanted_tokens } else { 0 };
            states.drain(..dropped_tokens * self.config.width);
            queries.drain(..dropped_tokens * self.config.query_width());
            layer.update(&self.config, &mut states, &queries, heads, first_position + dropped_tokens);
        }
        states
    }
}
