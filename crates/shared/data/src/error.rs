//! What is wrong with one value or row, before it is known where that row is.

use std::fmt::Display;

use handoff_schemas::{Code, Problem};

pub type RowResult<T> = Result<T, RowError>;

/// Boxed, so that a result on the hot path is no larger than its value.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.message)]
pub struct RowError(Box<Details>);

#[derive(Debug)]
struct Details {
    kind: RowErrorKind,
    message: String,
    hint: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum RowErrorKind {
    BadInput,
    /// Too large or too deep, rather than wrong.
    Limit,
    /// The row is one that the skill made.
    BadOutput,
}

impl RowError {
    #[cold]
    pub fn new(cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self(Box::new(Details { kind: RowErrorKind::BadInput, message: cause.into(), hint: hint.into() }))
    }

    #[cold]
    pub fn limit(cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self(Box::new(Details { kind: RowErrorKind::Limit, message: cause.into(), hint: hint.into() }))
    }

    pub fn is_limit(&self) -> bool {
        self.0.kind == RowErrorKind::Limit
    }

    /// The same error, found in a row that the skill made.
    #[cold]
    pub fn in_output(mut self) -> Self {
        self.0.kind = RowErrorKind::BadOutput;
        self.about("the output breaks the contract")
    }

    #[cold]
    pub fn about(mut self, subject: impl Display) -> Self {
        self.0.message = format!("{subject}: {}", self.0.message);
        self
    }

    #[cold]
    pub fn in_field(self, name: &str) -> Self {
        self.about(format_args!("field `{}`", handoff_schemas::text::shorten(name, 80)))
    }

    /// The problem, with the file and the row or line in front.
    pub fn at(self, location: impl Display) -> Problem {
        let Details { kind, message, hint } = *self.0;
        let code = match kind {
            RowErrorKind::BadInput => Code::BadInput,
            RowErrorKind::Limit => Code::DataLimit,
            RowErrorKind::BadOutput => Code::BrokeContract,
        };
        Problem::new(code, message, hint).about(location)
    }
}
