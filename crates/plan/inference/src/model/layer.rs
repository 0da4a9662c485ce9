//! One transformer layer: attention, then a gated feed-forward network, each added to the state.

use rayon::prelude::*;
use rten_simd::SimdUnaryOp;
use rten_vecmath::Silu;

use super::{LlamaConfig, Matrix, RmsNorm, Rope, attention::attend, cache::HeadCache};
use crate::{
    InferenceError,
    files::{LayerTensor, TensorRole, Tensors},
};

/// Matrices that take the same input are stacked, so that the threads meet less often.
pub(super) struct Layer {
    attention_norm: RmsNorm,
    query_key_value: Matrix,
    attention_output: Matrix,
    feed_forward_norm: RmsNorm,
    gate_and_up: Matrix,
    down: Matrix,
}

impl Layer {
    pub(super) fn load(
        config: &LlamaConfig,
        tensors: &Tensors,
        index: usize,
    ) -> Result<Self, InferenceError> {
        use LayerTensor::*;
        let part = |part| TensorRole::Layer(index, part);
        let width = config.width;
        let inner = config.feed_forward_width;
        let queries = config.query_width();
        let keys = config.key_width();
        let query_key_value = [(part(Query), queries), (part(Key), keys), (part(Value), keys)];
        Ok(Self {
            attention_norm: RmsNorm::load(config, tensors, part(AttentionNorm))?,
            query_key_value: Matrix::load(tensors, &query_key_value, width)?,
            attention_output: Matrix::load(tensors, &[(part(AttentionOutput), width)], queries)?,
            feed_forward_norm: RmsNorm::load(config, tensors, part(FeedForwardNorm))?,
            gate_and_up: Matrix::load(tensors, &[(part(Gate), inner), (part(Up), inner)], width)?,
            down: Matrix::load(tensors, &[(part(Down), width)], inner)?,
        })
    }

    /// Stores the tokens' keys and values, and returns their queries.
    pub(super) fn remember(
        &self,
        config: &LlamaConfig,
        states: &[f32],
        rope: &Rope,
        heads: &mut [HeadCache],
        first_position: usize,
    ) -> Vec<f32> {
        let query_width = config.query_width();
        let key_width = config.key_width();
        let mut projected = self.query_key_value.apply(&self.attention_norm.apply(states));
        let mut queries = Vec::with_capacity(states.len() / config.width * query_width);
        for (index, token) in projected.chunks_exact_mut(query_width + 2 * key_width).enumerate() {
            let (queries_and_keys, values) = token.split_at_mut(query_width + key_width);
            rope.apply(index, queries_and_keys);
            queries.extend_from_slice(&queries_and_keys[..query_width]);
            let keys = queries_and_keys[query_width..].chunks_exact(config.head_width);
            for ((head, key), value) in heads.iter_mut().zip(keys).zip(values.chunks_exact(config.head_width))
            {
                head.store(first_position + index, key, value);
            }
        }
        queries
    }

    /// Turns `states` into the next layer's input. Their keys and values must be in `heads`.
    pub(super) fn update(
        &self,
        config: &LlamaConfig,
        states: &mut [f32],
        queries: &[f32],
        heads: &[HeadCache],
        first_position: usize,
    ) {
        add(states, &self.attention_output.apply(&attend(config, queries, heads, first_position)));

        let inner = config.feed_forward_width;
        let gates_and_ups = self.gate_and_up.apply(&self.feed_forward_norm.apply(states));
        let mut gated = vec![0.0; gates_and_ups.len() / 2];
        gated.par_chunks_mut(inner).zip(gates_and_ups.par_chunks(2 * inner)).for_each(|(gated, both)| {
            let (gates, ups) = both.split_at(inner);
            gated.copy_from_slice(gates);
            Silu {}.map_mut(gated);
            gated.iter_mut().zip(ups).for_each(|(gate, up)| *gate *= up);
        });
        add(states, &self.down.apply(&gated));
    }
}

fn add(states: &mut [f32], changes: &[f32]) {
    states.iter_mut().zip(changes).for_each(|(state, change)| *state += change);
}
