//! `SHA256SUMS`, in the format that `sha256sum` writes and checks.

use std::collections::BTreeMap;

use handoff_schemas::{Digest, check::Files, text::quote};

use crate::SEAL_FILE;

pub fn write(files: &Files) -> String {
    files.iter().map(|(path, bytes)| format!("{}  {path}\n", Digest::of(bytes))).collect()
}

pub fn parse(bytes: &[u8]) -> Result<BTreeMap<String, Digest>, String> {
    let mut sums = BTreeMap::new();
    for (index, line) in String::from_utf8_lossy(bytes).split_terminator('\n').enumerate() {
        let wrong = |cause: &str| format!("{SEAL_FILE}, line {}: {cause}", index + 1);
        let (digest, path) = (line.split_once(' '))
            .and_then(|(digest, rest)| Some((digest.parse().ok()?, rest.strip_prefix([' ', '*'])?)))
            .ok_or_else(|| wrong("expected a SHA-256, two spaces and a path"))?;
        let path = path.strip_prefix("./").unwrap_or(path);
        if !is_run_path(path) {
            return Err(wrong(&format!("{} is not a path inside a run folder", quote(path))));
        }
        if sums.insert(path.to_owned(), digest).is_some() {
            return Err(wrong(&format!("{path} is listed twice")));
        }
    }
    Ok(sums)
}

/// A plain name, at the top or under `inputs/`. No such path can leave the folder.
fn is_run_path(path: &str) -> bool {
    let name = path.strip_prefix("inputs/").unwrap_or(path);
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}
