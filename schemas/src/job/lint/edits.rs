//! Lints `kind = "edit"`.

use super::{LintResult, few, ordered, require, steps::input_named};
use crate::{
    check::is_hidden,
    job::{InputSource, Job},
};

const PATH_BYTES_MAX: usize = 1000;

pub(super) fn job(job: &Job) -> LintResult {
    for (name, edit) in &job.edits {
        let key = format!("artifacts.{name}.files");
        require(
            !edit.files.is_empty(),
            &key,
            "the edit has no file",
            r#"add "CHANGELOG.md" = "inputs.changelog""#,
        )?;
        few(&key, edit.files.len())?;
        for (path, from) in &edit.files {
            let key = format!("{key}.{path}");
            require(
                is_inside_a_work_tree(path),
                &key,
                "expected a file's path inside the repository, and outside `.git`",
                r#"write it as "docs/index.md""#,
            )?;
            let input = input_named(&key, from, job)?;
            let is_whole =
                !(input.has_items() || input.main_text || input.optional || input.max_bytes.is_some());
            require(
                is_whole && !matches!(input.source(), InputSource::Read(_)),
                &key,
                format!("an edit starts from the whole file, and `{from}` may show less"),
                "give the file an input with only `file`, `url` or `command`",
            )?;
        }
        let key = format!("artifacts.{name}.lines");
        ordered(&key, edit.lines)?;
        require(edit.lines.most() > 0, &key, "an edit changes at least one line", "raise `max`")?;
    }
    Ok(())
}

fn is_inside_a_work_tree(path: &str) -> bool {
    // Windows opens `.git` by these names too, and by any that has dots or spaces after them.
    let is_gits = |part: &str| [".git", "git~1"].iter().any(|name| part.eq_ignore_ascii_case(name));
    let is_plain = |part: &str| {
        let name = part.split(':').next().unwrap_or_default().trim_end_matches(['.', ' ']);
        !name.is_empty() && !is_gits(name) && part.trim() == part
    };
    path.len() <= PATH_BYTES_MAX
        && path.split('/').all(is_plain)
        && !path.contains(|c: char| c.is_control() || is_hidden(c) || "\\\"".contains(c))
}
