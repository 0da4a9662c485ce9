//! The Llama network, over plain slices of `f32` that hold one token after another.
//!
//! Loading checks every tensor against the [`Config`], so running cannot fail. Parallel work runs
//! in the caller's rayon pool. All vector instructions come from crates that detect the CPU at run
//! time.

mod attention;
mod block;
mod cache;
mod config;
mod layer;
mod matrix;
mod norm;
mod rotation;

use rayon::prelude::*;

pub(crate) use self::{
    cache::Cache,
    config::{Config, Pairing},
};
use self::{layer::Layer, matrix::Matrix, norm::Norm, rotation::Rotation};
use crate::{
    EngineError,
    files::{Part, Tensors},
    vocabulary::Token,
};

pub(crate) struct Model {
    config: Config,
    embedding: Matrix,
    layers: Vec<Layer>,
    output_norm: Norm,
    /// `None` when the embedding serves for the output too.
    output: Option<Matrix>,
}

impl Model {
    pub(crate) fn load(config: Config, tensors: &Tensors) -> Result<Self, EngineError> {
        tensors.refuse_unknown(config.layers)?;
        let per_token = |part| Matrix::load(tensors, &[(part, config.vocabulary_tokens)], config.width);
        Ok(Self {
            embedding: per_token(Part::Embedding)?,
            layers: (0..config.layers)
                .into_par_iter()
                .map(|index| Layer::load(&config, tensors, index))
                .collect::<Result<_, _>>()?,
            output_norm: Norm::load(&config, tensors, Part::OutputNorm)?,
            output: (!config.output_is_embedding).then(|| per_token(Part::Output)).transpose()?,
            config,
        })
    }

    pub(crate) fn window_tokens(&self) -> usize {
        self.config.window_tokens
    }

    /// Adds `tokens` to the cache.
    pub(crate) fn read(&self, tokens: &[Token], cache: &mut Cache) {
        self.run(tokens, cache, 0);
    }

    /// Adds `tokens` to the cache, and scores each token of the vocabulary as the next.
    pub(crate) fn predict(&self, tokens: &[Token], cache: &mut Cache) -> Vec<f32> {
        let state = self.run(tokens, cache, 1);
        self.output.as_ref().unwrap_or(&self.embedding).apply(&self.output_norm.apply(&state))
    }

    /// Returns the final states of the last `wanted_tokens` tokens.
    fn run(&self, tokens: &[Token], cache: &mut Cache, wanted_tokens: usize) -> Vec<f32> {
        let (first_position, layer_caches) = cache.extend(tokens);
        let rotation = Rotation::new(&self.config, first_position..first_position + tokens.len());
        let mut states: Vec<f32> =
            tokens.iter().flat_map(|&token| self.embedding.row(token as usize)).collect();
        for (index, (layer, heads)) in self.layers.iter().zip(layer_caches).enumerate() {
            let mut queries = layer.remember(&self.config, &states, &rotation, heads, first_position);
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
