//! A few rows that take each step together, so that a step is one short loop and is chosen once for them all.
//!
//! The error that comes out is the one that a row at a time would meet. A step that fails on a row drops it
//! and those after it; the rest go on, so any later error is in an earlier row, and takes its place.

use crate::{
    error::{RowError, RowResult},
    value::Cell,
};

/// Few enough to stay in a core's first cache.
const CELLS_MAX: usize = 512;

/// A row's index in its piece, from 0.
pub type RowIndex = u32;
pub type BatchResult = Result<(), (RowIndex, RowError)>;

pub struct Batch<'a> {
    width: usize,
    /// Row after row, with room for all that it may hold.
    cells: Vec<Cell<'a>>,
    row_indexes: Vec<RowIndex>,
    error: Option<(RowIndex, RowError)>,
}

impl<'a> Batch<'a> {
    pub fn new(width: usize) -> Self {
        Self::with_room(CELLS_MAX.div_ceil(width.max(1)), width)
    }

    pub fn with_room(rows_max: usize, width: usize) -> Self {
        let width = width.max(1);
        Self {
            width,
            cells: vec![None; rows_max * width],
            row_indexes: Vec::with_capacity(rows_max),
            error: None,
        }
    }

    pub fn count(&self) -> usize {
        self.row_indexes.len()
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.count() * self.width == self.cells.len()
    }

    /// Room for one more row, unless it is full. The cells still hold what was last there.
    #[inline(always)]
    pub fn next_row(&mut self) -> Option<&mut [Cell<'a>]> {
        let start = self.count() * self.width;
        self.cells.get_mut(start..start + self.width)
    }

    /// Makes a row of what was put in [`Batch::next_row`].
    #[inline(always)]
    pub fn keep_next(&mut self, row_index: RowIndex) {
        self.row_indexes.push(row_index);
    }

    /// Both of those, for a batch that is not full.
    #[inline(always)]
    pub fn add(&mut self, row_index: RowIndex) -> &mut [Cell<'a>] {
        let start = self.count() * self.width;
        self.keep_next(row_index);
        &mut self.cells[start..][..self.width]
    }

    pub fn clear(&mut self) {
        self.row_indexes.clear();
    }

    #[inline]
    pub fn rows(&self) -> impl Iterator<Item = &[Cell<'a>]> {
        self.cells[..self.count() * self.width].chunks_exact(self.width)
    }

    #[inline]
    pub fn column(&self, at: usize) -> impl Iterator<Item = &Cell<'a>> {
        let cells = &self.cells[at..];
        let width = self.width;
        (0..self.count()).map(move |row| &cells[row * width])
    }

    /// Never inlined: in a function of its own, the loop has the processor's registers to itself.
    #[inline(never)]
    pub fn each(&mut self, mut step: impl FnMut(&mut [Cell<'a>], RowIndex) -> RowResult<()>) {
        // Zipped chunks compile to a loop that is three times as long.
        let mut rest = &mut self.cells[..];
        let width = self.width;
        for (index, &row_index) in self.row_indexes.iter().enumerate() {
            let row;
            (row, rest) = rest.split_at_mut(width);
            if let Err(error) = step(row, row_index) {
                self.error = Some((row_index, error));
                return self.row_indexes.truncate(index);
            }
        }
    }

    pub fn retain(&mut self, mut keeps: impl FnMut(&[Cell<'a>], RowIndex) -> RowResult<bool>) {
        let width = self.width;
        let mut kept = 0;
        for index in 0..self.count() {
            let row = index * width..(index + 1) * width;
            let row_index = self.row_indexes[index];
            match keeps(&self.cells[row.clone()], row_index) {
                Ok(true) if kept == index => kept += 1,
                Ok(true) => {
                    self.cells.copy_within(row, kept * width);
                    self.row_indexes[kept] = row_index;
                    kept += 1;
                }
                Ok(false) => {}
                Err(error) => {
                    self.error = Some((row_index, error));
                    break;
                }
            }
        }
        self.row_indexes.truncate(kept);
    }

    /// Takes the error, if a step has met one. It comes after any that the remaining rows go on to meet.
    pub fn take_error(&mut self) -> BatchResult {
        self.error.take().map_or(Ok(()), Err)
    }
}
