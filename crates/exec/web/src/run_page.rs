//! One run's page, its sealed files, and the verdicts that are posted from it.

use std::{collections::HashMap, path::Path};

use askama::Template;
use handoff_schemas::{Code, Problem, Status, plan::ArtifactKind, text, transcript::Role};
use handoff_status::{
    RunState, World,
    review::{self, Description, Mark, Verdict, VerdictRequest},
};
use handoff_store::SealedRun;
use http::StatusCode;
use url::form_urlencoded;

use crate::{badge::Badge, markdown, page, wire::Response};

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

pub(crate) fn post(
    world: &dyn World,
    folder: &Path,
    root: &str,
    id: &str,
    form: &[u8],
) -> Result<Response, Problem> {
    let form: HashMap<_, _> = form_urlencoded::parse(form).collect();
    let field = |name: &str| form.get(name).map_or("", |value| value.trim());
    let (by, reason) = (field("by"), field("reason"));
    let verdict =
        [Verdict::Approve, Verdict::Reject].into_iter().find(|it| it.to_string() == field("verdict"));
    let verdict =
        verdict.ok_or_else(|| Problem::new(Code::Usage, "the form names no verdict", "use the run's page"));
    let recorded = verdict.and_then(|verdict| {
        let by = if by.is_empty() { "a visitor to the review page" } else { by };
        handoff_execution::record_verdict(
            world,
            folder,
            &VerdictRequest { verdict, seal: Some(field("seal")), by, reason, key: None, may_sign: false },
        )
    });
    match recorded {
        Ok(recorded) => {
            tracing::info!(
                "{}: saved {}",
                folder.display(),
                recorded.file.file_name().unwrap_or_default().display()
            );
            Ok(page::redirect(&format!("./{id}")))
        }
        Err(problem) => {
            let run = &review::describe(world, folder)?;
            Ok(page::html(
                page::status_of(&problem),
                &RunPage { root, run, refusal: Some(&problem), unrecorded: None, by, reason },
            ))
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
        match self.run.line.status {
            _ if self.run.can_approve => "If you approve",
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
