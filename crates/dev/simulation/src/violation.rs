//! How a seed that went wrong is told.

use std::fmt;

#[derive(Debug)]
pub struct Violation<Promise> {
    pub seed: u64,
    pub promise: Promise,
    pub detail: String,
    pub history: Vec<String>,
}

impl<Promise: fmt::Debug> fmt::Display for Violation<Promise> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seed, promise, detail, history } = self;
        write!(f, "{}\nseed {seed} broke {promise:?}: {detail}", history.join("\n"))
    }
}

pub(crate) struct NameSeedOnPanic(pub u64);

impl Drop for NameSeedOnPanic {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("seed {} panicked", self.0);
        }
    }
}
