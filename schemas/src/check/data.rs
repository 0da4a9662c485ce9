//! Holds a data artifact's files against its report, and its report against the job.

use super::{Faults, Files};
use crate::{
    Digest, Name, Status,
    data::{Part, report_of},
    job::DataLimits,
    plan::input_file,
};

pub(super) fn artifact(name: &Name, limits: &DataLimits, files: &Files) -> Result<(), Faults> {
    let report_file = DataLimits::report_file(name);
    let report = report_of(name, files).map_err(|error| Faults::one(format!("{report_file}: {error}")))?;
    let mut faults = Faults::default();
    if report.status != Status::Finished {
        faults.add(format!("{report_file} is not that of a finished run"));
    }
    let digest = |file: &str| files.get(file).map(Digest::of);
    for file in Part::ALL.map(|part| limits.file(name, part)) {
        let reported = report.outputs.iter().find(|output| output.file == file);
        if reported.is_none_or(|output| Some(output.sha256) != digest(&file)) {
            faults.add(format!("{file} is not the file that {report_file} describes"));
        }
    }
    for input in &report.inputs {
        let file = input_file(limits.inputs.get(&input.name).unwrap_or(&input.name));
        if Some(input.sha256) != digest(&file) {
            faults.add(format!("{file} is not the file that `{name}` was computed from"));
        }
    }
    if report.issues > limits.max_issues.into() {
        let (found, most) = (report.issues, limits.max_issues);
        faults.add(format!("`{name}` has {found} issues, and `max_issues` is {most}"));
    }
    faults.or(())
}
