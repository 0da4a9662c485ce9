//! Where an `anyhow` error becomes the [`Problem`] that is printed.

use handoff_schemas::{Code, Problem};
use handoff_web::StartError;

/// The message is the whole chain, outermost context first. The code and the hint come from within it,
/// so a command converts any other typed error to a `Problem` before `?`.
pub fn to_problem(error: &anyhow::Error) -> Problem {
    let message = format!("{error:#}");
    if let Some(problem) = error.downcast_ref::<Problem>() {
        return Problem { message, ..problem.clone() };
    }
    if let Some(start_error) = error.downcast_ref::<StartError>() {
        return Problem::new(start_error.code(), message, start_error.hint());
    }
    Problem::new(Code::Usage, message, "run it again with --verbose")
}

#[cfg(test)]
mod tests {
    use std::io;

    use super::*;

    #[test]
    fn a_problem_comes_through_unchanged() {
        let problem = Problem::new(Code::Tampered, "plan.json has changed", "restore it");
        assert_eq!(to_problem(&problem.clone().into()), problem);
    }

    #[test]
    fn a_server_that_cannot_start_names_the_cause_once() {
        let error = StartError::Listen { address: "8479".into(), source: io::Error::other("in use") };
        let hint = "give a free address, such as --listen 127.0.0.1:8081; port 0 picks one";
        assert_eq!(
            to_problem(&error.into()),
            Problem::new(Code::Usage, "cannot listen on 8479: in use", hint)
        );
    }
}
