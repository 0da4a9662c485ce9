//! All chance comes from one seeded generator, so a seed replays exactly.

use std::{
    cell::{Cell, RefCell},
    ops::RangeBounds,
};

use fastrand::Rng;

pub struct Dice {
    pub generator: RefCell<Rng>,
    pub is_stormy: Cell<bool>,
}

impl Dice {
    /// With faults turned off.
    pub fn new(generator: Rng) -> Self {
        Self { generator: RefCell::new(generator), is_stormy: Cell::default() }
    }

    pub fn roll(&self, range: impl RangeBounds<u32>) -> u32 {
        self.generator.borrow_mut().u32(range)
    }

    pub fn one_in(&self, times: u32) -> bool {
        self.roll(..times) == 0
    }

    /// As [`Self::one_in`], but never once faults have stopped.
    pub fn fault_one_in(&self, times: u32) -> bool {
        self.is_stormy.get() && self.one_in(times)
    }

    pub fn pick<T: Clone>(&self, choices: &[T]) -> Option<T> {
        self.generator.borrow_mut().choice(choices).cloned()
    }

    pub fn shuffle<T>(&self, items: &mut [T]) {
        self.generator.borrow_mut().shuffle(items);
    }
}
