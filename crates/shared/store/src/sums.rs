//! `SHA256SUMS`, in the format that `sha256sum` writes and checks.

use std::collections::BTreeMap;

use handoff_schemas::{
    Digest,
    check::Files,
    plan::{INPUTS_FOLDER, ITEMS_FOLDER},
};

use crate::{strip_folder, tamper::TamperError};

pub fn write(files: &Files) -> String {
    files.iter().map(|(path, bytes)| format!("{}  {path}\n", Digest::of(bytes))).collect()
}

pub fn parse(bytes: &[u8]) -> Result<BTreeMap<String, Digest>, TamperError> {
    let mut sums = BTreeMap::new();
    for (text, line) in String::from_utf8_lossy(bytes).split_terminator('\n').zip(1..) {
        let (digest, path) = split_line(text).ok_or(TamperError::MalformedLine { line })?;
        if !is_run_path(path) {
            return Err(TamperError::PathOutside { line, path: path.into() });
        }
        if sums.insert(path.to_owned(), digest).is_some() {
            return Err(TamperError::ListedTwice { line, path: path.into() });
        }
    }
    Ok(sums)
}

fn split_line(line: &str) -> Option<(Digest, &str)> {
    let (digest, rest) = line.split_once(' ')?;
    // `sha256sum --binary` writes a `*` in place of the second space.
    let path = rest.strip_prefix([' ', '*'])?;
    Some((digest.parse().ok()?, path.strip_prefix("./").unwrap_or(path)))
}

/// A plain name: at the top, under `inputs/`, or under `items/NAME/`. No such path can leave the folder.
fn is_run_path(path: &str) -> bool {
    let is_plain = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    match strip_folder(path, ITEMS_FOLDER).and_then(|rest| rest.split_once('/')) {
        Some((artifact, name)) => is_plain(artifact) && is_plain(name),
        None => is_plain(strip_folder(path, INPUTS_FOLDER).unwrap_or(path)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_written_is_read_back() {
        let files =
            Files::from([("inputs/a.txt".into(), b"a".to_vec()), ("plan.json".into(), b"{}".to_vec())]);
        let sums = parse(write(&files).as_bytes()).unwrap();
        assert_eq!(sums.len(), 2);
        assert_eq!(sums["inputs/a.txt"], Digest::of("a"));
        assert_eq!(sums["plan.json"], Digest::of("{}"));
    }

    #[test]
    fn the_other_spellings_of_sha256sum_are_read() {
        let hash = Digest::of("a");
        let sums = parse(format!("{hash} *a.md\n{hash}  ./b.md\n").as_bytes()).unwrap();
        assert_eq!(sums.keys().collect::<Vec<_>>(), ["a.md", "b.md"]);
    }

    #[test]
    fn a_bad_line_is_named() {
        let hash = Digest::of("a");
        let error =
            |second: String| parse(format!("{hash}  a.md\n{second}\n").as_bytes()).unwrap_err().to_string();
        assert_eq!(
            error("abc  b.md".into()),
            "SHA256SUMS, line 2: expected a SHA-256, two spaces and a path"
        );
        assert_eq!(error(format!("{hash}  ./a.md")), "SHA256SUMS, line 2: a.md is listed twice");
        for path in ["../a.md", "/a.md", "inputs/../a.md", ".hidden", "other/a.md"] {
            let expected = format!("SHA256SUMS, line 2: {path:?} is not a path inside a run folder");
            assert_eq!(error(format!("{hash}  {path}")), expected);
        }
    }
}
