//! One run's page, its sealed files, and the verdicts that are posted from it.

use std::{collections::HashMap, path::Path};

use askama::Template;
use axum::{http::StatusCode, response::Response};
use handoff_schemas::{Code, Problem, RunId, Status, plan::ArtifactKind, text, transcript::Role};
use handoff_status::{
    RunState, World,
    review::{self, Description, Mark, ShownItem, Verdict, VerdictRequest},
};
use handoff_store::SealedRun;
use url::form_urlencoded;

use crate::{Backend, badge::Badge, markdown, page};

#[derive(Template)]
#[template(path = "run.html")]
struct RunPage<'a> {
    root: &'a str,
    run: &'a Description,
    /// Why the verdict that was just posted was not recorded.
    refusal: Option<&'a Problem>,
    /// A warning, while a rejection is not in the ledger.
    unrecorded: Option<String>,
    /// What the reviewer had typed, so that a refusal does not lose it.
    by: &'a str,
    reason: &'a str,
}

pub(crate) fn show(world: &dyn World, folder: &Path, root: &str) -> Result<Response, Problem> {
    let run = &review::describe(world, folder)?;
    let has_rejection = run.review.counted.iter().any(|counted| counted.verdict == Verdict::Reject);
    let unrecorded = if has_rejection { review::unrecorded_rejection(world, folder)? } else { None };
    Ok(page::html(StatusCode::OK, &RunPage { root, run, refusal: None, unrecorded, by: "", reason: "" }))
}

/// Only what the seal covers can be asked for, and it comes from the bytes that were hashed.
pub(crate) fn file(world: &dyn World, folder: &Path, name: &str) -> Result<Option<Response>, Problem> {
    let run = SealedRun::open(world.disk(), folder)?;
    Ok(run.files().get(name).map(|bytes| page::plain(StatusCode::OK, bytes.clone())))
}

pub(crate) fn post_verdict(
    backend: &dyn Backend,
    world: &dyn World,
    folder: &Path,
    root: &str,
    id: RunId,
    form: &[u8],
) -> Result<Response, Problem> {
    let form: HashMap<_, _> = form_urlencoded::parse(form).collect();
    let field = |name: &str| form.get(name).map_or("", |value| value.trim());
    let by = field("by");
    let reason = field("reason");
    let verdict =
        [Verdict::Approve, Verdict::Reject].into_iter().find(|it| it.to_string() == field("verdict"));
    let recorded = match verdict {
        Some(verdict) => {
            let by = if by.is_empty() { "a visitor to the review page" } else { by };
            let request =
                VerdictRequest { verdict, seal: Some(field("seal")), by, reason, key: None, may_sign: false };
            backend.record_verdict(world, folder, &request)
        }
        None => Err(Problem::new(Code::Usage, "the form names no verdict", "use the run's page")),
    };
    match recorded {
        Ok(file) => {
            tracing::info!("{}: saved {}", folder.display(), file.file_name().unwrap_or_default().display());
            Ok(page::redirect(&format!("./{id}")))
        }
        Err(problem) => {
            let run = &review::describe(world, folder)?;
            let page = RunPage { root, run, refusal: Some(&problem), unrecorded: None, by, reason };
            Ok(page::html(page::status_of(&problem), &page))
        }
    }
}

impl RunPage<'_> {
    fn link_to(&self, id: impl std::fmt::Display) -> String {
        format!("{}runs/{}/{id}", self.root, self.run.job)
    }

    fn file_link(&self, file: &str) -> String {
        format!("{}/files/{file}", self.link_to(self.run.id))
    }

    fn item(&self, place: Option<usize>) -> Option<&ShownItem> {
        self.run.items.get(place?)
    }

    fn has_approve_button(&self) -> bool {
        self.run.can_approve && !self.run.must_sign_approval
    }

    fn has_reject_button(&self) -> bool {
        self.run.can_reject && !self.run.must_sign_rejection
    }

    /// What to run where a verdict needs a signature, which only the reviewer can make.
    fn commands(&self) -> Vec<(&str, String)> {
        let run = self.run;
        let approve =
            (run.can_approve && run.must_sign_approval).then(|| ("To approve", run.approve_command()));
        let reject = (run.can_reject && run.must_sign_rejection).then(|| ("To reject", run.reject_command()));
        approve.into_iter().chain(reject).collect()
    }

    fn effects_heading(&self) -> &str {
        if self.run.can_approve {
            return "If you approve";
        }
        match self.run.line.status {
            Status::Sealed | Status::Deferred => "What will happen",
            Status::Published => "What happened",
            _ => "Steps",
        }
    }
}

fn tag_of(mark: Mark) -> &'static str {
    match mark {
        Mark::Removed => "del",
        Mark::Added => "ins",
        Mark::Same | Mark::Gap => "div",
    }
}
