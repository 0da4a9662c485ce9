//! Rotary position embedding (RoPE): turns each pair of numbers in a head by an angle that grows
//! with the token's position. The angles are worked out once for a batch and serve every layer.

use std::ops::Range;

use super::{LlamaConfig, Pairing};

pub(super) struct Rope {
    /// The sine and cosine for each pair of each token.
    angles: Vec<(f32, f32)>,
    pairs: usize,
    pairing: Pairing,
}

impl Rope {
    pub(super) fn new(config: &LlamaConfig, positions: Range<usize>) -> Self {
        let pairs = config.head_width / 2;
        let frequencies: Vec<f32> =
            (0..pairs).map(|pair| config.rope_base.powf(-(pair as f32) / pairs as f32)).collect();
        let angles = positions
            .flat_map(|position| {
                frequencies.iter().map(move |frequency| (position as f32 * frequency).sin_cos())
            })
            .collect();
        Self { angles, pairs, pairing: config.pairing }
    }

    /// Turns all `heads` of the batch's token number `index`.
    pub(super) fn apply(&self, index: usize, heads: &mut [f32]) {
        let angles = &self.angles[index * self.pairs..][..self.pairs];
        for head in heads.chunks_exact_mut(2 * self.pairs) {
            match self.pairing {
                Pairing::Halves => {
                    let (xs, ys) = head.split_at_mut(self.pairs);
                    xs.iter_mut().zip(ys).zip(angles).for_each(|((x, y), angle)| turn(x, y, *angle));
                }
                Pairing::Neighbours => {
                    let (pairs, _) = head.as_chunks_mut();
                    pairs.iter_mut().zip(angles).for_each(|([x, y], angle)| turn(x, y, *angle));
                }
            }
        }
    }
}

fn turn(x: &mut f32, y: &mut f32, (sine, cosine): (f32, f32)) {
    (*x, *y) = (*x * cosine - *y * sine, *x * sine + *y * cosine);
}
