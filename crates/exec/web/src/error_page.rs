//! The pages that only explain why there is no other.

use askama::Template;
use axum::{http::StatusCode, response::Response};
use handoff_schemas::Problem;

use crate::{chrome::Chrome, form::Form, page};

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
    chrome: &'a Chrome,
    error: ErrorPage<'a>,
    /// What came with the request.
    form: &'a Form,
    /// A sign-in posts it again.
    reposts: bool,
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
    pub const NO_OWN_TOKEN: Self =
        Self { hint: "The operator makes yours with `executor token add`.", ..Self::NO_TOKEN };
    pub const WRONG_OWN_TOKEN: Self = Self {
        message: "That is no reviewer's token. It may have been withdrawn, or replaced by a new one.",
        ..Self::NO_OWN_TOKEN
    };
    pub const NO_REVIEWERS: Self = Self {
        status: StatusCode::SERVICE_UNAVAILABLE,
        heading: "Nobody can sign in",
        message: "The list of reviewers cannot be read.",
        hint: "The server's log says why, and so does `executor token list`.",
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
        message: "There is no such job or run. It may have been pruned.",
        hint: "",
    };

    pub fn of(problem: &'a Problem) -> Self {
        let Problem { message, hint, .. } = problem;
        Self { status: page::status_of(problem), heading: "This cannot be shown", message, hint }
    }

    pub fn response(self, chrome: &'a Chrome, form: &'a Form, reposts: bool) -> Response {
        let asks_for_token = self.status == StatusCode::UNAUTHORIZED;
        // Another site does not get to put its words on our page.
        let none = Form::default();
        let form = if self.status == StatusCode::FORBIDDEN { &none } else { form };
        page::with_form(self.status, &ErrorTemplate { chrome, error: self, form, reposts, asks_for_token })
    }
}
