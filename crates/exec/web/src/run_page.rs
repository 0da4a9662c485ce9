//! One run's page, its sealed files, and the verdicts that are posted from it.

use std::{path::Path, time::Duration};

use askama::{Template, filters::Safe};
use axum::{http::StatusCode, response::Response};
use handoff_schemas::{
    Code, Problem, RunId, Status, correction::RepairOrigin, plan::ArtifactKind, text, transcript::Role,
};
use handoff_status::{
    JobWorld, RunState, World,
    review::{self, Block, CorrectionFate, Description, EffectView, Text, Verdict, VerdictRequest},
};
use handoff_store::{Pause, SealedRun};

use crate::{
    badge::Badge,
    chrome::Chrome,
    form::Form,
    markdown,
    page::{self, tag_of},
    routes::Visit,
};

#[derive(Template)]
#[template(path = "run.html")]
struct RunPage<'a> {
    chrome: &'a Chrome,
    run: &'a Description,
    /// The job's runs before and after it.
    around: (Option<RunId>, Option<RunId>),
    /// Why the verdict that was just posted was not recorded.
    refusal: Option<&'a Problem>,
    /// A warning, while a rejection is not in the ledger.
    unrecorded: Option<String>,
    /// What would hold up its approval or its repair.
    pause: Option<Problem>,
    /// What the reviewer had typed, so that a refusal does not lose it.
    form: &'a Form,
}

/// What ends a block that has sources: a button, and the passages that it opens.
#[derive(Template)]
#[template(path = "run/sources.html")]
struct BlockSources<'a> {
    id: String,
    block: &'a Block,
}

pub(crate) fn show(visit: &Visit, world: &dyn JobWorld, folder: &Path) -> Result<Response, Problem> {
    render(visit, world, folder, &Form::default(), None)
}

fn render(
    visit: &Visit,
    world: &dyn JobWorld,
    folder: &Path,
    form: &Form,
    refusal: Option<&Problem>,
) -> Result<Response, Problem> {
    let run = &review::describe(world, folder)?;
    let unrecorded = if run.has_rejection() { review::unrecorded_rejection(world, folder)? } else { None };
    let around = visit.site.caches.of(&run.job).catalog(world, Duration::ZERO)?.around(run.id);
    // A job or a pause that cannot be read is among the job's alerts.
    let job = world.read_job(&run.job).ok().filter(|_| run.can_approve || run.is_being_repaired);
    let pause =
        job.and_then(|job| Pause::on_job(world.disk(), &world.runs(), &job).ok()?).map(|it| it.problem());
    let page = RunPage { chrome: &visit.chrome, run, around, refusal, unrecorded, pause, form };
    Ok(page::with_form(refusal.map_or(StatusCode::OK, page::status_of), &page))
}

/// Only what the seal covers can be asked for, and it comes from the bytes that were hashed.
pub(crate) fn file(world: &dyn World, folder: &Path, name: &str) -> Result<Option<Response>, Problem> {
    let run = SealedRun::open(world.disk(), folder)?;
    Ok(run.files().get(name).map(|bytes| page::plain(StatusCode::OK, bytes.clone())))
}

pub(crate) fn post_verdict(visit: &Visit, world: &dyn JobWorld, folder: &Path) -> Result<Response, Problem> {
    let Visit { site, chrome, form } = visit;
    let verdict =
        [Verdict::Approve, Verdict::Reject].into_iter().find(|it| it.to_string() == form.trimmed("verdict"));
    let recorded = match verdict {
        Some(verdict) => {
            let (seal, by, reason) =
                (Some(form.trimmed("seal")), chrome.name_of(form.trimmed("by")), form.trimmed("reason"));
            site.backend.record_verdict(
                world,
                folder,
                &VerdictRequest { verdict, seal, by, reason, key: None, may_sign: false },
            )
        }
        None => Err(Problem::new(Code::Usage, "the form names no verdict", "use the run's page")),
    };
    match recorded {
        Ok(file) => {
            tracing::info!("{}: saved {}", folder.display(), file.file_name().unwrap_or_default().display());
            Ok(page::redirect(&format!("./{}", folder.file_name().unwrap_or_default().display())))
        }
        Err(problem) => render(visit, world, folder, form, Some(&problem)),
    }
}

