//! `init --example`: one of the homes in `examples/`, whole or not at all.

use std::path::Path;

use anyhow::bail;
use handoff_cli::tell;
use handoff_schemas::text;

use super::{SCHEMAS_FOLDER, Scaffold, ScaffoldFile, example_files::FILES};
use crate::error::UsageError;

/// Where the schemas are, from an example's home in the repository.
const SCHEMAS_IN_REPOSITORY: &str = "../../schemas";
const README: &str = "README.md";
const IGNORED: &str = ".gitignore";

pub fn names() -> Vec<&'static str> {
    let mut names: Vec<_> = FILES.iter().filter_map(|(path, _)| path.split('/').next()).collect();
    names.dedup();
    names
}

/// A repository has a README and an ignore file of its own, and the example works beside those two.
pub fn scaffold(home: &Path, name: &str) -> anyhow::Result<Scaffold> {
    let taken = files_of(name).filter(|(path, bytes)| for_home(home, path, bytes).is_taken());
    let (beside, in_the_way): (Vec<_>, Vec<_>) =
        taken.map(|(path, _)| path).partition(|path| [README, IGNORED].contains(path));
    if !in_the_way.is_empty() {
        let message =
            format!("the example would need to replace {}. Nothing was written", text::list(in_the_way));
        let hint = format!("give it a folder of its own: `planner init --example {name} --home {name}`");
        bail!(UsageError::new(message, hint));
    }
    if beside.contains(&IGNORED)
        && let Some((_, lines)) = files_of(name).find(|(path, _)| *path == IGNORED)
    {
        let lines = String::from_utf8_lossy(lines).trim_end().replace('\n', "\n  ");
        tell(&format!("warning: your {IGNORED} is kept. See that it has these lines:\n  {lines}"));
    }
    let readme = if beside.contains(&README) { format!("README.{name}.md") } else { README.into() };
    let place = |path| if path == README { readme.as_str() } else { path };
    Ok(Scaffold {
        files: files_of(name).map(|(path, bytes)| for_home(home, place(path), bytes)).collect(),
        next: format!("Next, follow {}.", ScaffoldFile::new(home, &readme, "")),
    })
}

fn files_of(name: &str) -> impl Iterator<Item = (&'static str, &'static [u8])> {
    FILES.iter().filter_map(move |(path, bytes)| Some((path.strip_prefix(name)?.strip_prefix('/')?, *bytes)))
}

fn for_home(home: &Path, path: &str, bytes: &[u8]) -> ScaffoldFile {
    match str::from_utf8(bytes) {
        Ok(text) if text.starts_with("#:schema") => {
            ScaffoldFile::new(home, path, text.replacen(SCHEMAS_IN_REPOSITORY, SCHEMAS_FOLDER, 1))
        }
        _ => ScaffoldFile::new(home, path, bytes),
    }
}
