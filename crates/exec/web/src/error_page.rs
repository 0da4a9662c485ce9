//! The pages that only explain why there is no other.

use askama::Template;
use axum::{http::StatusCode, response::Response};
use handoff_schemas::Problem;

use crate::page;

#[derive(Clone, Copy)]
pub(crate) struct ErrorPage<'a> {
    status: StatusCode,
    heading: &'a str,
    message: &'a str,
    hint: &'a str,
}

#[derive(Template)]
#[template(path = "error.html")]
struct ErrorTemplate<'a> {
    root: &'a str,
    error: ErrorPage<'a>,
    asks_for_token: bool,
}

impl<'a> ErrorPage<'a> {
    pub const UNKNOWN_HOST: Self = Self {
        status: StatusCode::FORBIDDEN,
        heading: "Unknown address",
        message: "This server does not go by that name.",
        hint: "To reach it by this name, set `review_url` in handoff.toml and start the server again.",
    };
    pub const NO_TOKEN: Self = Self {
        status: StatusCode::UNAUTHORIZED,
        heading: "Sign in to review",
        message: "These pages are for reviewers. Give the token once, and this browser remembers it.",
        hint: "It is in the address that `executor serve` printed, or in its `--token-file`.",
    };
    pub const WRONG_TOKEN: Self = Self {
        message: "That is not this server's token. It changes at each start, unless it is kept in a file.",
        ..Self::NO_TOKEN
    };
    pub const OTHER_ORIGIN: Self = Self {
        status: StatusCode::FORBIDDEN,
        heading: "Refused",
        message: "The request did not come from this server's own page, so nothing was recorded.",
        hint: "Behind a proxy, `review_url` in handoff.toml must be the address in your browser.",
    };
    pub const NOT_FOUND: Self = Self {
        status: StatusCode::NOT_FOUND,
        heading: "Nothing here",
        message: "There is no such run. It may have been pruned.",
        hint: "",
    };

    pub fn of(problem: &'a Problem) -> Self {
        let Problem { message, hint, .. } = problem;
        Self { status: page::status_of(problem), heading: "This cannot be shown", message, hint }
    }

    pub fn response(self, root: &'a str) -> Response {
        let asks_for_token = self.status == StatusCode::UNAUTHORIZED;
        page::html(self.status, &ErrorTemplate { root, error: self, asks_for_token })
    }
}
