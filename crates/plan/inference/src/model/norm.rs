//! Scales each token's state to a root mean square of one, then by a learnt weight.

use rten_simd::SimdOp;
use rten_vecmath::SumSquare;

use super::LlamaConfig;
use crate::{
    InferenceError,
    files::{TensorRole, Tensors},
};

pub(super) struct RmsNorm {
    weights: Vec<f32>,
    epsilon: f32,
}

impl RmsNorm {
    pub(super) fn load(
        config: &LlamaConfig,
        tensors: &Tensors,
        part: TensorRole,
    ) -> Result<Self, InferenceError> {
        let weights = tensors.find(part, &[config.width])?.read(0..config.width)?;
        Ok(Self { weights, epsilon: config.norm_epsilon })
    }

    pub(super) fn apply(&self, states: &[f32]) -> Vec<f32> {
        let mut scaled = Vec::with_capacity(states.len());
        for state in states.chunks_exact(self.weights.len()) {
            let mean_square = SumSquare::new(state).dispatch() / state.len() as f32;
            let scale = (mean_square + self.epsilon).sqrt().recip();
            scaled.extend(state.iter().zip(&self.weights).map(|(number, weight)| number * scale * weight));
        }
        scaled
    }
}
