//! The one file that `$EDITOR` is given: each title, each text, and the steps that can be dropped.
//!
//! Every heading holds the run's seal, which no text of that run can.

use std::{
    collections::HashMap,
    env,
    io::{Write, stderr},
    path::{Path, PathBuf},
    process::Command,
};

use handoff_schemas::{Code, Problem, correction::Correction, text::shell_word};
use handoff_status::review::Description;

const BYTES_MAX: usize = 16 << 20;
const STEPS: &str = "steps (delete a line to drop that step)";

/// The file is removed only once `save` has taken what it says.
pub fn edit<T>(
    run: &Description,
    resume: Option<&Path>,
    save: impl FnOnce(&Correction) -> Result<T, Problem>,
) -> Result<T, Problem> {
    let fresh = write(run);
    let path = resume.map_or_else(|| create(&fresh), |path| Ok(path.into()))?;
    let saved = open_in_editor(&path).and_then(|()| save(&read(run, &super::read_text(&path, BYTES_MAX)?)?));
    if saved.is_ok() || super::read_text(&path, BYTES_MAX).is_ok_and(|text| text == fresh) {
        // Whatever is left is only a file in the temporary folder.
        let _ = std::fs::remove_file(&path);
        return saved;
    }
    saved.map_err(|problem| {
        let again = format!("executor edit {} --resume {}", run.name, shell_word(&path.to_string_lossy()));
        Problem { hint: format!("{}\n  what you typed is kept. To go on: {again}", problem.hint), ..problem }
    })
}

fn create(contents: &str) -> Result<PathBuf, Problem> {
    let attempt = || {
        let (mut file, path) =
            tempfile::Builder::new().prefix("handoff-edit-").suffix(".md").tempfile()?.keep()?;
        file.write_all(contents.as_bytes()).map(|()| path)
    };
    attempt().map_err(|error| {
        Problem::of_file(&env::temp_dir(), &error, "set TMPDIR to a folder that you can write")
    })
}

/// As git does it, so that the variable may hold options.
fn open_in_editor(path: &Path) -> Result<(), Problem> {
    let editor = ["VISUAL", "EDITOR"].iter().find_map(|name| env::var(name).ok().filter(|it| !it.is_empty()));
    let hint = "set EDITOR, or give --artifact, --title or --drop";
    let editor = editor.ok_or_else(|| Problem::new(Code::Usage, "neither VISUAL nor EDITOR is set", hint))?;
    // Our own stdout is for one line of JSON.
    let ended = Command::new("sh")
        .args(["-c", &format!("{editor} \"$1\""), "sh"])
        .arg(path)
        .stdout(stderr())
        .status();
    match ended {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(Problem::new(
            Code::Usage,
            format!("the editor ended with {status}, so nothing was saved"),
            hint,
        )),
        Err(error) => Err(Problem::new(Code::Usage, format!("the editor did not start: {error}"), hint)),
    }
}

fn opening(run: &Description) -> String {
    format!("=== {} ", run.seal.short())
}

fn write(run: &Description) -> String {
    let (opening, saved) = (opening(run), run.pending_correction());
    let mut sheet = format!(
        "Edit {}/{} below, and leave the lines that start with === as they are.\n\n",
        run.job, run.id
    );
    for text in &run.editable.texts {
        if let Some(title) = text.title_after(saved).filter(|_| !text.is_title_fixed) {
            sheet += &format!("{opening}title of {}\n{title}\n\n", text.name);
        }
        sheet += &format!("{opening}{}\n{}\n\n", text.name, text.body_after(saved));
    }
    if !run.editable.droppable.is_empty() {
        let kept = run
            .editable
            .droppable
            .iter()
            .filter(|step| saved.is_none_or(|saved| !saved.drop.contains(*step)));
        sheet += &format!(
            "{opening}{STEPS}\n{}",
            kept.map(|step| format!("{}\n", step_line(step))).collect::<String>()
        );
    }
    sheet
}

fn step_line(step: &str) -> String {
    step.trim().replace(['\r', '\n'], " ")
}

fn read(run: &Description, sheet: &str) -> Result<Correction, Problem> {
    let refuse = |message: String| Problem::new(Code::Usage, message, "put the line back as it was");
    let (opening, sheet) = (opening(run), format!("\n{}\n", sheet.replace("\r\n", "\n")));
    let parts = sheet
        .split(&format!("\n{opening}"))
        .skip(1)
        .map(|part| part.split_once('\n').unwrap_or((part, "")))
        .collect::<Vec<_>>();
    let mut sections: HashMap<_, _> = parts.iter().map(|(heading, text)| (heading.trim(), *text)).collect();
    if sections.len() < parts.len() {
        return Err(refuse("the file has one of its === lines twice".into()));
    }
    let mut take = |heading: &str| {
        sections
            .remove(heading)
            .ok_or_else(|| refuse(format!("the file lacks the line `{opening}{heading}`")))
    };
    let mut correction = Correction::default();
    for text in &run.editable.texts {
        if text.title.is_some() && !text.is_title_fixed {
            correction.titles.insert(text.name.to_string(), take(&format!("title of {}", text.name))?.into());
        }
        correction.texts.insert(text.name.to_string(), take(&text.name)?.into());
    }
    let droppable = &run.editable.droppable;
    if !droppable.is_empty() {
        let kept: Vec<_> = take(STEPS)?.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        if let Some(new) = kept.iter().find(|line| droppable.iter().all(|step| step_line(step) != **line)) {
            return Err(refuse(format!("`{new}` is no step that was listed, and an edit cannot add one")));
        }
        correction.drop.extend(droppable.iter().filter(|step| !kept.contains(&&*step_line(step))).cloned());
    }
    sections.keys().next().map_or(Ok(correction), |heading| {
        Err(refuse(format!("the run has no text `{heading}` that can be edited")))
    })
}
