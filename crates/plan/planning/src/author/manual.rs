//! A run's author as a decision and artifacts that already exist: in a person's folder, or in an earlier run.

use std::path::{Path, PathBuf};

use handoff_approvals::CountedCorrection;
use handoff_schemas::{
    Code, Name, Problem,
    check::Files,
    decision::{Choice, Decision},
    job::{Artifact, Job},
    json,
    plan::{PLAN_FILE, artifact_file, patch_file, sources_file, unwritten_file},
    sources::{Citations, SourcesFile},
    text,
};
use handoff_store::SealedRun;

use super::Author;
use crate::{
    artifact::{CheckedText, EditArtifact, ItemText, ItemTexts, TextArtifact, UncheckedText},
    checks::{CheckError, resolve_choice},
    context::PlanContext,
    model_chain::Transcript,
};

const DECISION_FILE: &str = "decision.json";
const SHORT_FORM: &str = r#"{"blocks": [["notes#3"], ["notes#1", "notes#4"]]}"#;

pub(crate) struct ManualAuthor<'a> {
    choice: Choice,
    source: ContentSource<'a>,
    /// What a reviewer's correction puts in the place of a run's files.
    corrected: Option<Files>,
}

enum ContentSource<'a> {
    Folder(&'a Path),
    Run(&'a SealedRun),
}

impl<'a> ManualAuthor<'a> {
    pub fn from_folder(folder: &'a Path) -> Result<Self, Problem> {
        let path = folder.join(DECISION_FILE);
        let choice = json::read(read_text(&path, json::BYTES_MAX)?.as_bytes()).map_err(|error| {
            let hint = "fix the file; docs/commands.md shows one";
            Problem::new(Code::CheckFailed, format!("{}: {error}. Nothing was sealed", path.display()), hint)
        })?;
        Ok(Self { choice, source: ContentSource::Folder(folder), corrected: None })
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
        for (name, content) in &mut choice.content {
            content.title.take_if(|_| job.text_rules(name).title.is_some());
        }
        Self { choice, source: ContentSource::Run(run), corrected: None }
    }

    pub fn from_correction(run: &'a SealedRun, job: &Job, edit: &CountedCorrection) -> Result<Self, Problem> {
        let corrected = edit
            .correction
            .apply(job, run.plan(), run.files(), &edit.by)
            .map_err(|faults| refuse_correction(run, faults))?;
        Ok(Self {
            choice: corrected.choice,
            source: ContentSource::Run(run),
            corrected: Some(corrected.files),
        })
    }

    fn sealed<'s>(&'s self, run: &'s SealedRun, file: &str) -> Option<&'s Vec<u8>> {
        self.corrected.as_ref().and_then(|files| files.get(file)).or(run.files().get(file))
    }

    fn has(&self, file: &str) -> bool {
        match self.source {
            ContentSource::Folder(folder) => folder.join(file).exists(),
            ContentSource::Run(run) => self.sealed(run, file).is_some(),
        }
    }

    /// The same text whichever editor saved it. What a run has sealed is kept as it is.
    fn read(&self, file: &str, bytes_max: usize) -> Result<(PathBuf, String), Problem> {
        let (path, text) = self.read_exactly(file, bytes_max)?;
        Ok((path, if let ContentSource::Folder(_) = self.source { text.replace("\r\n", "\n") } else { text }))
    }

    fn read_exactly(&self, file: &str, bytes_max: usize) -> Result<(PathBuf, String), Problem> {
        match self.source {
            ContentSource::Folder(folder) => {
                Ok((folder.join(file), read_text(&folder.join(file), bytes_max)?))
            }
            ContentSource::Run(run) => {
                let path = run.folder().join(file);
                let bytes = self
                    .sealed(run, file)
                    .ok_or_else(|| self.refuse(&path, "the run has no such artifact"))?;
                Ok((path, String::from_utf8_lossy(bytes).into_owned()))
            }
        }
    }

    fn citations(&self, artifact: &Name) -> Result<Citations, Problem> {
        let (path, text) = self.read(&sources_file(artifact), SourcesFile::BYTES_MAX)?;
        Citations::read(text.as_bytes())
            .map_err(|error| self.refuse(&path, format!("{error}; its form is {SHORT_FORM}")))
    }

    fn refuse_checked(&self, path: &Path, error: CheckError, remark: &str) -> Problem {
        match error {
            CheckError::Failed(faults) => self.refuse(path, format!("{faults}{remark}")),
            CheckError::BrokenCommand(problem) => problem,
        }
    }

    fn refuse(&self, path: &Path, cause: impl std::fmt::Display) -> Problem {
        let hint = match self.source {
            ContentSource::Folder(_) => "fix the file, and run this again",
            ContentSource::Run(run) if self.corrected.is_some() => {
                let file = path.strip_prefix(run.folder()).unwrap_or(path);
                return refuse_correction(run, format!("{}: {cause}", file.display()));
            }
            ContentSource::Run(_) => {
                "it does not pass the current job file as it is; repair it without --keep"
            }
        };
        Problem::new(Code::CheckFailed, format!("{}: {cause}", path.display()), hint)
    }
}

impl Author for ManualAuthor<'_> {
    fn decide(&mut self, context: PlanContext<'_>, _: &mut dyn Transcript) -> Result<Decision, Problem> {
        let path = match self.source {
            ContentSource::Folder(folder) => folder.join(DECISION_FILE),
            ContentSource::Run(run) => run.folder().join(PLAN_FILE),
        };
        resolve_choice(context, self.choice.clone()).map_err(|faults| self.refuse(&path, faults))
    }

    fn write(
        &mut self,
        context: PlanContext<'_>,
        artifact: TextArtifact<'_>,
        _: &mut dyn Transcript,
    ) -> Result<CheckedText, Problem> {
        let (path, mut body) = self.read(&artifact.file(), Artifact::BYTES_MAX)?;
        if let ContentSource::Run(run) = self.source
            && run.plan().frame(artifact.name) != artifact.plan.frame(artifact.name)
        {
            body = body[run.plan().frame(artifact.name).inside(&body)].trim_end().to_owned() + "\n";
        }
        let sourced = artifact.sourced(context);
        let given = match sourced {
            Some(_) => self.citations(artifact.name)?,
            None => Citations::default(),
        };
        let frame = artifact.plan.frame(artifact.name);
        let gains_lines = frame.before.is_some() && frame.inside(&body).start == 0;
        let remark = if gains_lines { " (lines are counted with the job's `before`)" } else { "" };
        let checked = artifact.check(
            context,
            &UncheckedText { body, citations: given.ids(), hand_edits: given.hand_edits.clone() },
        );
        let checked = checked.map_err(|error| self.refuse_checked(&path, error, remark))?;
        if let Some((sourced, traced)) = sourced.zip(checked.sources()) {
            sourced.require_true_passages(traced, &given).map_err(|faults| self.refuse(&path, faults))?;
        }
        Ok(checked)
    }

    fn edit(
        &mut self,
        context: PlanContext<'_>,
        edit: EditArtifact<'_>,
        _: &mut dyn Transcript,
    ) -> Result<CheckedText, Problem> {
        let (path, mut diff) = self.read_exactly(&patch_file(edit.name), Artifact::BYTES_MAX)?;
        // An editor has changed every line end, and not only those that the files have.
        if diff.lines().next().is_some_and(|first| diff[first.len()..].starts_with('\r')) {
            diff = diff.replace("\r\n", "\n");
        }
        let patch = edit.patch_from_diff(context, &diff).map_err(|faults| self.refuse(&path, faults))?;
        edit.check(context, patch).map_err(|error| self.refuse_checked(&path, error, ""))
    }

    fn write_items(
        &mut self,
        items: &ItemTexts<'_>,
        transcript: &mut dyn Transcript,
    ) -> Result<Vec<ItemText>, Problem> {
        let texts = items.names.iter().map(|name| {
            if !self.has(&artifact_file(name)) && self.has(&unwritten_file(name)) {
                return Ok(Err(self
                    .read(&unwritten_file(name), Artifact::BYTES_MAX)?
                    .1
                    .trim_end()
                    .to_owned()));
            }
            items.with_context(name, |context, artifact| self.write(context, artifact, transcript)).map(Ok)
        });
        texts.collect()
    }
}

fn refuse_correction(run: &SealedRun, cause: impl std::fmt::Display) -> Problem {
    let hint = format!("change the edit on the review page, or with `executor edit {}`", run.plan().label());
    Problem::new(Code::CheckFailed, format!("the edit does not pass: {cause}"), hint)
}

fn read_text(path: &Path, bytes_max: usize) -> Result<String, Problem> {
    let bytes = handoff_home::read_file(path, bytes_max).map_err(|error| {
        let hint = if path.to_string_lossy().ends_with(".sources.json") {
            format!("it lists the passages of each block, in order: {SHORT_FORM}")
        } else {
            format!("the folder holds {DECISION_FILE} and, for each artifact, NAME.raw.md, NAME.patch or items/NAME/ID.raw.md")
        };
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
    text::decode(&bytes).map_err(|error| refuse(error.to_string(), "save it as UTF-8"))
}
