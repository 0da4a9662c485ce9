//! Holds a data artifact's files against its report, and its report against the job.

use super::{Fault, Faults, Files, Rule};
use crate::{
    Digest, Name, Status,
    data::{Part, report_of},
    job::DataLimits,
    plan::input_file,
};

pub(super) fn artifact(name: &Name, limits: &DataLimits, files: &Files) -> Result<(), Faults> {
    let report_file = DataLimits::report_file(name);
    let report = report_of(name, files).map_err(|error| {
        Fault::new(Rule::DataReport, format!("{report_file}: {error}")).in_file(&report_file)
    })?;
    let mut faults = Faults::default();
    if report.status != Status::Finished {
        let message = format!("{report_file} is not that of a finished run");
        faults.push(Fault::new(Rule::DataReport, message).in_file(&report_file));
    }
    let digest = |file: &str| files.get(file).map(Digest::of);
    for file in Part::ALL.map(|part| limits.file(name, part)) {
        let reported = report.outputs.iter().find(|output| output.file == file);
        if reported.is_none_or(|output| Some(output.sha256) != digest(&file)) {
            let message = format!("{file} is not the file that {report_file} describes");
            faults.push(Fault::new(Rule::DataHash, message).in_file(&file));
        }
    }
    for input in &report.inputs {
        let file = input_file(limits.inputs.get(&input.name).unwrap_or(&input.name));
        if Some(input.sha256) != digest(&file) {
            let message = format!("{file} is not the file that `{name}` was computed from");
            faults.push(Fault::new(Rule::DataHash, message).in_file(&file));
        }
    }
    if report.issues > limits.max_issues.into() {
        let found = report.issues;
        let most = limits.max_issues;
        let message = format!("`{name}` has {found} issues, and `max_issues` is {most}");
        faults.push(Fault::new(Rule::MaxIssues, message).in_artifact(name));
    }
    faults.or(())
}
