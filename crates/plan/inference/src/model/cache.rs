//! The keys and values of the tokens read so far.
//!
//! They are kept as `f16`, in pages that are allocated when first needed and never moved, so memory
//! follows the longest conversation and not the window.

use half::{f16, slice::HalfFloatSliceExt};

use super::Config;
use crate::vocabulary::Token;

/// A page of keys, widened to `f32`, then fits a core's first or second cache.
pub(super) const PAGE_TOKENS: usize = 128;

pub(crate) struct Cache {
    tokens: Vec<Token>,
    /// For each layer, its key-value heads.
    layers: Vec<Vec<HeadCache>>,
}

impl Cache {
    pub(crate) fn new(config: &Config) -> Self {
        let layer = || (0..config.key_value_heads).map(|_| HeadCache::default()).collect();
        Self { tokens: Vec::new(), layers: (0..config.layers).map(|_| layer()).collect() }
    }

    /// Forgets everything from the first token that differs from `prompt`, and counts what is left.
    pub(crate) fn keep_prefix_of(&mut self, prompt: &[Token]) -> usize {
        let shared = self.tokens.iter().zip(prompt).take_while(|(cached, wanted)| cached == wanted).count();
        self.tokens.truncate(shared);
        shared
    }

    /// Returns the position of the first of `tokens`, and the layers in which to store them.
    pub(super) fn extend(&mut self, tokens: &[Token]) -> (usize, &mut [Vec<HeadCache>]) {
        let first_position = self.tokens.len();
        self.tokens.extend_from_slice(tokens);
        (first_position, &mut self.layers)
    }
}

#[derive(Default)]
pub(super) struct HeadCache {
    pages: Vec<Page>,
}

/// Both matrices are laid out as the right side of their product, which spares a transposition.
/// Places past the last token hold zeros or forgotten tokens.
pub(super) struct Page {
    /// A column for each token.
    pub keys: Vec<f16>,
    /// A row for each token.
    pub values: Vec<f16>,
}

impl HeadCache {
    pub(super) fn pages(&self) -> &[Page] {
        &self.pages
    }

    /// Every earlier position must have been stored.
    pub(super) fn store(&mut self, position: usize, key: &[f32], value: &[f32]) {
        let (page, place, width) = (position / PAGE_TOKENS, position % PAGE_TOKENS, key.len());
        if page == self.pages.len() {
            let blank = vec![f16::ZERO; PAGE_TOKENS * width];
            self.pages.push(Page { keys: blank.clone(), values: blank });
        }
        let Page { keys, values } = &mut self.pages[page];
        values[place * width..][..width].convert_from_f32_slice(value);
        for (row, number) in keys.chunks_exact_mut(PAGE_TOKENS).zip(key) {
            row[place] = f16::from_f32(*number);
        }
    }
}
