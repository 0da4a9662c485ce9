//! Where an `anyhow` error becomes the [`Problem`] that is printed.

use handoff_schemas::{Code, Problem};

/// Something that the user can put right. It is an error by itself, or the context of an I/O error.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct UsageError {
    message: String,
    hint: String,
}

impl UsageError {
    pub fn new(message: impl ToString, hint: impl Into<String>) -> Self {
        Self { message: message.to_string(), hint: hint.into() }
    }
}

/// The message is the whole chain, outermost context first. The code and the hint come from within it.
pub fn to_problem(error: &anyhow::Error) -> Problem {
    let message = format!("{error:#}");
    if let Some(problem) = error.downcast_ref::<Problem>() {
        return Problem { message, ..problem.clone() };
    }
    let hint = error.downcast_ref::<UsageError>().map_or("run it again with --verbose", |usage| &usage.hint);
    Problem::new(Code::Usage, message, hint)
}

#[cfg(test)]
mod tests {
    use std::io;

    use super::*;

    #[test]
    fn a_problem_comes_through_unchanged() {
        let problem = Problem::new(Code::BadJob, "jobs/a.toml: not TOML", "fix it");
        assert_eq!(to_problem(&problem.clone().into()), problem);
    }

    #[test]
    fn an_io_error_takes_its_subject_and_its_hint_from_the_context() {
        let error =
            anyhow::Error::new(io::Error::other("disk full")).context(UsageError::new("a.txt", "free some"));
        assert_eq!(to_problem(&error), Problem::new(Code::Usage, "a.txt: disk full", "free some"));
    }
}
