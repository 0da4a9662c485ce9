//! What the tests of both binaries share: a throwaway home, the built binaries, and a server on loopback.
//!
//! The binaries are those beside the running test, so run `cargo test --workspace`, which builds both.
//! `HANDOFF_TEST_BINARIES` names another folder, such as `target/release`, from the repository's root.

pub mod crontab;
mod database;
mod home;
mod ledger;
mod output;
pub mod scheduled;
mod server;
mod snapshot;
pub mod standins;

use std::path::{Path, PathBuf};

pub use database::Database;
pub use home::{ARTICLE, RUN, SLOT, TestHome, binaries};
#[doc(hidden)]
pub use insta;
pub use output::CommandOutput;
pub use server::{Reply, Request, Server, closed_port_url};
pub use snapshot::{MessageTable, snapshot_settings};

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(3)
        .expect("the crate is in the repository")
        .to_owned()
}

/// Polls until something that another process is doing has happened.
#[track_caller]
pub fn wait_until(what: &str, mut has_happened: impl FnMut() -> bool) {
    let deadline = std::time::Instant::now() + std::time::Duration::from_secs(120);
    while !has_happened() {
        assert!(std::time::Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
}
