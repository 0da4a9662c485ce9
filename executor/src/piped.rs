//! Reads the planner's lines, for `executor run -`.

use std::{
    io::{BufRead, Read},
    iter,
    path::{Path, PathBuf},
};

use handoff_home::Home;
use handoff_schemas::{Code, Problem, Status, json, result::Line};

const LINE_BYTES_MAX: usize = 1 << 20;

pub enum Piped {
    Run(PathBuf),
    /// The planner's own stop. It is passed on, because a pipeline's exit code is its last command's.
    NotSealed(Line),
    Unreadable(Problem),
}

pub fn runs(mut input: impl BufRead, home: &Home) -> impl Iterator<Item = Piped> {
    let (mut number, mut is_lost) = (0, false);
    iter::from_fn(move || {
        while !is_lost {
            number += 1;
            let mut bytes = Vec::new();
            let read = input.by_ref().take(LINE_BYTES_MAX as u64).read_until(b'\n', &mut bytes);
            // After an error or an endless line, there is no telling where the next one starts.
            is_lost = read.is_err() || bytes.len() == LINE_BYTES_MAX;
            match read {
                Ok(0) => break,
                Ok(_) if is_lost => return Some(unreadable(number, "it is longer than the limit of 1 MiB")),
                Ok(_) if bytes.trim_ascii().is_empty() => {}
                Ok(_) => return Some(understand(number, &bytes, home)),
                Err(error) => return Some(unreadable(number, &error.to_string())),
            }
        }
        None
    })
}

fn understand(number: usize, bytes: &[u8], home: &Home) -> Piped {
    match json::read::<Line>(bytes) {
        Ok(Line { status: Status::Sealed, run: Some(run), .. }) => {
            home.find_run(Path::new(&run)).map_or_else(Piped::Unreadable, Piped::Run)
        }
        Ok(line) if line.status.exit_code() != 0 => Piped::NotSealed(line),
        Ok(_) => unreadable(number, "it names no sealed run"),
        Err(error) => unreadable(number, &error.to_string()),
    }
}

fn unreadable(number: usize, cause: &str) -> Piped {
    let message = format!("stdin, line {number}, is not a planner's line ({cause}). Nothing was sent for it");
    Piped::Unreadable(Problem::new(
        Code::Usage,
        message,
        "pipe in only the planner's stdout: `planner plan JOB | executor run -`",
    ))
}
