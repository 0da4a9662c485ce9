//! The job that `init` writes: an article from the git log if there is one, and else from sample notes.

use std::{path::Path, process::Command};

use handoff_home::SHARED_FILE;
use handoff_schemas::text::shell_word;

use super::{Scaffold, ScaffoldFile};

const JOB: &str = include_str!("../../templates/digest.toml");
const SHARED: &str = include_str!("../../templates/handoff.toml");
const NOTES: &str = include_str!("../../templates/notes.md");
const FROM_NOTES: &str = r#"inputs.notes.file = "notes.md""#;
const GIT_LOG: [&str; 5] = ["git", "log", "-20", "--no-merges", "--format=- %s"];

pub fn scaffold(home: &Path) -> Scaffold {
    let reads_git_log = has_a_log(home);
    let job_text = if reads_git_log {
        JOB.replace(FROM_NOTES, &format!("inputs.commits.command = {GIT_LOG:?}"))
    } else {
        JOB.to_owned()
    };
    let job = ScaffoldFile::new(home, "jobs/digest.toml", job_text);
    // If the user has a job of that name already, nothing would read the sample notes.
    let needs_notes = !reads_git_log && !job.is_taken();
    let enter = if home == Path::new(".") {
        String::new()
    } else {
        format!("cd {}\n  ", shell_word(&home.to_string_lossy()))
    };
    let next = format!("Read {job}, then type:\n  {enter}planner plan digest | executor run -");
    let mut files = vec![job, ScaffoldFile::new(home, SHARED_FILE, SHARED)];
    if needs_notes {
        files.push(ScaffoldFile::new(home, "notes.md", NOTES));
    }
    Scaffold { files, next }
}

/// Runs the job's own command, since there are many ways to be in a repository and have no log to read.
fn has_a_log(home: &Path) -> bool {
    let [git, arguments @ ..] = GIT_LOG;
    // The home may be a folder that is yet to be made.
    let nearest = home.ancestors().find(|folder| folder.is_dir()).unwrap_or(Path::new("."));
    Command::new(git).args(arguments).current_dir(nearest).output().is_ok_and(|log| {
        log.status.success()
            && str::from_utf8(&log.stdout).is_ok_and(|text| text.contains(char::is_alphanumeric))
    })
}
