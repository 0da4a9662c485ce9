//! The keys and values of the tokens read so far.
//!
//! They are kept as `f16`, in pages that are allocated when first needed and never moved, so memory
//! follows the longest conversation and not the window.

use half::{f16, slice::HalfFloatSliceExt};

use super::LlamaConfig;
use crate::vocabulary::TokenId;

/// A page of keys, widened to `f32`, then fits a core's first or second cache.
pub(super) const PAGE_TOKENS: usize = 128;

pub(crate) struct KvCache {
    tokens: Vec<TokenId>,
    /// For each layer, its key-value heads.
    layers: Vec<Vec<HeadCache>>,
}

impl KvCache {
    pub(crate) fn new(config: &LlamaConfig) -> Self {
        let layer = || (0..config.key_value_heads).map(|_| HeadCache::default()).collect();
        Self { tokens: Vec::new(), layers: (0..config.layers).map(|_| layer()).collect() }
    }

    /// Forgets everything from the first token that differs from `prompt`, and counts what is left.
    pub(crate) fn keep_prefix_of(&mut self, prompt: &[TokenId]) -> usize {
        let shared = self.tokens.iter().zip(prompt).take_while(|(cached, wanted)| cached == wanted).count();
        self.tokens.truncate(shared);
        shared
    }

    /// Returns the position of the first of `tokens`, and the layers in which to store them.
    pub(super) fn extend(&mut self, tokens: &[TokenId]) -> (usize, &mut [Vec<HeadCache>]) {
        let first_position = self.tokens.len();
        self.tokens.extend_from_slice(tokens);
        (first_position, &mut self.layers)
    }
}

#[derive(Default)]
pub(super) struct HeadCache {
    pages: Vec<CachePage>,
}

/// Both matrices are laid out as the right side of their product, which spares a transposition.
/// Places past the last token hold zeros or forgotten tokens.
pub(super) struct CachePage {
    /// A column for each token.
    pub keys: Vec<f16>,
    /// A row for each token.
    pub values: Vec<f16>,
}

impl HeadCache {
    pub(super) fn pages(&self) -> &[CachePage] {
        &self.pages
    }

    /// Every earlier position must have been stored.
    pub(super) fn store(&mut self, position: usize, key: &[f32], value: &[f32]) {
        let page = position / PAGE_TOKENS;
        let place = position % PAGE_TOKENS;
        let width = key.len();
        if page == self.pages.len() {
            let blank = vec![f16::ZERO; PAGE_TOKENS * width];
            self.pages.push(CachePage { keys: blank.clone(), values: blank });
        }
        let CachePage { keys, values } = &mut self.pages[page];
        values[place * width..][..width].convert_from_f32_slice(value);
        for (row, number) in keys.chunks_exact_mut(PAGE_TOKENS).zip(key) {
            row[place] = f16::from_f32(*number);
        }
    }
}
