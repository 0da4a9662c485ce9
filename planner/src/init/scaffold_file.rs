//! A file that appears whole, so that one which is found later can be trusted and kept.

use std::{
    fmt, fs,
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::anyhow;
use handoff_home::read_file;
use tempfile::NamedTempFile;

use crate::error::UsageError;

pub struct ScaffoldFile {
    path: PathBuf,
    bytes: Vec<u8>,
}

impl ScaffoldFile {
    pub fn new(folder: &Path, name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        Self { path: folder.join(name), bytes: bytes.into() }
    }

    /// Whether something else has this name.
    pub fn is_taken(&self) -> bool {
        let is_the_same = || read_file(&self.path, self.bytes.len()).is_ok_and(|found| found == self.bytes);
        self.path.symlink_metadata().is_ok() && !is_the_same()
    }

    /// False if a file was already there.
    pub fn create(&self) -> anyhow::Result<bool> {
        if self.path.is_file() {
            return Ok(false);
        }
        let draft = self.draft().map_err(|error| self.unwritable(&error))?;
        draft.persist_noclobber(&self.path).map_err(|failed| self.unwritable(&failed.error))?;
        Ok(true)
    }

    pub fn replace(&self) -> anyhow::Result<()> {
        let draft = self.draft().map_err(|error| self.unwritable(&error))?;
        draft.persist(&self.path).map_err(|failed| self.unwritable(&failed.error))?;
        Ok(())
    }

    fn draft(&self) -> io::Result<NamedTempFile> {
        let folder = self.path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        // The umask narrows these.
        let mode = if self.bytes.starts_with(b"#!") { 0o777 } else { 0o666 };
        let mut draft =
            tempfile::Builder::new().permissions(fs::Permissions::from_mode(mode)).tempfile_in(folder)?;
        draft.write_all(&self.bytes)?;
        Ok(draft)
    }

    /// Only the error's kind is shown, because its text may name the temporary file.
    fn unwritable(&self, error: &io::Error) -> anyhow::Error {
        let context = |hint: &str| UsageError::new(format!("{self} cannot be written"), hint);
        match error.kind() {
            io::ErrorKind::AlreadyExists | io::ErrorKind::NotADirectory => {
                anyhow!("something else has its name, or its folder's")
                    .context(context("move that aside, or use --home"))
            }
            kind => anyhow!("{kind}").context(context("choose a folder that you may write to, with --home")),
        }
    }
}

impl fmt::Display for ScaffoldFile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.strip_prefix(".").unwrap_or(&self.path).display().fmt(formatter)
    }
}
