//! Reads a run's files as text, once they are known to be exactly those that its plan names.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::{Fault, Faults, Files, Inputs, Rule};
use crate::{
    Name,
    data::planned_files,
    plan::{
        JOB_FILE, PLAN_FILE, StoredPlan, TRANSCRIPT_FILE, artifact_file, input_file, patch_file,
        sources_file, unwritten_file, why_unwritten,
    },
    text::quote,
};

pub(crate) struct Contents {
    pub inputs: Inputs,
    /// Each text that was written.
    pub bodies: IndexMap<Name, String>,
    pub patches: IndexMap<Name, String>,
}

pub(crate) fn read(plan: &StoredPlan, files: &Files) -> Result<Contents, Faults> {
    let inputs: Vec<_> =
        plan.inputs.iter().filter(|input| input.file.is_some()).map(|input| &input.name).collect();
    let (unwritten, written): (Vec<_>, Vec<_>) =
        plan.decision.content.keys().partition(|name| why_unwritten(name, files).is_some());
    let edits: Vec<_> = plan.edits.keys().collect();

    let mut expected = BTreeSet::from([JOB_FILE, PLAN_FILE, TRANSCRIPT_FILE].map(String::from));
    expected.extend(inputs.iter().copied().map(input_file));
    expected.extend(written.iter().copied().map(artifact_file));
    expected
        .extend(written.iter().copied().filter(|name| plan.text_rules(name).has_sources()).map(sources_file));
    expected.extend(unwritten.into_iter().map(unwritten_file));
    expected.extend(edits.iter().copied().map(patch_file));
    let data = plan.constraints.data.iter().flat_map(|(name, limits)| planned_files(name, limits));
    expected.extend(data.map(|part| part.file));
    require_exactly(&expected, files)?;

    let read = |names: Vec<&Name>, file_of: fn(&Name) -> String| {
        let text = |name: &Name| {
            let file = file_of(name);
            match String::from_utf8(files[&file].clone()) {
                Ok(text) => Ok((name.clone(), text)),
                Err(_) => Err(Fault::new(Rule::Encoding, format!("{file} is not UTF-8 text")).in_file(&file)),
            }
        };
        names.into_iter().map(text).collect::<Result<IndexMap<_, _>, _>>()
    };
    Ok(Contents {
        inputs: read(inputs, input_file)?,
        bodies: read(written, artifact_file)?,
        patches: read(edits, patch_file)?,
    })
}

fn require_exactly(expected: &BTreeSet<String>, files: &Files) -> Result<(), Faults> {
    let mut faults = Faults::default();
    for file in expected.iter().filter(|file| !files.contains_key(*file)) {
        faults.push(Fault::new(Rule::MissingFile, format!("{file} is missing")).in_file(file));
    }
    for file in files.keys().filter(|file| !expected.contains(*file)) {
        faults.push(
            Fault::new(Rule::ExtraFile, format!("the plan names no file {}", quote(file))).in_file(file),
        );
    }
    faults.or(())
}
