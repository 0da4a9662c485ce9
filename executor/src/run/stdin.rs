//! Reads the planner's lines, for `executor run -`.

use std::{
    io::{BufRead, Read},
    path::PathBuf,
};

use handoff_schemas::{Code, Problem, Status, json, result::Line};

const LINE_BYTES_MAX: usize = 1 << 20;

pub enum PlannerLine {
    /// The run that it sealed.
    Sealed(PathBuf),
    /// The planner's own failure. It is passed on, because a pipeline's exit code is its last command's.
    Failed(Line),
}

/// Reads a line only when it is asked for one, so a run is sent while the planner works on the next.
pub struct PlannerLines<R> {
    input: R,
    line_number: usize,
    /// After an error or a line that is too long, there is no telling where the next line starts.
    is_broken: bool,
}

impl<R: BufRead> PlannerLines<R> {
    pub fn new(input: R) -> Self {
        Self { input, line_number: 0, is_broken: false }
    }

    fn parse(&self, bytes: &[u8]) -> Result<PlannerLine, Problem> {
        match json::read::<Line>(bytes) {
            Ok(Line { status: Status::Sealed, run: Some(run), .. }) => Ok(PlannerLine::Sealed(run.into())),
            Ok(line) if line.status.exit_code() != 0 => Ok(PlannerLine::Failed(line)),
            Ok(_) => Err(self.bad_line("it names no sealed run")),
            Err(error) => Err(self.bad_line(&error.to_string())),
        }
    }

    fn bad_line(&self, cause: &str) -> Problem {
        let number = self.line_number;
        let message =
            format!("stdin, line {number}, is not a planner's line ({cause}). Nothing was sent for it");
        Problem::new(
            Code::Usage,
            message,
            "pipe in only the planner's stdout: `planner plan JOB | executor run -`",
        )
    }
}

impl<R: BufRead> Iterator for PlannerLines<R> {
    type Item = Result<PlannerLine, Problem>;

    fn next(&mut self) -> Option<Self::Item> {
        while !self.is_broken {
            self.line_number += 1;
            let mut bytes = Vec::new();
            let read = self.input.by_ref().take(LINE_BYTES_MAX as u64).read_until(b'\n', &mut bytes);
            self.is_broken = read.is_err() || bytes.len() == LINE_BYTES_MAX;
            match read {
                Ok(0) => break,
                Ok(LINE_BYTES_MAX) => {
                    return Some(Err(self.bad_line("it is longer than the limit of 1 MiB")));
                }
                Ok(_) if bytes.trim_ascii().is_empty() => {}
                Ok(_) => return Some(self.parse(&bytes)),
                Err(error) => return Some(Err(self.bad_line(&error.to_string()))),
            }
        }
        None
    }
}
