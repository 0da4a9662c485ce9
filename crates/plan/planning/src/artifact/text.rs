//! An article or a message: one file, which the run's author writes.

use handoff_schemas::{
    Name,
    check::Files,
    decision::{Content, Decision},
    plan::artifact_file,
};

use super::CheckedFiles;
use crate::{
    checks::{CheckError, check_text},
    context::PlanContext,
    repair::ReplacedRun,
};

#[derive(Clone, Copy)]
pub(crate) struct TextArtifact<'p> {
    pub name: &'p Name,
    pub decision: &'p Decision,
}

impl<'p> TextArtifact<'p> {
    pub fn file(self) -> String {
        artifact_file(self.name)
    }

    /// The title, outline and tags that were decided for it.
    pub fn content(self) -> &'p Content {
        &self.decision.content[self.name]
    }

    pub fn check(self, context: PlanContext<'_>, body: String) -> Result<CheckedFiles, CheckError> {
        check_text(context, self.decision, self.name, &body)?;
        Ok(self.files_with(body))
    }

    /// The text as a step of the replaced run sent it, if one did. It was checked then, and cannot change now.
    pub fn as_sent_by(self, replaced: &ReplacedRun) -> Option<CheckedFiles> {
        let body = replaced.sent_body(self.name)?;
        Some(self.files_with(body.to_owned()))
    }

    fn files_with(self, body: String) -> CheckedFiles {
        CheckedFiles(Files::from([(self.file(), body.into_bytes())]))
    }
}
