//! Why git failed. It exits 1 or 128 for every cause, so only its own words can tell.

use handoff_schemas::{Code, Problem};

/// For a plain request, and for a tunnel in the words of newer and older versions of curl.
const PROXY_LOGIN: [&str; 3] = ["error: 407", "response 407", "HTTP code 407"];
const LOGIN: [&str; 5] =
    ["Authentication failed", "could not read Username", "Permission denied", "error: 401", "error: 403"];
const RATE_LIMITED: [&str; 2] = ["error: 429", "HTTP 429"];
/// How a remote refuses a push that lost a race.
const LOST_RACE: [&str; 3] = ["cannot lock", "failed to update", "incorrect old value"];

#[derive(Clone, Copy)]
pub enum GitFailure {
    BranchMoved,
    /// By a hook, or by a rule for the branch.
    RemoteRefused,
    ProxyLogin,
    Login,
    RateLimited,
    Other,
}

impl GitFailure {
    pub fn of(stderr: &str) -> Self {
        let says_any = |phrases: &[&str]| phrases.iter().any(|words| stderr.contains(words));
        if says_any(&PROXY_LOGIN) {
            Self::ProxyLogin
        } else if says_any(&LOGIN) {
            Self::Login
        } else if says_any(&RATE_LIMITED) {
            Self::RateLimited
        } else {
            Self::Other
        }
    }

    /// `report` is the stdout of `git push --porcelain`.
    pub fn of_push(report: &str, stderr: &str) -> Self {
        let says = |words: &str| report.contains(words) || stderr.contains(words);
        if says("[rejected]") || (says("[remote rejected]") && LOST_RACE.into_iter().any(says)) {
            Self::BranchMoved
        } else if says("[remote rejected]") {
            Self::RemoteRefused
        } else {
            Self::of(stderr)
        }
    }

    pub fn into_problem(self, message: String) -> Problem {
        match self {
            Self::BranchMoved => Problem::new(
                Code::Unavailable,
                "someone else pushed first",
                "the next try starts from their commit",
            ),
            Self::RemoteRefused => Problem::new(Code::SendFailed, message, "fix what the remote refused"),
            Self::ProxyLogin => Problem::new(Code::Auth, message, handoff_sys::http::PROXY_HINT),
            Self::Login => {
                Problem::new(Code::Auth, message, "check the destination's `token`, or this user's ssh key")
            }
            Self::RateLimited => Problem::new(Code::RateLimited, message, "wait, then try again"),
            Self::Other => {
                Problem::new(Code::Unavailable, message, "check the destination's `remote` and `branch`")
            }
        }
    }
}
