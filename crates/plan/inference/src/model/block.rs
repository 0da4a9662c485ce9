//! Rows of numbers as 8-bit blocks (ggml's Q8_K: 256 bytes that share a scale).
//!
//! Q8_0 has finer scales, but candle converts each from `f16` through a call, which halves the speed
//! of writing. The price of a long block is that one huge number, which a model's states often
//! have, leaves the others no precision. So each block is first mixed by a Hadamard transform, which
//! spreads such a number over the whole block. The transform is its own inverse, and the dot product
//! of two mixed rows is that of the rows themselves.

pub(super) use candle_core::quantized::k_quants::{BlockQ8K as Block, GgmlType, QK_K as BLOCK_NUMBERS};

/// Pads each row of `columns` numbers with zeros to whole blocks, and mixes them.
pub(super) fn mixed(rows: &[f32], columns: usize) -> Vec<f32> {
    let padded_columns = columns.next_multiple_of(BLOCK_NUMBERS);
    let mut padded = vec![0.0; rows.len() / columns * padded_columns];
    for (row, padded) in rows.chunks_exact(columns).zip(padded.chunks_exact_mut(padded_columns)) {
        padded[..columns].copy_from_slice(row);
        padded.as_chunks_mut().0.iter_mut().for_each(hadamard);
    }
    padded
}

/// The numbers that one row's blocks stand for.
pub(super) fn unmixed(row: &[Block], columns: usize) -> Vec<f32> {
    let mut numbers = vec![0.0; row.len() * BLOCK_NUMBERS];
    Block::to_float(row, &mut numbers);
    numbers.as_chunks_mut().0.iter_mut().for_each(hadamard);
    numbers.truncate(columns);
    numbers
}

/// Each round puts the sums of neighbours in the first half, and their differences in the second.
fn hadamard(block: &mut [f32; BLOCK_NUMBERS]) {
    for _ in 0..BLOCK_NUMBERS.ilog2() {
        let before = *block;
        let (sums, differences) = block.split_at_mut(BLOCK_NUMBERS / 2);
        for ((sum, difference), [left, right]) in sums.iter_mut().zip(differences).zip(before.as_chunks().0) {
            *sum = left + right;
            *difference = left - right;
        }
    }
    let scale = (BLOCK_NUMBERS as f32).sqrt().recip();
    block.iter_mut().for_each(|number| *number *= scale);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quantised(row: &[f32]) -> Vec<Block> {
        let mut blocks = vec![Block::zeros(); row.len().div_ceil(BLOCK_NUMBERS)];
        Block::from_float(&mixed(row, row.len()), &mut blocks);
        blocks
    }

    #[test]
    fn a_huge_number_leaves_its_neighbours_their_precision() {
        let mut row: Vec<f32> = (0..300).map(|index| (index as f32).sin()).collect();
        row[7] = 200.0;
        // Unmixed, the step would be 200 / 127, and errors would reach 0.78.
        for (number, restored) in row.iter().zip(unmixed(&quantised(&row), row.len())) {
            assert!((number - restored).abs() < 0.2, "{number} became {restored}");
        }
    }

    #[test]
    fn mixing_keeps_dot_products() {
        let left: Vec<f32> = (0..300).map(|index| (index as f32).sin()).collect();
        let right: Vec<f32> = (0..300).map(|index| (index as f32 + 1.0).sin()).collect();
        let exact: f32 = left.iter().zip(&right).map(|(left, right)| left * right).sum();
        let product = Block::vec_dot(2 * BLOCK_NUMBERS, &quantised(&left), &quantised(&right));
        assert!((product / exact - 1.0).abs() < 0.01, "{product} against {exact}");
    }
}
