//! A weight matrix, held as Q8_0: blocks of 32 bytes that share a scale.
//!
//! For a few tokens, memory is the limit, and the blocks are multiplied as they are. For many,
//! arithmetic is the limit, and a few rows at a time are widened for an `f32` kernel. The two ways
//! round differently, and neither depends on the number of threads.

use candle_core::quantized::k_quants::{BlockQ8_0, GgmlType, QK8_0};
use rayon::prelude::*;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_tensor::NdTensorView;

use crate::EngineError;
use crate::files::{Part, Tensors};

/// From this many tokens on, widening pays for itself.
const WIDEN_TOKENS_MIN: usize = 4;
/// A multiple of the height of the `f32` kernels' tiles.
const TASK_ROWS: usize = 48;
/// Loading reads this much at a time, so that a tensor is never in memory at full precision.
const LOAD_BLOCKS: usize = 2048;

pub(super) struct Matrix {
    blocks: Vec<BlockQ8_0>,
    rows: usize,
    columns: usize,
}

impl Matrix {
    /// Stacks the tensors in `parts`, each given with the number of rows that it must have.
    pub(super) fn load(
        tensors: &Tensors,
        parts: &[(Part, usize)],
        columns: usize,
    ) -> Result<Self, EngineError> {
        // Found first, so that nothing is allocated for sizes that the files do not bear out.
        let found: Vec<_> = parts
            .iter()
            .map(|&(part, rows)| tensors.find(part, &[rows, columns]))
            .collect::<Result<_, _>>()?;
        let rows = parts.iter().map(|(_, rows)| rows).sum::<usize>();
        let mut blocks = vec![BlockQ8_0::zeros(); rows * columns / QK8_0];
        let mut first_block = 0;
        for (tensor, (_, rows)) in found.into_iter().zip(parts) {
            let part = &mut blocks[first_block..][..rows * columns / QK8_0];
            first_block += part.len();
            part.par_chunks_mut(LOAD_BLOCKS).enumerate().try_for_each(|(index, blocks)| {
                let first = index * LOAD_BLOCKS * QK8_0;
                tensor
                    .read(first..first + blocks.len() * QK8_0)
                    .map(|wide| BlockQ8_0::from_float(&wide, blocks))
            })?;
        }
        Ok(Self { blocks, rows, columns })
    }

    pub(super) fn row(&self, index: usize) -> Vec<f32> {
        let mut wide = vec![0.0; self.columns];
        BlockQ8_0::to_float(&self.blocks[index * self.row_blocks()..][..self.row_blocks()], &mut wide);
        wide
    }

    /// Takes `columns` numbers for each token, and returns `rows` numbers for each.
    pub(super) fn apply(&self, inputs: &[f32]) -> Vec<f32> {
        match inputs.len() / self.columns {
            0 => Vec::new(),
            1 => self.multiply_blocks(inputs, 1),
            tokens @ ..WIDEN_TOKENS_MIN => self.by_token(&self.multiply_blocks(inputs, tokens), tokens),
            tokens => self.by_token(&self.multiply_widened(inputs, tokens), tokens),
        }
    }

    fn multiply_blocks(&self, inputs: &[f32], tokens: usize) -> Vec<f32> {
        let mut input_blocks = vec![BlockQ8_0::zeros(); tokens * self.row_blocks()];
        BlockQ8_0::from_float(inputs, &mut input_blocks);
        let mut by_row = vec![0.0; self.rows * tokens];
        self.tasks(&mut by_row, tokens).for_each(|(rows, outputs)| {
            for (row, outputs) in rows.chunks_exact(self.row_blocks()).zip(outputs.chunks_exact_mut(tokens)) {
                for (input, output) in input_blocks.chunks_exact(self.row_blocks()).zip(outputs) {
                    *output = BlockQ8_0::vec_dot(self.columns, row, input);
                }
            }
        });
        by_row
    }

    /// The weights are the product's left side, which the kernel reads without repacking.
    fn multiply_widened(&self, inputs: &[f32], tokens: usize) -> Vec<f32> {
        let inputs = NdTensorView::from_data([tokens, self.columns], inputs);
        let packed = GemmExecutor::<f32>::new().prepack_b(inputs.transposed());
        let mut by_row = vec![0.0; self.rows * tokens];
        self.tasks(&mut by_row, tokens).for_each_init(
            || (GemmExecutor::<f32>::new(), vec![0.0; TASK_ROWS * self.columns]),
            |(gemm, wide), (rows, outputs)| {
                let wide = &mut wide[..rows.len() * QK8_0];
                BlockQ8_0::to_float(rows, wide);
                let weights = NdTensorView::from_data([wide.len() / self.columns, self.columns], &*wide);
                gemm.gemm(
                    outputs,
                    GemmInputA::Unpacked(weights),
                    GemmInputB::Packed(&packed),
                    GemmOptions::default(),
                )
                .expect("the buffers are sized from the same rows and tokens");
            },
        );
        by_row
    }

    /// Pairs each run of rows with its share of the product. Idle threads steal from busy ones, so a
    /// core that another process takes holds up little.
    fn tasks<'a>(
        &'a self,
        by_row: &'a mut [f32],
        tokens: usize,
    ) -> impl IndexedParallelIterator<Item = (&'a [BlockQ8_0], &'a mut [f32])> {
        self.blocks.par_chunks(TASK_ROWS * self.row_blocks()).zip(by_row.par_chunks_mut(TASK_ROWS * tokens))
    }

    /// Transposes a product, a cache line's worth of tokens at a time.
    fn by_token(&self, by_row: &[f32], tokens: usize) -> Vec<f32> {
        const LINE_TOKENS: usize = 16;
        let mut by_token = vec![0.0; by_row.len()];
        by_token.par_chunks_mut(LINE_TOKENS * self.rows).enumerate().for_each(|(line, outputs)| {
            for (row, products) in by_row.chunks_exact(tokens).enumerate() {
                for (output, product) in
                    outputs.chunks_exact_mut(self.rows).zip(&products[line * LINE_TOKENS..])
                {
                    output[row] = *product;
                }
            }
        });
        by_token
    }

    fn row_blocks(&self) -> usize {
        self.columns / QK8_0
    }
}
