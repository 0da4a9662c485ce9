//! Which page answers which request.

use std::{path::PathBuf, sync::Arc};

use axum::{
    Extension, Router,
    body::Bytes,
    extract::{Path, Request, State, rejection::PathRejection},
    http::{Method, StatusCode, header},
    middleware::{self, Next},
    response::Response,
    routing::get,
};
use handoff_home::Home;
use handoff_schemas::{Name, Problem, RunId};
use handoff_status::{JobWorld, World};

use crate::{
    Site,
    access::{TokenPlace, single_header},
    error_page::ErrorPage,
    inbox::Inbox,
    page, run_page,
};

pub(crate) fn router(site: Arc<Site>) -> Router {
    let pages = Router::new()
        .route("/", get(inbox))
        .route("/runs/{job}/{id}", get(show_run).post(post_verdict))
        .route("/runs/{job}/{id}/files/{*file}", get(sealed_file))
        .fallback(no_such_page)
        .method_not_allowed_fallback(no_such_page);
    // The guard wraps the whole of `pages`, since it must take a proxy's prefix off before a route is chosen.
    Router::new().fallback_service(pages).layer(middleware::from_fn_with_state(site, guard))
}

/// What the guard hands to a page. No page can be made without one.
#[derive(Clone)]
struct Visit {
    site: Arc<Site>,
    /// The way back to the inbox. Links are relative, so that a proxy may put a prefix before them.
    root: String,
}

/// An address that names no job or no run is a page that does not exist.
type PathParts<T> = Result<Path<T>, PathRejection>;

async fn guard(State(site): State<Arc<Site>>, mut request: Request, next: Next) -> Response {
    let path = site.access.path(&request).to_owned();
    let root = format!("./{}", "../".repeat(path.matches('/').count()));
    let token_place = match site.access.admit(&request) {
        Ok(place) => place,
        Err(refusal) => return refusal.response(&root),
    };
    let cookie = (token_place == TokenPlace::Address).then(|| site.access.cookie(&request));
    let is_browser = single_header(&request, header::ACCEPT).is_some_and(|kinds| kinds.contains("text/html"));

    let response = if cookie.is_some() && is_browser && request.method() != Method::POST {
        // So that the token is not left in the address bar, to be shared with a link.
        page::redirect(&format!("{root}{path}"))
    } else if let Ok(uri) = format!("/{path}").parse() {
        *request.uri_mut() = uri;
        request.extensions_mut().insert(Visit { site, root });
        next.run(request).await
    } else {
        ErrorPage::NOT_FOUND.response(&root)
    };
    match cookie {
        Some(cookie) => page::with_header(response, header::SET_COOKIE, &cookie),
        None => response,
    }
}

async fn inbox(Extension(visit): Extension<Visit>) -> Response {
    visit
        .answer(|visit, world| {
            Ok(Some(page::html(StatusCode::OK, &Inbox::gather(world, &visit.site.indexes))))
        })
        .await
}

async fn show_run(Extension(visit): Extension<Visit>, parts: PathParts<(Name, RunId)>) -> Response {
    visit
        .answer(|visit, world| {
            let Ok(Path((job, id))) = parts else { return Ok(None) };
            let Some(folder) = run_folder(world, &job, id) else { return Ok(None) };
            run_page::show(world, &folder, &visit.root).map(Some)
        })
        .await
}

async fn post_verdict(
    Extension(visit): Extension<Visit>,
    parts: PathParts<(Name, RunId)>,
    form: Bytes,
) -> Response {
    visit
        .answer(move |visit, world| {
            let Ok(Path((job, id))) = parts else { return Ok(None) };
            let Some(folder) = run_folder(world, &job, id) else { return Ok(None) };
            run_page::post_verdict(&*visit.site.backend, world, &folder, &visit.root, id, &form).map(Some)
        })
        .await
}

async fn sealed_file(
    Extension(visit): Extension<Visit>,
    parts: PathParts<(Name, RunId, String)>,
) -> Response {
    visit
        .answer(|_, world| {
            let Ok(Path((job, id, file))) = parts else { return Ok(None) };
            let Some(folder) = run_folder(world, &job, id) else { return Ok(None) };
            run_page::file(world, &folder, &file)
        })
        .await
}

async fn no_such_page(Extension(visit): Extension<Visit>, method: Method) -> Response {
    visit
        .answer(move |_, _| {
            if [Method::GET, Method::HEAD, Method::POST].contains(&method) {
                return Ok(None);
            }
            let refusal = page::plain(StatusCode::METHOD_NOT_ALLOWED, Vec::new());
            Ok(Some(page::with_header(refusal, header::ALLOW, "GET, HEAD, POST")))
        })
        .await
}

impl Visit {
    /// Makes a page on a thread of its own, where it may wait for a disk or a ledger. `None` is a 404.
    async fn answer(
        self,
        make_page: impl FnOnce(&Self, &dyn JobWorld) -> Result<Option<Response>, Problem> + Send + 'static,
    ) -> Response {
        let task = tokio::task::spawn_blocking(move || {
            let page = Home::open(&self.site.home)
                .and_then(|home| make_page(&self, &*self.site.backend.world(&home)));
            match page {
                Ok(Some(response)) => response,
                Ok(None) => ErrorPage::NOT_FOUND.response(&self.root),
                Err(problem) => ErrorPage::of(&problem).response(&self.root),
            }
        });
        // The page panicked, and that has been printed.
        let status = StatusCode::INTERNAL_SERVER_ERROR;
        task.await.unwrap_or_else(|_| page::plain(status, status.to_string().into()))
    }
}

/// A run's folder, unless it is absent or a link leads it out of the runs folder.
pub(crate) fn run_folder(world: &dyn World, job: &Name, id: RunId) -> Option<PathBuf> {
    let runs = world.runs();
    let folder = runs.run(job, id);
    folder.canonicalize().ok()?.starts_with(runs.canonicalize().ok()?).then_some(folder)
}
