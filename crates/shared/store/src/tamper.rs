//! The ways in which a run folder can differ from its seal.

use std::{io, path::Path};

use handoff_schemas::{Code, Problem, text::quote};

use crate::SEAL_FILE;

#[derive(Debug, thiserror::Error)]
pub(crate) enum TamperError {
    #[error("{SEAL_FILE}, line {line}: expected a SHA-256, two spaces and a path")]
    MalformedLine { line: usize },
    #[error("{SEAL_FILE}, line {line}: {} is not a path inside a run folder", quote(.path))]
    PathOutside { line: usize, path: String },
    #[error("{SEAL_FILE}, line {line}: {path} is listed twice")]
    ListedTwice { line: usize, path: String },
    #[error("{} is an extra folder", quote(.0))]
    ExtraFolder(String),
    #[error("{} is a link or a special file", quote(.0))]
    SpecialFile(String),
    #[error("{} is an extra file", quote(.0))]
    ExtraFile(String),
    #[error("{0} is missing")]
    Missing(String),
    #[error("{0} has changed")]
    Changed(String),
    /// It is too large, or is no longer a regular file.
    #[error("{file} is {cause}")]
    Unfit { file: String, cause: io::Error },
}

impl TamperError {
    pub fn into_problem(self, folder: &Path) -> Problem {
        let hint = "restore the folder from a good copy, or plan a new run; a sealed run is never edited";
        Problem::new(Code::Tampered, format!("{} is not as it was sealed: {self}", folder.display()), hint)
    }
}
