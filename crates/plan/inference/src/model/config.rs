//! The sizes and constants of a Llama network, whichever file format they came from.

use std::path::Path;

use crate::{InferenceError, error::InFile};

/// Far above any real model, and low enough that no product of two sizes overflows.
const SIZE_MAX: usize = 1 << 24;

pub(crate) struct LlamaConfig {
    pub layers: usize,
    /// The numbers in one token's state.
    pub width: usize,
    pub feed_forward_width: usize,
    pub query_heads: usize,
    pub key_value_heads: usize,
    pub head_width: usize,
    pub vocabulary_tokens: usize,
    pub window_tokens: usize,
    pub norm_epsilon: f32,
    pub rope_base: f32,
    pub pairing: Pairing,
    pub output_is_embedding: bool,
}

/// Which numbers of a head rotate together. Conversion to GGUF reorders them.
#[derive(Clone, Copy)]
pub(crate) enum Pairing {
    Halves,
    Neighbours,
}

impl LlamaConfig {
    /// Refuses sizes that the network's code cannot run. `file` is where they were read.
    pub(crate) fn checked(self, file: &Path) -> Result<Self, InferenceError> {
        self.check_sense().in_file(file)?;
        Ok(self)
    }

    fn check_sense(&self) -> Result<(), String> {
        for (name, size) in [
            ("number of layers", self.layers),
            ("hidden size", self.width),
            ("feed-forward size", self.feed_forward_width),
            ("number of heads", self.query_heads),
            ("number of key-value heads", self.key_value_heads),
            ("head size", self.head_width),
            ("vocabulary size", self.vocabulary_tokens),
            ("context length", self.window_tokens),
        ] {
            if !(1..=SIZE_MAX).contains(&size) {
                return Err(format!("the {name} is {size}"));
            }
        }
        if !self.query_heads.is_multiple_of(self.key_value_heads) {
            return Err("the heads do not divide evenly among the key-value heads".into());
        }
        if !self.head_width.is_multiple_of(2) {
            return Err("the head size is odd".into());
        }
        Ok(())
    }

    pub(super) fn query_width(&self) -> usize {
        self.query_heads * self.head_width
    }

    pub(super) fn key_width(&self) -> usize {
        self.key_value_heads * self.head_width
    }
}
