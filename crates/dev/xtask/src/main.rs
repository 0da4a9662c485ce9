//! Writes the man pages and the shell completions of both binaries.

use std::{fs, path::PathBuf};

use anyhow::Context;
use clap::Parser;

/// Writes Handoff's man pages, and its completions for bash, zsh and fish.
#[derive(Parser)]
struct Arguments {
    /// Such as ~/.local/share
    folder: PathBuf,
}

fn main() -> anyhow::Result<()> {
    let Arguments { folder } = Arguments::parse();
    for (path, text) in handoff_manual::shared_files() {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(&folder))
            .and_then(|()| fs::write(&path, text))
            .with_context(|| format!("{} cannot be written", path.display()))?;
    }
    Ok(())
}
