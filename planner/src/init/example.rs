//! `init --example`: one of the homes in `examples/`, whole or not at all.

use std::path::Path;

use handoff_schemas::{Code, Problem, text};
use handoff_terminal::tell;

use super::{NewFile, SCHEMAS_FOLDER, Start, example_files::FILES};

/// Where the schemas are, from an example's home in the repository.
const SCHEMAS_IN_REPOSITORY: &str = "../../schemas";
const README: &str = "README.md";
const IGNORED: &str = ".gitignore";

pub fn names() -> Vec<&'static str> {
    let mut names: Vec<_> = FILES.iter().filter_map(|(path, _)| path.split('/').next()).collect();
    names.dedup();
    names
}

pub fn start(home: &Path, name: &str) -> Result<Start, Problem> {
    let own =
        FILES.iter().filter_map(|(path, bytes)| Some((path.strip_prefix(name)?.strip_prefix('/')?, *bytes)));
    let (mut files, mut in_the_way, mut readme, mut to_ignore) =
        (Vec::new(), Vec::new(), String::new(), None);
    for (path, bytes) in own {
        let mut file = for_home(home, path, bytes);
        // A repository has these two of its own, and the example works beside them.
        match (path, file.is_taken()) {
            (README, true) => file = for_home(home, &format!("README.{name}.md"), bytes),
            (IGNORED, true) => to_ignore = Some(String::from_utf8_lossy(bytes)),
            (_, true) => in_the_way.push(file.to_string()),
            (_, false) => {}
        }
        if path == README {
            readme = file.to_string();
        }
        files.push(file);
    }
    if !in_the_way.is_empty() {
        let message =
            format!("the example would need to replace {}. Nothing was written", text::list(in_the_way));
        let hint = format!("give it a folder of its own: `planner init --example {name} --home {name}`");
        return Err(Problem::new(Code::Usage, message, hint));
    }
    if let Some(lines) = to_ignore {
        let lines = lines.lines().collect::<Vec<_>>().join("\n  ");
        tell(&format!("warning: your {IGNORED} is kept. See that it has these lines:\n  {lines}"));
    }
    Ok(Start { files, next: format!("Next, follow {readme}.") })
}

fn for_home(home: &Path, path: &str, bytes: &[u8]) -> NewFile {
    match str::from_utf8(bytes) {
        Ok(text) if text.starts_with("#:schema") => {
            NewFile::new(home, path, text.replacen(SCHEMAS_IN_REPOSITORY, SCHEMAS_FOLDER, 1))
        }
        _ => NewFile::new(home, path, bytes),
    }
}
