//! Kills the real binaries, resumes, and counts effects where they are received.
//!
//! A killed process loses nothing that it wrote, synced or not. Power cuts are the simulation's job.
//!
//! The long run, on release builds:
//!
//! ```sh
//! cargo build --release -p handoff-planner -p handoff-executor
//! HANDOFF_TEST_BINARIES=target/release HANDOFF_TEST_KILLS=10000 \
//!     cargo test --workspace --test crashes random_kills:: -- --nocapture
//! ```

mod audit;
mod fixture;
mod full_disk;
mod named_points;
mod points;
mod random_kills;
mod sabotage;
mod sealing;
mod steps;

use std::{env, fmt::Debug, str::FromStr};

/// A variable that makes a test longer, or gives it another seed.
fn setting<T: FromStr<Err: Debug>>(name: &str, default: T) -> T {
    env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|error| panic!("{name}: {error:?}")))
}
