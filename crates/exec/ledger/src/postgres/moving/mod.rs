//! Moves a ledger between files and the database, byte for byte, whole or not at all.

mod export;
mod import;

const SLOTS_A_STATEMENT: usize = 200;

#[derive(Clone, Copy, Debug, Default)]
pub struct Moved {
    pub jobs: usize,
    pub slots: usize,
    /// Without those that were there already.
    pub records: usize,
}
