//! A file that appears whole, so that one which is found later can be trusted and kept.

use std::{
    fmt, fs,
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use handoff_home::read_file;
use handoff_schemas::{Code, Problem};
use tempfile::NamedTempFile;

pub struct NewFile {
    path: PathBuf,
    bytes: Vec<u8>,
}

impl NewFile {
    pub fn new(folder: &Path, name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        Self { path: folder.join(name), bytes: bytes.into() }
    }

    /// Whether something else has this name.
    pub fn is_taken(&self) -> bool {
        let is_the_same = || read_file(&self.path, self.bytes.len()).is_ok_and(|found| found == self.bytes);
        self.path.symlink_metadata().is_ok() && !is_the_same()
    }

    /// False if a file was already there.
    pub fn create(&self) -> Result<bool, Problem> {
        if self.path.is_file() {
            return Ok(false);
        }
        let created = self.draft().and_then(|draft| Ok(draft.persist_noclobber(&self.path)?));
        created.map(|_| true).map_err(|error| self.problem(&error))
    }

    pub fn replace(&self) -> Result<(), Problem> {
        let replaced = self.draft().and_then(|draft| Ok(draft.persist(&self.path)?));
        replaced.map(drop).map_err(|error| self.problem(&error))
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

    fn problem(&self, error: &io::Error) -> Problem {
        let (cause, hint) = match error.kind() {
            io::ErrorKind::AlreadyExists | io::ErrorKind::NotADirectory => {
                ("something else has its name, or its folder's".into(), "move that aside, or use --home")
            }
            kind => (kind.to_string(), "choose a folder that you may write to, with --home"),
        };
        Problem::new(Code::Usage, format!("{self} cannot be written: {cause}"), hint)
    }
}

impl fmt::Display for NewFile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.strip_prefix(".").unwrap_or(&self.path).display().fmt(formatter)
    }
}
