//! Which page answers which request.

use std::path::PathBuf;

use handoff_execution::RealWorld;
use handoff_home::Home;
use handoff_schemas::{Name, Problem, RunId};
use http::{Method, StatusCode, header};

use crate::{
    Site,
    access::{Pass, only},
    page::{self, Notice},
    run_page,
    wire::{Request, Response},
};

impl Site {
    pub fn answer(&self, request: &Request, note: &dyn Fn(&str)) -> Response {
        let path = self.access.path(request);
        let root = format!("./{}", "../".repeat(path.matches('/').count()));
        let notice = |status, heading, message, hint| {
            let asks_for_token = status == StatusCode::UNAUTHORIZED;
            page::html(status, &Notice { root: &root, heading, message, hint, asks_for_token })
        };
        if !self.access.knows_host(request) {
            let hint =
                "To reach it by this name, set `review_url` in handoff.toml and start the server again.";
            return notice(
                StatusCode::FORBIDDEN,
                "Unknown address",
                "This server does not go by that name.",
                hint,
            );
        }
        let pass = self.access.pass(request);
        if let Pass::Missing | Pass::Wrong = pass {
            let message = match pass {
                Pass::Wrong => {
                    "That is not this server's token. It changes at each start, unless it is kept in a file."
                }
                _ => "These pages are for reviewers. Give the token once, and this browser remembers it.",
            };
            let hint = "It is in the address that `executor serve` printed, or in its `--token-file`.";
            return notice(StatusCode::UNAUTHORIZED, "Sign in to review", message, hint);
        }
        let is_post = request.method() == Method::POST;
        if is_post && !self.access.is_from_our_page(request) {
            let message = "The request did not come from this server's own page, so nothing was recorded.";
            let hint = "Behind a proxy, `review_url` in handoff.toml must be the address in your browser.";
            return notice(StatusCode::FORBIDDEN, "Refused", message, hint);
        }

        let is_browser = only(request, header::ACCEPT).is_some_and(|kinds| kinds.contains("text/html"));
        let response = if pass == Pass::InAddress && is_browser && !is_post {
            // So that the token is not left in the address bar, to be shared with a link.
            page::redirect(&format!("{root}{path}"))
        } else {
            match self.route(request, path, &root, note) {
                Ok(Some(response)) => response,
                Ok(None) => notice(
                    StatusCode::NOT_FOUND,
                    "Nothing here",
                    "There is no such run. It may have been pruned.",
                    "",
                ),
                Err(problem) => {
                    let Problem { message, hint, .. } = &problem;
                    let notice = Notice {
                        root: &root,
                        heading: "This cannot be shown",
                        message,
                        hint,
                        asks_for_token: false,
                    };
                    page::html(page::status_of(&problem), &notice)
                }
            }
        };
        match pass {
            Pass::InAddress => page::with(response, header::SET_COOKIE, &self.access.cookie(request)),
            _ => response,
        }
    }

    fn route(
        &self,
        request: &Request,
        path: &str,
        root: &str,
        note: &dyn Fn(&str),
    ) -> Result<Option<Response>, Problem> {
        let home = Home::open(&self.home)?;
        let world = RealWorld { home: &home, note };
        let parts: Vec<_> = path.splitn(5, '/').collect();
        let folder = match parts[..] {
            ["runs", job, id, ..] => {
                job.parse().ok().zip(id.parse().ok()).and_then(|(job, id)| run_folder(&home, &job, id))
            }
            _ => None,
        };
        Ok(match (request.method().as_str(), &parts[..], folder) {
            ("GET" | "HEAD", [""], _) => Some(page::html(StatusCode::OK, &self.indexes.inbox(&world))),
            ("GET" | "HEAD", [_, _, _], Some(folder)) => Some(run_page::show(&world, &folder, root)?),
            ("GET" | "HEAD", [_, _, _, "files", file], Some(folder)) => {
                run_page::file(&world, &folder, file)?
            }
            ("POST", [_, _, id], Some(folder)) => {
                Some(run_page::post(&world, &folder, root, id, request.body())?)
            }
            ("GET" | "HEAD" | "POST", ..) => None,
            _ => Some(page::with(
                page::plain(StatusCode::METHOD_NOT_ALLOWED, Vec::new()),
                header::ALLOW,
                "GET, HEAD, POST",
            )),
        })
    }
}

/// A run's folder, unless it is absent or a link leads it out of the runs folder.
pub(crate) fn run_folder(home: &Home, job: &Name, id: RunId) -> Option<PathBuf> {
    let folder = home.runs().join(&**job).join(id.to_string());
    folder.canonicalize().ok()?.starts_with(home.runs().canonicalize().ok()?).then_some(folder)
}
