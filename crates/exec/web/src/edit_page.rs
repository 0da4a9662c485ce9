//! The form in which a reviewer changes a run's texts and titles, and drops effects.
//!
//! Whatever is refused comes back in the same form, as it was typed.

use std::{
    path::Path,
    thread,
    time::{Duration, Instant},
};

use askama::Template;
use axum::{http::StatusCode, response::Response};
use handoff_schemas::{Code, Digest, Problem, check::is_hidden, correction::Correction};
use handoff_status::{
    JobWorld,
    review::{
        self, CorrectionFate, CorrectionRequest, Description, EditableText, EffectView, Findings,
        ReviewStatus, ReviewTarget, Verdict, VerdictRequest,
    },
};
use handoff_store::RepairRequests;

use crate::{
    chrome::Chrome,
    form::Form,
    page::{self, tag_of},
    routes::{Visit, run_folder},
};

/// Under systemd the planner starts at once. Under cron, the run's page says that it has yet to.
const WAIT_FOR_THE_PLANNER: Duration = Duration::from_secs(4);

#[derive(Template)]
#[template(path = "edit.html")]
struct EditPage<'a> {
    chrome: &'a Chrome,
    run: &'a Description,
    /// What the form is filled with.
    draft: Correction,
    form: &'a Form,
    findings: Option<Findings>,
    refusal: Option<Problem>,
    /// The saved edits that this form knows of, and that saving it would replace.
    replaces: Vec<Digest>,
    seal: String,
}

pub(crate) fn show(visit: &Visit, world: &dyn JobWorld, folder: &Path) -> Result<Response, Problem> {
    let run = &review::describe(world, folder)?;
    let page = EditPage {
        chrome: &visit.chrome,
        run,
        draft: run.pending_correction().cloned().unwrap_or_default(),
        form: &Form::default(),
        findings: None,
        refusal: None,
        replaces: saved_hashes(run),
        seal: run.seal.to_string(),
    };
    Ok(page::with_form(StatusCode::OK, &page))
}

pub(crate) fn post(visit: &Visit, world: &dyn JobWorld, folder: &Path) -> Result<Response, Problem> {
    let Visit { site, chrome, form } = visit;
    let run = review::describe(world, folder)?;
    let draft = correction_in(form, &run);
    let mut replaces: Vec<_> =
        form.trimmed("replaces").split(' ').filter_map(|hash| hash.parse().ok()).collect();
    let mut refusal = None;
    if form.get("action") == Some("save") {
        let verdict = VerdictRequest {
            verdict: Verdict::Reject,
            seal: Some(form.trimmed("seal")),
            by: chrome.name_of(form.trimmed("by")),
            reason: form.trimmed("reason"),
            key: None,
            may_sign: false,
        };
        match site.backend.record_correction(
            world,
            folder,
            &CorrectionRequest { verdict, correction: &draft, replaces: &replaces },
        ) {
            Ok(_) => {
                tracing::info!("{}: saved an edit", folder.display());
                return Ok(page::redirect(&next_page(chrome, world, &run)));
            }
            Err(problem) => refusal = Some(problem),
        }
    }

    let run = &review::describe(world, folder)?;
    if refusal.as_ref().is_some_and(|problem| problem.code == Code::Stale) {
        // The page now shows the other edit, so to save again is a choice.
        replaces = saved_hashes(run);
    }
    let target = ReviewTarget::open(world, folder)?;
    let tidied = draft.clone().tidied(target.run().plan(), target.run().files());
    let findings = review::findings(&target, &ReviewStatus::of(&target, &target.tally()?)?, &tidied);
    let status = match &refusal {
        Some(problem) if problem.code == Code::CheckFailed => StatusCode::UNPROCESSABLE_ENTITY,
        Some(problem) => page::status_of(problem),
        None => StatusCode::OK,
    };
    // The findings say the same.
    let refusal = refusal.filter(|problem| problem.code != Code::CheckFailed || findings.faults.is_empty());
    let seal = form.trimmed("seal").into();
    Ok(page::with_form(
        status,
        &EditPage { chrome, run, draft, form, findings: Some(findings), refusal, replaces, seal },
    ))
}

fn saved_hashes(run: &Description) -> Vec<Digest> {
    run.corrections.iter().map(|saved| saved.sha256).collect()
}

fn correction_in(form: &Form, run: &Description) -> Correction {
    // A page spells out hidden characters. Those that the run has are put back, so that they are no change.
    let sealed = run
        .texts
        .iter()
        .flat_map(|text| text.body.chars().chain(text.title.iter().flat_map(|title| title.chars())));
    let hidden: std::collections::BTreeSet<_> = sealed.filter(|c| is_hidden(*c) && *c != '\r').collect();
    let restored = |(name, typed): (&str, &str)| {
        (
            name.to_owned(),
            hidden.iter().fold(typed.to_owned(), |text, c| {
                text.replace(&c.escape_default().to_string(), &c.to_string())
            }),
        )
    };
    let dropped =
        form.starting("drop.").filter_map(|(place, _)| run.effects.get(place.parse::<usize>().ok()?));
    let mut correction = Correction::default();
    correction.texts.extend(form.starting("text.").map(restored));
    correction.titles.extend(form.starting("title.").map(restored));
    correction.drop.extend(dropped.map(|effect| effect.step.clone()));
    correction
}

/// The repair, if the planner seals it in a moment. Otherwise the run, whose page says where the edit stands.
fn next_page(chrome: &Chrome, world: &dyn JobWorld, run: &Description) -> String {
    let deadline = Instant::now() + WAIT_FOR_THE_PLANNER;
    let requests = RepairRequests::of(world.disk(), &world.runs(), &run.job);
    let is_pending =
        || requests.get(run.id).is_ok_and(|request| request.is_some_and(|it| it.problem.is_none()));
    while is_pending() && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(50));
    }
    let repair = run.id.next().filter(|next| run_folder(world, &run.job, next).is_some());
    chrome.run_link(&run.job, repair.unwrap_or(run.id))
}

impl EditPage<'_> {
    fn can_save(&self) -> bool {
        !self.run.editable.is_empty() && !self.run.must_sign_rejection
    }

    fn has_rival(&self) -> bool {
        self.refusal.as_ref().is_some_and(|problem| problem.code == Code::Stale)
    }

    fn label_of(&self, text: &EditableText) -> String {
        let item = text.item.map(|place| page::item_heading(&self.run.items[place]));
        item.map_or_else(|| text.name.to_string(), |item| format!("{} for {item}", text.name.artifact()))
    }

    /// Each with its place among the run's effects.
    fn droppable(&self) -> Vec<(usize, &EffectView)> {
        let steps: std::collections::HashSet<_> = self.run.editable.droppable.iter().collect();
        self.run.effects.iter().enumerate().filter(|(_, effect)| steps.contains(&effect.step)).collect()
    }

    /// What was typed and has no field any more, since the run has moved on.
    fn orphans(&self) -> Vec<(&str, &str)> {
        let has_field = |field: &str| {
            let name = field.split_once('.').map(|(_, name)| name);
            self.can_save()
                && name.is_none_or(|name| self.run.editable.texts.iter().any(|text| *text.name == *name))
        };
        self.form.typed().into_iter().filter(|(field, _)| !has_field(field)).collect()
    }
}

/// Enough for the text as it wraps on a phone, where the browser cannot size the field itself.
fn rows_for(text: &str) -> usize {
    text.lines().map(|line| line.chars().count() / 60 + 1).sum::<usize>().clamp(3, 30) + 1
}
