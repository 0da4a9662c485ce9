//! What is wrong with one value or row, before it is known where that row is.

use std::fmt::Display;

use handoff_schemas::{Code, Problem};

pub type Outcome<T> = Result<T, Fault>;

/// Boxed, so that a result on the hot path is no larger than its value.
#[derive(Debug)]
pub struct Fault(Box<Problem>);

impl Fault {
    #[cold]
    pub fn new(cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self(Box::new(Problem::new(Code::BadInput, cause, hint)))
    }

    #[cold]
    pub fn limit(cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(cause, hint).with_code(Code::DataLimit)
    }

    pub fn is_limit(&self) -> bool {
        self.0.code == Code::DataLimit
    }

    pub fn with_code(mut self, code: Code) -> Self {
        self.0.code = code;
        self
    }

    #[cold]
    pub fn about(self, subject: impl Display) -> Self {
        Self(Box::new(self.0.about(subject)))
    }

    #[cold]
    pub fn in_field(self, name: &str) -> Self {
        self.about(format_args!("field `{}`", handoff_schemas::text::shorten(name, 80)))
    }

    /// The problem, with the file and the place in front.
    pub fn at(self, place: impl Display) -> Problem {
        self.0.about(place)
    }
}
