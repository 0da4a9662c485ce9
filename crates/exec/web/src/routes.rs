//! Which page answers which request.

use std::{path::PathBuf, sync::Arc};

use axum::{
    Extension, Router,
    extract::{Path, rejection::PathRejection},
    http::{Method, StatusCode, header},
    middleware,
    response::Response,
    routing::get,
};
use handoff_home::{Home, JobFolder};
use handoff_schemas::{Name, Problem, RunId};
use handoff_status::{JobWorld, World};

use crate::{
    Site, attempt_page, chrome::Chrome, edit_page, error_page::ErrorPage, form::Form, guard::guard,
    inbox::Inbox, job_page, page, run_page,
};

pub(crate) fn router(site: Arc<Site>) -> Router {
    let pages = Router::new()
        .route("/", get(inbox))
        .route("/jobs/{job}", get(show_job))
        .route("/runs/{job}/{id}", get(show_run).post(post_verdict))
        .route("/runs/{job}/{id}/edit", get(show_editor).post(post_edit))
        .route("/runs/{job}/{id}/files/{*file}", get(sealed_file))
        .fallback(no_such_page)
        .method_not_allowed_fallback(no_such_page);
    // The guard wraps the whole of `pages`, since it must take a proxy's prefix off before a route is chosen.
    Router::new().fallback_service(pages).layer(middleware::from_fn_with_state(site, guard))
}

/// What the guard hands to a page. No page can be made without one.
#[derive(Clone)]
pub(crate) struct Visit {
    pub site: Arc<Site>,
    pub chrome: Chrome,
    /// What was posted, or else the query.
    pub form: Form,
}

/// An address that names no job or no run is a page that does not exist.
type PathParts<T> = Result<Path<T>, PathRejection>;

/// A page about the run in this folder.
type RunHandler = fn(&Visit, &dyn JobWorld, &std::path::Path) -> Result<Response, Problem>;

async fn inbox(Extension(visit): Extension<Visit>) -> Response {
    visit
        .answer(|visit, home, world| Ok(Some(page::html(StatusCode::OK, &Inbox::gather(visit, home, world)))))
        .await
}

async fn show_job(Extension(visit): Extension<Visit>, parts: PathParts<Name>) -> Response {
    visit
        .answer(|visit, _, world| parts.map_or(Ok(None), |Path(job)| job_page::show(visit, world, &job)))
        .await
}

async fn show_run(Extension(visit): Extension<Visit>, parts: PathParts<(Name, String)>) -> Response {
    let Ok(Path((job, name))) = parts else { return visit.answer(|_, _, _| Ok(None)).await };
    let handler: RunHandler =
        if JobFolder::split_failed_attempt(&name).is_some() { attempt_page::show } else { run_page::show };
    let is_ours = match JobFolder::split_failed_attempt(&name) {
        Some((run, number)) => run.parse::<RunId>().is_ok() && number.parse::<u32>().is_ok(),
        None => name.parse::<RunId>().is_ok(),
    };
    visit.about_run(is_ours.then_some((job, name)), handler).await
}

async fn post_verdict(Extension(visit): Extension<Visit>, parts: PathParts<(Name, RunId)>) -> Response {
    visit.about_run(named(parts), run_page::post_verdict).await
}

async fn show_editor(Extension(visit): Extension<Visit>, parts: PathParts<(Name, RunId)>) -> Response {
    visit.about_run(named(parts), edit_page::show).await
}

async fn post_edit(Extension(visit): Extension<Visit>, parts: PathParts<(Name, RunId)>) -> Response {
    visit.about_run(named(parts), edit_page::post).await
}

fn named(parts: PathParts<(Name, RunId)>) -> Option<(Name, String)> {
    parts.ok().map(|Path((job, id))| (job, id.to_string()))
}

async fn sealed_file(
    Extension(visit): Extension<Visit>,
    parts: PathParts<(Name, RunId, String)>,
) -> Response {
    visit
        .answer(|_, _, world| {
            let Ok(Path((job, id, file))) = parts else { return Ok(None) };
            let Some(folder) = run_folder(world, &job, id) else { return Ok(None) };
            run_page::file(world, &folder, &file)
        })
        .await
}

async fn no_such_page(Extension(visit): Extension<Visit>, method: Method) -> Response {
    visit
        .answer(move |_, _, _| {
            if [Method::GET, Method::HEAD, Method::POST].contains(&method) {
                return Ok(None);
            }
            let refusal = page::plain(StatusCode::METHOD_NOT_ALLOWED, Vec::new());
            Ok(Some(page::with_header(refusal, header::ALLOW, "GET, HEAD, POST")))
        })
        .await
}

impl Visit {
    async fn about_run(self, run: Option<(Name, String)>, handler: RunHandler) -> Response {
        self.answer(move |visit, _, world| {
            let folder = run.and_then(|(job, name)| run_folder(world, &job, name));
            folder.map(|folder| handler(visit, world, &folder)).transpose()
        })
        .await
    }

    /// Makes a page on a thread of its own, where it may wait for a disk or a ledger. `None` is a 404.
    async fn answer(
        self,
        make_page: impl FnOnce(&Self, &Home, &dyn JobWorld) -> Result<Option<Response>, Problem> + Send + 'static,
    ) -> Response {
        let task = tokio::task::spawn_blocking(move || {
            let page = Home::open(&self.site.home)
                .and_then(|home| make_page(&self, &home, &*self.site.backend.world(&home)));
            match page {
                Ok(Some(response)) => response,
                Ok(None) => ErrorPage::NOT_FOUND.response(&self.chrome, &self.form, false),
                Err(problem) => ErrorPage::of(&problem).response(&self.chrome, &self.form, false),
            }
        });
        // The page panicked, and that has been printed.
        let status = StatusCode::INTERNAL_SERVER_ERROR;
        task.await.unwrap_or_else(|_| page::plain(status, status.to_string().into()))
    }
}

/// A run's folder, unless it is absent or a link leads it out of the runs folder.
pub(crate) fn run_folder(world: &dyn World, job: &Name, name: impl ToString) -> Option<PathBuf> {
    let runs = world.runs();
    let folder = runs.job(job).join(name.to_string());
    folder.canonicalize().ok()?.starts_with(runs.canonicalize().ok()?).then_some(folder)
}
