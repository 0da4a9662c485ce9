//! Causal attention over the cache. A token sees itself and earlier tokens, and nothing else.
//!
//! The softmax is built up a page at a time, so the working memory does not grow with the context.
//! The query heads that share a key-value head go together, so that each page is widened once.

use half::slice::HalfFloatSliceExt;
use rayon::prelude::*;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::NdTensorView;
use rten_vecmath::{Exp, MaxNum, Sum};

use super::{
    LlamaConfig,
    cache::{HeadCache, PAGE_TOKENS},
};

const TASK_TOKENS_MAX: usize = 64;

/// Returns the blended values, laid out as `queries` are: every head of one token, then the next.
pub(super) fn attend(
    config: &LlamaConfig,
    queries: &[f32],
    heads: &[HeadCache],
    first_position: usize,
) -> Vec<f32> {
    let token_width = config.query_width();
    let group_width = token_width / heads.len();
    let task_numbers = TASK_TOKENS_MAX * token_width;
    let mut output = vec![0.0; queries.len()];
    let tasks = output.par_chunks_mut(task_numbers).zip(queries.par_chunks(task_numbers)).enumerate();
    tasks.for_each(|(task, (output, queries))| {
        let position = first_position + task * TASK_TOKENS_MAX;
        let groups: Vec<Vec<f32>> = heads
            .par_iter()
            .enumerate()
            .map(|(group, head)| {
                let rows: Vec<&[f32]> =
                    queries.chunks(group_width).skip(group).step_by(heads.len()).collect();
                attend_group(config, &rows.concat(), head, position)
            })
            .collect();
        for (token, output) in output.chunks_mut(token_width).enumerate() {
            for (output, group) in output.chunks_mut(group_width).zip(&groups) {
                output.copy_from_slice(&group[token * group_width..][..group_width]);
            }
        }
    });
    output
}

/// `queries` has a row for each of the group's heads in each token.
fn attend_group(config: &LlamaConfig, queries: &[f32], head: &HeadCache, first_position: usize) -> Vec<f32> {
    let width = config.head_width;
    let rows = queries.len() / width;
    let rows_per_token = config.query_heads / config.key_value_heads;
    let pages = (first_position + rows / rows_per_token).div_ceil(PAGE_TOKENS);

    let gemm = GemmExecutor::new();
    let mut wide = vec![0.0; PAGE_TOKENS * width];
    let mut weights = vec![0.0; rows * PAGE_TOKENS];
    let mut softmaxes = vec![RunningSoftmax { score_max: f32::NEG_INFINITY, total: 0.0 }; rows];
    let mut blended = vec![0.0; rows * width];
    for (index, page) in head.pages()[..pages].iter().enumerate() {
        page.keys.convert_to_f32_slice(&mut wide);
        let scaled = GemmOptions { alpha: (width as f32).sqrt().recip(), ..Default::default() };
        multiply(&gemm, &mut weights, queries, &wide, width, scaled);

        let row_states = weights.chunks_mut(PAGE_TOKENS).zip(blended.chunks_mut(width)).zip(&mut softmaxes);
        for (row, ((weights, blended), softmax)) in row_states.enumerate() {
            let position = first_position + row / rows_per_token;
            let visible_tokens = (position + 1).saturating_sub(index * PAGE_TOKENS).min(PAGE_TOKENS);
            let (visible, hidden) = weights.split_at_mut(visible_tokens);
            hidden.fill(0.0);
            softmax.add(visible, blended);
        }

        page.values.convert_to_f32_slice(&mut wide);
        let added = GemmOptions { beta: 1.0, ..Default::default() };
        multiply(&gemm, &mut blended, &weights, &wide, PAGE_TOKENS, added);
    }
    for (blended, softmax) in blended.chunks_mut(width).zip(&softmaxes) {
        blended.iter_mut().for_each(|number| *number /= softmax.total);
    }
    blended
}

/// `depth` is the number of columns of `left` and of rows of `right`.
fn multiply(
    gemm: &GemmExecutor,
    output: &mut [f32],
    left: &[f32],
    right: &[f32],
    depth: usize,
    options: GemmOptions<f32, f32, f32>,
) {
    let left = GemmInputA::Unpacked(NdTensorView::from_data([left.len() / depth, depth], left));
    let right = GemmInputB::Unpacked(NdTensorView::from_data([depth, right.len() / depth], right));
    gemm.gemm(output, left, right, options).expect("the buffers are sized from the same rows and pages");
}

/// Weights are relative to the highest score so far, which keeps them from overflowing.
#[derive(Clone)]
struct RunningSoftmax {
    score_max: f32,
    total: f32,
}

impl RunningSoftmax {
    /// Turns `scores` into weights, and brings what earlier pages `blended` to the same scale.
    fn add(&mut self, scores: &mut [f32], blended: &mut [f32]) {
        let page_max = MaxNum::new(scores).dispatch();
        if page_max > self.score_max {
            let fade = (self.score_max - page_max).exp();
            blended.iter_mut().for_each(|number| *number *= fade);
            *self = Self { score_max: page_max, total: self.total * fade };
        }
        scores.iter_mut().for_each(|score| *score -= self.score_max);
        Exp {}.map_mut(scores);
        self.total += Sum::new(scores).dispatch();
    }
}
