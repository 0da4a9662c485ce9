//! Writes a result where it is to go, and holds it against the expected one.

use std::io::{self, Write};

use handoff_schemas::{
    Problem,
    data::{Format, Report, Verification},
};

use crate::{
    Expected,
    interpreter::ISSUE_COLUMNS,
    write::{Sink, unwritable},
};

/// Where a result goes. Each half is a whole list in `format`.
pub struct Output<'w> {
    pub format: Format,
    pub rows: &'w mut (dyn Write + Send),
    pub issues: &'w mut (dyn Write + Send),
}

/// The sinks that take a pipeline's output: its rows, and its issues.
pub(crate) struct OutputSinks<'w> {
    pub rows: Vec<Sink<'w>>,
    pub issues: Vec<Sink<'w>>,
}

impl<'w> OutputSinks<'w> {
    fn start(columns: &[String], outputs: impl Iterator<Item = Output<'w>>) -> io::Result<Self> {
        let mut sinks = Self { rows: Vec::new(), issues: Vec::new() };
        for Output { format, rows, issues } in outputs {
            sinks.rows.push(Sink::start(format, columns, Box::new(rows))?);
            sinks.issues.push(Sink::start(format, &ISSUE_COLUMNS, Box::new(issues))?);
        }
        Ok(sinks)
    }

    fn finish(self) -> io::Result<()> {
        self.rows.into_iter().chain(self.issues).try_for_each(Sink::finish)
    }
}

/// Has `make` write a result to the output, then compares that with the expected one, if there is one.
pub(crate) fn deliver(
    columns: &[String],
    Output { format, rows, issues }: Output<'_>,
    expected: Option<&Expected>,
    report: &mut Report,
    make: impl FnOnce(&mut OutputSinks<'_>, &mut Report) -> Result<(), Problem>,
) -> Result<(), Problem> {
    let mut row_lines = Vec::new();
    let mut issue_lines = Vec::new();
    let copy =
        expected.map(|_| Output { format: Format::Jsonl, rows: &mut row_lines, issues: &mut issue_lines });
    let outputs = [Output { format, rows, issues }].into_iter().chain(copy);
    let mut sinks = OutputSinks::start(columns, outputs).map_err(|error| unwritable(&error))?;
    make(&mut sinks, report)?;
    sinks.finish().map_err(|error| unwritable(&error))?;
    report.verification = Verification::Schema;
    if let Some(expected) = expected {
        report.expected_sha256 = Some(expected.sha256);
        expected.compare(&String::from_utf8_lossy(&row_lines), &String::from_utf8_lossy(&issue_lines))?;
        report.verification = Verification::Expected;
    }
    Ok(())
}
