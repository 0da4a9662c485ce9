//! A data artifact: rows, issues and a report, which skills compute and hold against their contracts.

use handoff_data::DataArtifact;
use handoff_schemas::{Name, Problem, check::Files, data::Part, job::DataLimits};

use super::CheckedFiles;
use crate::context::PlanContext;

/// A data artifact that the plan sends.
#[derive(Clone, Copy)]
pub(super) struct DataOutput<'p> {
    pub name: &'p Name,
    pub limits: &'p DataLimits,
}

impl DataOutput<'_> {
    fn files(self) -> impl Iterator<Item = String> {
        let parts = Part::ALL.map(|part| self.limits.file(self.name, part));
        parts.into_iter().chain([DataLimits::report_file(self.name)])
    }
}

/// The files of all of a job's data artifacts. They are computed before the plan says which are wanted.
pub(crate) struct ComputedData(Result<Files, Problem>);

impl ComputedData {
    pub fn compute(artifacts: &[DataArtifact<'_>], context: PlanContext<'_>) -> Result<Self, Problem> {
        let files = compute_files(artifacts, context);
        // An empty input may well break its contract, but with `skip_if_empty` that is a skip and no failure.
        // The problem is kept, because a decision that was written by hand may send the data anyway.
        if context.inputs.first_empty(context.job).is_some() {
            return Ok(Self(files));
        }
        Ok(Self(Ok(files?)))
    }

    pub(super) fn take(&mut self, output: DataOutput<'_>) -> Result<CheckedFiles, Problem> {
        let computed = self.0.as_mut().map_err(|problem| problem.clone())?;
        Ok(CheckedFiles(output.files().filter_map(|file| computed.remove_entry(&file)).collect()))
    }
}

fn compute_files(artifacts: &[DataArtifact<'_>], context: PlanContext<'_>) -> Result<Files, Problem> {
    let mut all = Files::new();
    for artifact in artifacts {
        let (files, report) = artifact.compute(&context.inputs.texts, &context.inputs.records)?;
        for note in &report.notes {
            tracing::info!("{note}");
        }
        tracing::info!("computed rows: {}, issues: {}", report.rows, report.issues);
        all.extend(files);
    }
    Ok(all)
}
