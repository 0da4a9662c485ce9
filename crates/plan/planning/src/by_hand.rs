//! A decision and artifacts that already exist: in a person's folder, or in an earlier run.

use std::path::{Path, PathBuf};

use handoff_schemas::{
    Code, Name, Problem,
    decision::{Choice, Decision},
    job::{Artifact, Job},
    json,
    plan::{PLAN_FILE, artifact_file},
    text,
};
use handoff_store::SealedRun;

use crate::attempt::{Attempt, Author, Miss};

const DECISION_FILE: &str = "decision.json";

pub(crate) struct ByHand<'a> {
    choice: Choice,
    source: Source<'a>,
}

enum Source<'a> {
    Folder(&'a Path),
    Run(&'a SealedRun),
}

impl<'a> ByHand<'a> {
    pub fn from_folder(folder: &'a Path) -> Result<Self, Problem> {
        let path = folder.join(DECISION_FILE);
        let choice = json::read(read_text(&path, json::BYTES_MAX)?.as_bytes()).map_err(|error| {
            let hint = "mend the file; docs/commands.md shows one";
            Problem::new(Code::CheckFailed, format!("{}: {error}. Nothing was sealed", path.display()), hint)
        })?;
        Ok(Self { choice, source: Source::Folder(folder) })
    }

    /// Keeps what was chosen. What the job settled then, it settles again.
    pub fn from_run(run: &'a SealedRun, job: &Job) -> Self {
        let mut choice = Choice::from(run.plan().decision.clone());
        let was_open = |id: &Name| {
            run.plan().constraints.steps.iter().any(|step| step.id == *id && step.leaves_a_choice())
        };
        choice.steps.retain(|step| {
            was_open(&step.id) || job.step(&step.id).is_some_and(|step| step.leaves_a_choice())
        });
        Self { choice, source: Source::Run(run) }
    }

    fn refuse(&self, path: PathBuf, cause: impl std::fmt::Display) -> Problem {
        let hint = match self.source {
            Source::Folder(_) => "mend the file, and run this again",
            Source::Run(_) => "it does not pass today's job as it is; repair it without --keep",
        };
        Problem::new(Code::CheckFailed, format!("{}: {cause}", path.display()), hint)
    }
}

impl Author for ByHand<'_> {
    fn decide(&mut self, attempt: &mut Attempt<'_>) -> Result<Decision, Problem> {
        let path = match self.source {
            Source::Folder(folder) => folder.join(DECISION_FILE),
            Source::Run(run) => run.folder().join(PLAN_FILE),
        };
        attempt.resolve(self.choice.clone()).map_err(|faults| self.refuse(path, faults))
    }

    fn write(
        &mut self,
        attempt: &mut Attempt<'_>,
        decision: &Decision,
        artifact: &Name,
    ) -> Result<String, Problem> {
        let file = artifact_file(artifact);
        let (path, body) = match self.source {
            Source::Folder(folder) => {
                (folder.join(&file), read_text(&folder.join(&file), Artifact::BYTES_MAX)?)
            }
            Source::Run(run) => {
                let path = run.folder().join(&file);
                let bytes = run
                    .files()
                    .get(&file)
                    .ok_or_else(|| self.refuse(path.clone(), "the run has no such artifact"))?;
                (path, String::from_utf8_lossy(bytes).into_owned())
            }
        };
        match attempt.check(decision, artifact, &body) {
            Ok(()) => Ok(body),
            Err(Miss::Refused(faults)) => Err(self.refuse(path, faults)),
            Err(Miss::Stopped(problem)) => Err(problem),
        }
    }
}

/// Reads a file to the same text whichever editor saved it.
fn read_text(path: &Path, bytes_max: usize) -> Result<String, Problem> {
    let bytes = handoff_home::read_file(path, bytes_max).map_err(|error| {
        let hint = format!("the folder holds {DECISION_FILE} and, for each artifact, NAME.raw.md");
        Problem::new(Code::Usage, format!("{}: {error}", path.display()), hint)
    })?;
    let refuse =
        |cause: String, hint| Problem::new(Code::CheckFailed, format!("{}: {cause}", path.display()), hint);
    if bytes.len() > bytes_max {
        return Err(refuse(
            format!("it is larger than the limit of {} MiB", bytes_max >> 20),
            "make it smaller",
        ));
    }
    Ok(text::decode(&bytes)
        .map_err(|error| refuse(error.to_string(), "save it as UTF-8"))?
        .replace("\r\n", "\n"))
}
