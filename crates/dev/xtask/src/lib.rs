//! The parts of the manual that are made from the code. None of this is linked into either binary.

mod commands;
mod job_keys;
mod man;

use clap::Command;
use clap_complete::Shell;

pub use commands::with_subcommands;

/// A file's path and its text.
pub type File = (String, String);

pub fn command_lines() -> [Command; 2] {
    [handoff_planner::command_line(), handoff_executor::command_line()]
}

/// The pages of `docs/reference`.
pub fn reference() -> Vec<File> {
    let of_binaries =
        command_lines().map(|binary| (format!("{}.md", binary.get_name()), commands::page(binary)));
    let pages = of_binaries.into_iter().chain([("job-keys.md".into(), job_keys::page())]);
    let notice = "<!-- Made from the code by crates/dev/xtask. Do not edit. -->";
    pages.map(|(name, text)| (name, format!("{notice}\n\n{text}"))).collect()
}

/// The man pages and the completions, as they lie under a folder such as `/usr/share`.
pub fn shared_files() -> Vec<File> {
    let mut files = Vec::new();
    for mut binary in command_lines() {
        files.extend(with_subcommands(binary.clone()).iter().map(man::page));
        let name = binary.get_name().to_owned();
        for (shell, path) in [
            (Shell::Bash, format!("bash-completion/completions/{name}")),
            (Shell::Zsh, format!("zsh/vendor-completions/_{name}")),
            (Shell::Fish, format!("fish/vendor_completions.d/{name}.fish")),
        ] {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut binary, &name, &mut script);
            files.push((path, String::from_utf8_lossy(&script).into_owned()));
        }
    }
    files
}

/// A Markdown table, or nothing if there are no rows.
fn table<const COLUMNS: usize>(head: [&str; COLUMNS], rows: &[[String; COLUMNS]]) -> String {
    let line = |cells: [&str; COLUMNS]| {
        format!("| {} |\n", cells.map(|cell| cell.replace('|', r"\|").replace('\n', " ")).join(" | "))
    };
    let body: String = rows.iter().map(|row| line(row.each_ref().map(String::as_str))).collect();
    if body.is_empty() { body } else { format!("\n{}{}{body}", line(head), line(["---"; COLUMNS])) }
}

/// Help and descriptions are plain text with `code` in it. Markdown would swallow a `<word>` or a `*` elsewhere.
fn as_markdown(text: &str) -> String {
    let escaped = text.split('`').enumerate().map(|(index, piece)| match index % 2 {
        0 => piece.replace('<', r"\<").replace('*', r"\*"),
        _ => piece.to_owned(),
    });
    escaped.collect::<Vec<_>>().join("`")
}
