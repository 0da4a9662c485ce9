//! A data artifact in a run folder: its rows, its issues and its report.

use super::{Part, Report};
use crate::{
    Name,
    check::Files,
    job::DataLimits,
    json,
    plan::{ArtifactKind, Plan, PlannedArtifact},
    text::shorten,
};

const EXCERPT_LINES_MAX: usize = 10;
const EXCERPT_LINE_CHARS_MAX: usize = 300;

/// What a reviewer is shown of a data artifact.
#[derive(Debug)]
pub struct Preview {
    pub name: Name,
    /// Each step's contract and skill.
    pub made_by: String,
    pub rows: Excerpt,
    pub issues: Excerpt,
    pub notes: Vec<String>,
}

#[derive(Debug)]
pub struct Excerpt {
    pub file: String,
    pub count: u64,
    /// The start of the file. It is someone else's text.
    pub lines: Vec<String>,
}

pub(crate) fn planned_files(name: &Name, limits: &DataLimits) -> [PlannedArtifact; 3] {
    let planned = |part, file| PlannedArtifact { name: name.dotted(part), kind: ArtifactKind::Data, file };
    let [rows, issues] = Part::ALL.map(|part| planned(part.word(), limits.file(name, part)));
    [rows, issues, planned("report", DataLimits::report_file(name))]
}

pub(crate) fn report_of(name: &Name, files: &Files) -> Result<Report, json::JsonError> {
    json::read(files.get(&DataLimits::report_file(name)).map_or(&[], Vec::as_slice))
}

/// One for each data artifact whose report can be read, as it can in any run that passed its checks.
pub fn previews(plan: &Plan, files: &Files) -> Vec<Preview> {
    let preview = |(name, limits): (&Name, &DataLimits)| {
        let report = report_of(name, files).ok()?;
        let excerpt = |part, count| {
            let file = limits.file(name, part);
            let lines = files.get(&file)?.split_inclusive(|&byte| byte == b'\n').take(EXCERPT_LINES_MAX);
            let shown = |line| shorten(String::from_utf8_lossy(line).trim_end(), EXCERPT_LINE_CHARS_MAX);
            Some(Excerpt { lines: lines.map(shown).collect(), file, count })
        };
        let steps = report.steps.iter().map(|step| {
            let skill = step.skill_sha256.map(|skill| skill.short()).unwrap_or_default();
            format!("contract {}, skill {skill}", step.contract)
        });
        Some(Preview {
            name: name.clone(),
            made_by: steps.collect::<Vec<_>>().join("; then "),
            rows: excerpt(Part::Rows, report.rows)?,
            issues: excerpt(Part::Issues, report.issues)?,
            notes: report.notes,
        })
    };
    plan.constraints.data.iter().filter_map(preview).collect()
}
