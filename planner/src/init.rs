//! `planner init`: starts a home with one job that works as it stands. It replaces no file.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
    process::Command,
};

use handoff_home::JOBS_FOLDER;
use handoff_schemas::{Code, Problem, Status};
use handoff_terminal::Terminal;

const JOB: &str = include_str!("../templates/digest.toml");
const NOTES: &str = include_str!("../templates/notes.md");
const FROM_NOTES: &str = r#"inputs.notes.file = "notes.md""#;
const FROM_GIT: &str = r#"inputs.commits.command = ["git", "log", "-20", "--no-merges", "--format=%s"]"#;

pub fn init(terminal: &Terminal) -> Result<Status, Problem> {
    let home = &terminal.home;
    let has_commits =
        Command::new("git").arg("-C").arg(home).args(["rev-parse", "--verify", "HEAD"]).output();
    let files = if has_commits.is_ok_and(|output| output.status.success()) {
        vec![(home.join(JOBS_FOLDER).join("digest.toml"), JOB.replace(FROM_NOTES, FROM_GIT))]
    } else {
        vec![
            (home.join(JOBS_FOLDER).join("digest.toml"), JOB.to_owned()),
            (home.join("notes.md"), NOTES.to_owned()),
        ]
    };
    for (path, text) in &files {
        let shown = path.strip_prefix(".").unwrap_or(path).display();
        match create(path, text) {
            Ok(()) => terminal.note(&format!("wrote {shown}")),
            Err(_) if path.is_file() => terminal.note(&format!("kept {shown}, which was already there")),
            Err(error) => {
                return Err(Problem::new(
                    Code::Usage,
                    format!("{shown}: {error}"),
                    "choose a folder that you may write to, with --home",
                ));
            }
        }
    }
    let enter = if home == Path::new(".") { String::new() } else { format!(" in {}", home.display()) };
    terminal.note(&format!("\nRead the job, then type{enter}:\n  planner plan digest | executor run -"));
    Ok(Status::Finished)
}

fn create(path: &Path, text: &str) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::create_new(path)?.write_all(text.as_bytes())
}
