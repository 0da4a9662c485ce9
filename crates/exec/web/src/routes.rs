//! Which page answers which request.

use std::path::PathBuf;

use handoff_execution::RealWorld;
use handoff_home::Home;
use handoff_schemas::{Name, Problem, RunId};
use http::{Method, StatusCode, header};

use crate::{
    Site,
    access::{Pass, only},
    inbox::Inbox,
    notice::Notice,
    page, run_page,
    wire::{Request, Response},
};

impl Site {
    pub fn answer(&self, request: &Request) -> Response {
        let path = self.access.path(request);
        // The way back to the inbox. Links are relative, so that a proxy may put a prefix before them.
        let root = format!("./{}", "../".repeat(path.matches('/').count()));
        let pass = match self.access.admit(request) {
            Ok(pass) => pass,
            Err(refusal) => return refusal.response(&root),
        };
        let is_browser = only(request, header::ACCEPT).is_some_and(|kinds| kinds.contains("text/html"));
        let response = if pass == Pass::InAddress && is_browser && request.method() != Method::POST {
            // So that the token is not left in the address bar, to be shared with a link.
            page::redirect(&format!("{root}{path}"))
        } else {
            match self.route(request, path, &root) {
                Ok(Some(response)) => response,
                Ok(None) => Notice::NOT_FOUND.response(&root),
                Err(problem) => Notice::of(&problem).response(&root),
            }
        };
        match pass {
            Pass::InAddress => page::with(response, header::SET_COOKIE, &self.access.cookie(request)),
            Pass::InCookie => response,
        }
    }

    fn route(&self, request: &Request, path: &str, root: &str) -> Result<Option<Response>, Problem> {
        let home = Home::open(&self.home)?;
        let world = RealWorld::new(&home);
        let parts: Vec<_> = path.splitn(5, '/').collect();
        let folder = match parts[..] {
            ["runs", job, id, ..] => {
                job.parse().ok().zip(id.parse().ok()).and_then(|(job, id)| run_folder(&home, &job, id))
            }
            _ => None,
        };
        Ok(match (request.method().as_str(), &parts[..], folder) {
            ("GET" | "HEAD", [""], _) => {
                Some(page::html(StatusCode::OK, &Inbox::gather(&world, &self.indexes)))
            }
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
