//! A few rows that take each step together, so that a step is one short loop and is chosen once for them all.
//!
//! The fault that comes out is the one that a row at a time would meet. A step that fails on a row drops it
//! and those after it; the rest go on, so any later fault is in an earlier row, and takes its place.

use crate::{
    fault::{Fault, Outcome},
    value::Cell,
};

/// Few enough to stay in a core's first cache.
const CELLS_MAX: usize = 512;

/// A row's place in its piece, from 0.
pub type Place = u32;
pub type Verdict = Result<(), (Place, Fault)>;

pub struct Batch<'a> {
    width: usize,
    /// Row after row, with room for all that it may hold.
    cells: Vec<Cell<'a>>,
    places: Vec<Place>,
    fault: Option<(Place, Fault)>,
}

impl<'a> Batch<'a> {
    pub fn new(width: usize) -> Self {
        Self::with_room(CELLS_MAX.div_ceil(width.max(1)), width)
    }

    pub fn with_room(rows_max: usize, width: usize) -> Self {
        let width = width.max(1);
        Self { width, cells: vec![None; rows_max * width], places: Vec::with_capacity(rows_max), fault: None }
    }

    pub fn count(&self) -> usize {
        self.places.len()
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
    pub fn keep_next(&mut self, place: Place) {
        self.places.push(place);
    }

    /// Both of those, for a batch that is not full.
    #[inline(always)]
    pub fn add(&mut self, place: Place) -> &mut [Cell<'a>] {
        let start = self.count() * self.width;
        self.keep_next(place);
        &mut self.cells[start..][..self.width]
    }

    pub fn clear(&mut self) {
        self.places.clear();
    }

    #[inline]
    pub fn rows(&self) -> impl Iterator<Item = &[Cell<'a>]> {
        self.cells[..self.count() * self.width].chunks_exact(self.width)
    }

    #[inline]
    pub fn column(&self, at: usize) -> impl Iterator<Item = &Cell<'a>> {
        let (cells, width) = (&self.cells[at..], self.width);
        (0..self.count()).map(move |row| &cells[row * width])
    }

    /// Never inlined: in a function of its own, the loop has the processor's registers to itself.
    #[inline(never)]
    pub fn each(&mut self, mut step: impl FnMut(&mut [Cell<'a>], Place) -> Outcome<()>) {
        // Zipped chunks compile to a loop that is three times as long.
        let (mut rest, width) = (&mut self.cells[..], self.width);
        for (index, &place) in self.places.iter().enumerate() {
            let row;
            (row, rest) = rest.split_at_mut(width);
            if let Err(fault) = step(row, place) {
                self.fault = Some((place, fault));
                return self.places.truncate(index);
            }
        }
    }

    pub fn retain(&mut self, mut keeps: impl FnMut(&[Cell<'a>], Place) -> Outcome<bool>) {
        let (width, mut kept) = (self.width, 0);
        for index in 0..self.count() {
            let (row, place) = (index * width..(index + 1) * width, self.places[index]);
            match keeps(&self.cells[row.clone()], place) {
                Ok(true) if kept == index => kept += 1,
                Ok(true) => {
                    self.cells.copy_within(row, kept * width);
                    self.places[kept] = place;
                    kept += 1;
                }
                Ok(false) => {}
                Err(fault) => {
                    self.fault = Some((place, fault));
                    break;
                }
            }
        }
        self.places.truncate(kept);
    }

    /// Takes the fault, if a step has met one. It comes after any that the remaining rows go on to meet.
    pub fn verdict(&mut self) -> Verdict {
        self.fault.take().map_or(Ok(()), Err)
    }
}