impl RunPage<'_> {
    fn link_to(&self, id: impl std::fmt::Display) -> String {
        self.chrome.run_link(&self.run.job, id)
    }

    fn file_link(&self, file: &str) -> String {
        format!("{}/files/{file}", self.link_to(self.run.id))
    }

    fn effects_of(&self, item: Option<&usize>) -> Vec<&EffectView> {
        self.run.effects.iter().filter(|effect| effect.item.as_ref() == item).collect()
    }

    fn texts_of(&self, item: Option<&usize>) -> Vec<&Text> {
        self.run.texts.iter().filter(|text| text.item.as_ref() == item).collect()
    }

    /// Each flag, with the id of its block if it has one.
    fn flags(&self) -> Vec<(&String, Option<String>)> {
        let block_of = |flag: &str| {
            let (file, rest) = flag.split_once(": line ")?;
            let line: usize = rest.split_once(':')?.0.parse().ok()?;
            let text = self.run.texts.iter().find(|text| text.file == file)?;
            text.blocks.iter().position(|block| block.line == line).map(|place| block_id(text, place))
        };
        self.run.flags.iter().map(|flag| (flag, block_of(flag))).collect()
    }

    fn has_approve_button(&self) -> bool {
        self.run.can_approve && !self.run.must_sign_approval
    }

    fn has_reject_button(&self) -> bool {
        self.run.can_reject && !self.run.must_sign_rejection
    }

    fn has_edit_button(&self) -> bool {
        !self.run.editable.is_empty() && !self.run.must_sign_rejection
    }

    /// What to run where a verdict needs a signature, which only the reviewer can make.
    fn commands(&self) -> Vec<(&str, String)> {
        let run = self.run;
        let all = [
            (run.can_approve && run.must_sign_approval).then(|| ("To approve", run.approve_command())),
            (run.can_reject && run.must_sign_rejection).then(|| ("To reject", run.reject_command())),
            (!run.editable.is_empty() && run.must_sign_rejection).then(|| ("To edit", run.edit_command())),
        ];
        all.into_iter().flatten().map(|(purpose, command)| (purpose, self.chrome.command(command))).collect()
    }

    /// The problem that stopped it, unless the page says more of that elsewhere.
    fn stop(&self) -> Option<&Problem> {
        let is_told = |problem: &Problem| {
            problem.code == Code::Rejected
                && (self.unrecorded.is_some() || self.run.pending_correction().is_some())
        };
        self.run
            .line
            .error
            .as_ref()
            .filter(|problem| self.run.line.status != Status::Waiting && !is_told(problem))
    }

    fn effects_heading(&self) -> &str {
        if self.run.can_approve {
            return "If you approve";
        }
        match self.run.line.status {
            _ if self.run.has_rejection() => "Steps",
            Status::Sealed | Status::Deferred => "What will happen",
            Status::Published => "What happened",
            _ => "Steps",
        }
    }
}

fn block_id(text: &Text, place: usize) -> String {
    format!("{}-{place}", text.file.replace('/', "."))
}

/// An article as it will look or a message as it is typed, with each block's sources at its end.
fn body_of(text: &Text) -> Safe<String> {
    let sources = |(place, block): (usize, &Block)| {
        // Writing to a string cannot fail.
        let markup = BlockSources { id: block_id(text, place), block }.render().unwrap_or_default();
        (block.start..block.start + block.text.trim_end().len(), markup)
    };
    let endings: Vec<_> = text.blocks.iter().enumerate().map(sources).collect();
    if text.kind == ArtifactKind::Article {
        markdown::preview(&text.body, endings)
    } else {
        markdown::as_typed(&text.body, endings)
    }
}

/// The element for each line of a patch. Its first lines name the files, and so are no change.
fn patch_lines(patch: &str) -> Vec<(&'static str, &str)> {
    let mut is_in_hunk = false;
    let tagged = |line| {
        let line: &str = line;
        is_in_hunk = line.starts_with("@@") || (is_in_hunk && !line.starts_with("diff "));
        match line.chars().next().filter(|_| is_in_hunk) {
            Some('+') => ("ins", line),
            Some('-') => ("del", line),
            _ => ("div", line),
        }
    };
    patch.lines().map(tagged).collect()
}
