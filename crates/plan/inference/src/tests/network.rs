//! The scores do not depend on how the tokens were batched, cached or stored.

use candle_core::quantized::GgmlDType;

use super::tiny_model::TinyModel;
use crate::{
    ModelSource,
    files::{self, ModelFiles},
    model::{KvCache, Llama},
    vocabulary::TokenId,
};

/// Rounding to eight bits moves the scores by about 0.02 of their size, and a wrong token by far more.
const ROUNDING_MAX: f32 = 0.05;

fn load(source: &ModelSource) -> (Llama, KvCache) {
    let ModelFiles { config, tensors, .. } = files::open(source).unwrap();
    let cache = KvCache::new(&config);
    (Llama::load(config, &tensors).unwrap(), cache)
}

fn tokens(count: TokenId) -> Vec<TokenId> {
    (0..count).map(|index| index * 37 % 251).collect()
}

fn scores(source: &ModelSource, tokens: &[TokenId], batch_tokens: usize) -> Vec<f32> {
    let (model, mut cache) = load(source);
    let mut batches = tokens.chunks(batch_tokens);
    let last = batches.next_back().unwrap();
    batches.for_each(|batch| model.read(batch, &mut cache));
    model.predict(last, &mut cache)
}

fn relative_distance(left: &[f32], right: &[f32]) -> f32 {
    let squares: f32 = left.iter().zip(right).map(|(left, right)| (left - right).powi(2)).sum();
    (squares / left.iter().map(|score| score * score).sum::<f32>()).sqrt()
}

#[test]
fn reading_in_batches_equals_reading_token_by_token() {
    let model = TinyModel::new();
    // More than one page of the cache, and more than one task of attention.
    let tokens = tokens(140);
    let one_by_one = scores(&model.source(), &tokens, 1);
    for batch_tokens in [3, 50, 140] {
        let distance = relative_distance(&one_by_one, &scores(&model.source(), &tokens, batch_tokens));
        assert!(distance < ROUNDING_MAX, "batches of {batch_tokens} are off by {distance}");
    }
}

#[test]
fn the_order_of_earlier_tokens_matters() {
    let model = TinyModel::new();
    let forwards = scores(&model.source(), &[5, 6, 7, 8], 4);
    let backwards = scores(&model.source(), &[7, 6, 5, 8], 4);
    assert!(relative_distance(&forwards, &backwards) > 4.0 * ROUNDING_MAX);
}

#[test]
fn forgotten_tokens_leave_no_trace() {
    let files = TinyModel::new();
    let (model, mut cache) = load(&files.source());
    let wanted = [1, 2, 3, 4, 5, 6];
    model.read(&[1, 2, 3, 9, 9, 9, 9, 9], &mut cache);
    assert_eq!(cache.keep_prefix_of(&wanted), 3);
    let distance =
        relative_distance(&model.predict(&wanted[3..], &mut cache), &scores(&files.source(), &wanted, 3));
    assert!(distance < 1e-5, "off by {distance}");
}

#[test]
fn every_format_gives_the_same_scores() {
    let model = TinyModel::new();
    let expected = scores(&model.source(), &tokens(8), 8);
    let distance = |source| relative_distance(&expected, &scores(&source, &tokens(8), 8));
    for format in [GgmlDType::F32, GgmlDType::F16, GgmlDType::Q8_0] {
        let distance = distance(model.gguf(format, &[]));
        assert!(distance < ROUNDING_MAX, "GGUF in {format:?} is off by {distance}");
    }
    model.shard();
    assert!(distance(model.source()) < ROUNDING_MAX);
}
