//! What a repair takes over from the run that it replaces: its inputs, and whatever is already out.
//!
//! The planner cannot read the ledger, so it goes by the folders' journals. The executor asks the
//! ledger again before it lets a repair take over.

use std::iter;

use handoff_approvals::{Corrections, CountedCorrection, Policy, Tally};
use handoff_home::Home;
use handoff_protocol::SlotState;
use handoff_schemas::{
    Code, Digest, Name, Problem,
    check::Files,
    correction::RepairOrigin,
    decision::{Choice, Content, Effect, StepChoice},
    job::Job,
    journal::Record,
    json,
    plan::{Plan, artifact_file, input_file, patch_file, sources_file, why_unwritten},
    sources::SourcesFile,
    text,
};
use handoff_store::{JobRuns, SealedRun, read_journal, stored_result};
use handoff_sys::disk::RealDisk;

use crate::{artifact::UncheckedText, error::PlanError, inputs::GatheredInput, prompt::fenced};

pub(crate) struct ReplacedRun {
    pub run: SealedRun,
    done_steps: Vec<DoneStep>,
    /// Why the executor last stopped on it.
    stop: Option<Problem>,
    /// Who rejected it or a run before it, and why, oldest first.
    rejections: Vec<String>,
    /// Whether it is itself rejected.
    pub is_rejected: bool,
    /// A reviewer's, which comes with a rejection.
    pub correction: Option<CountedCorrection>,
    /// How many of the slot's runs a tick has had the model write again.
    pub tries_by_ticks: u32,
    /// Whether a step of the slot is done, or may be.
    pub has_acted: bool,
}

/// A step that is done, as it was sent.
struct DoneStep {
    step: String,
    hash: Digest,
    effect: Effect,
    artifact: Option<(Name, Content, UncheckedText)>,
    patch: Option<String>,
}

impl ReplacedRun {
    pub fn read(run: SealedRun, runs: &JobRuns<'_>, home: &Home, job: &Job) -> Result<Self, Problem> {
        let ids = iter::successors(run.plan().run.previous(), |id| id.previous());
        // A run that cannot be opened is left out: the executor asks the ledger what it sent.
        let before: Vec<_> = ids.filter_map(|id| SealedRun::open(&RealDisk, &runs.path(id)).ok()).collect();
        let chain = || iter::once(&run).chain(&before);
        let journals: Vec<_> = chain().map(journal).collect::<Result<_, _>>()?;
        let state = SlotState::of(journals.iter().max_by_key(|records| records.len()).into_iter().flatten());

        let done = state.steps().filter(|(_, record)| record.is_done());
        let done_steps: Vec<_> = done
            .filter_map(|(step, record)| {
                let mut versions = chain().filter_map(|run| DoneStep::in_run(run, step));
                versions.find(|version| record.is_done_with(version.hash))
            })
            .collect();
        let stop = stored_result(&RealDisk, run.folder())?.and_then(|result| result.error);
        let refusals = chain().filter_map(|run| state.refusal(run.id()));
        let rejected = refusals.filter(|problem| problem.code == Code::Rejected);
        let mut rejections: Vec<_> = rejected.rev().map(|problem| problem.message.clone()).collect();

        // The folder may hold a rejection that no executor has recorded yet.
        let policy = Policy::new(job, &run, |path| home.path(path), home.runs());
        let rejection = Tally::read(&RealDisk, &run, &policy, home.now())?.rejection();
        let is_rejected = rejection.is_some()
            || state.refusal(run.id()).is_some_and(|problem| problem.code == Code::Rejected);
        let correction = Corrections::read(&RealDisk, &run, &policy, home.now())?
            .standing()
            .next()
            .filter(|_| is_rejected)
            .cloned();
        let tries_by_ticks =
            chain().filter(|run| run.plan().origin == Some(RepairOrigin::Tick)).count() as u32;
        if let Some(rejection) = rejection {
            // The ledger has only the first of a run's rejections, and this has them all.
            rejections.retain(|recorded| !rejection.contains(recorded));
            rejections.push(rejection);
        }
        let has_acted = state.has_acted();
        Ok(Self { run, done_steps, stop, rejections, is_rejected, correction, tries_by_ticks, has_acted })
    }

    pub fn follows_a_rejection(&self) -> bool {
        !self.rejections.is_empty()
    }

    /// An input as the slot first saw it.
    pub fn input(&self, name: &Name) -> Option<GatheredInput> {
        let record = self.run.plan().inputs.iter().find(|input| input.name == *name)?.clone();
        let text = String::from_utf8(self.run.files().get(&input_file(name))?.clone()).ok()?;
        Some(GatheredInput { record, text: Some(text) })
    }

    /// The text of an artifact that a step has sent.
    pub fn sent_text(&self, name: &Name) -> Option<&UncheckedText> {
        let mut sent = self.done_steps.iter().filter_map(|done| done.artifact.as_ref());
        sent.find(|(sent, ..)| sent == name).map(|(.., text)| text)
    }

    pub fn sent_patch(&self, name: &Name) -> Option<&str> {
        self.done_steps.iter().find(|done| done.effect.send.as_ref() == Some(name))?.patch.as_deref()
    }

    /// One of its texts, with the sources file that was sealed beside it.
    pub fn traced_text(&self, name: &Name) -> Option<(&str, SourcesFile)> {
        Some((
            str::from_utf8(self.run.files().get(&artifact_file(name))?).ok()?,
            sealed_sources(&self.run, name)?,
        ))
    }

    /// Puts the steps that are done into a model's choice: they are no longer its to choose.
    pub fn pin_done_steps(&self, mut choice: Choice, job: &Job) -> Choice {
        let is_done = |chosen: &StepChoice| {
            let instance = job.step(&chosen.id).map(|step| step.instance(&chosen.params));
            self.done_steps.iter().any(|done| Some(&done.step) == instance.as_ref())
        };
        choice.steps.retain(|chosen| !is_done(chosen));
        choice.steps.splice(0..0, self.done_steps.iter().map(|done| done.effect.clone().into()));
        let sent = self.done_steps.iter().filter_map(|done| done.artifact.clone());
        choice.content.extend(sent.map(|(name, content, _)| (name, content)));
        choice
    }

    /// What the model is told about the run that it is to replace.
    pub fn correction(&self, note: Option<&str>) -> String {
        let decision = &self.run.plan().decision;
        let mut parts =
            vec![format!("This replaces an earlier attempt, which decided: {}", json::to_value(decision))];
        let texts = decision.content.keys().filter(|name| name.item().is_none());
        parts.extend(self.run.plan().edits.keys().chain(texts).flat_map(|name| self.earlier_version(name)));
        // Of the stored codes, only these say that the content was at fault.
        if let Some(stop) = &self.stop
            && matches!(stop.code, Code::SendFailed | Code::JobChanged | Code::ViolatesPlan)
        {
            parts.push(format!("It was stopped because:\n{}", fenced(&stop.message)));
        }
        parts.extend(self.objections());
        if !self.done_steps.is_empty() {
            parts.push(format!(
                "These steps are done and stay as they are: {}.",
                text::list(self.done_steps.iter().map(|done| &done.step))
            ));
        }
        parts.extend(note.map(request));
        parts.join("\n\n")
    }

    /// The same for one item's text. It leaves out whatever came of the other items.
    pub fn correction_of_item(&self, name: &Name, note: Option<&str>) -> String {
        let parts = self.earlier_version(name).into_iter().chain(self.objections()).chain(note.map(request));
        std::iter::once("This replaces an earlier attempt.".into())
            .chain(parts)
            .collect::<Vec<_>>()
            .join("\n\n")
    }

    fn earlier_version(&self, name: &Name) -> Vec<String> {
        let files = self.run.files();
        let body = files.get(&artifact_file(name)).or(files.get(&patch_file(name)));
        let flagged = sealed_sources(&self.run, name).filter(|sources| !sources.flags.is_empty());
        let parts = [
            body.map(|body| {
                format!("Its `{}` was:\n{}", name.artifact(), fenced(&String::from_utf8_lossy(body)))
            }),
            flagged.map(|sources| {
                format!("That was flagged:\n{}", fenced(&sources.flags_as_faults().to_string()))
            }),
            why_unwritten(name, files).map(|cause| format!("It had no usable text:\n{}", fenced(&cause))),
        ];
        parts.into_iter().flatten().collect()
    }

    fn objections(&self) -> Option<String> {
        self.follows_a_rejection()
            .then(|| format!("Mend what its reviewers objected to:\n{}", fenced(&self.rejections.join("\n"))))
    }

    /// Refuses a repair that changes what is already out, or that has nothing else in it.
    pub fn require_done_steps_kept(&self, plan: &Plan, files: &Files) -> Result<(), PlanError> {
        // A skip sends nothing, so it cannot contradict what is already published.
        if plan.result.is_empty() {
            return Ok(());
        }
        let is_kept = |done: &DoneStep| {
            plan.effects().any(|(effect, expected)| {
                expected.step == done.step && plan.content_hash(effect, files) == done.hash
            })
        };
        if let Some(changed) = self.done_steps.iter().find(|done| !is_kept(done)) {
            return Err(PlanError::DoneStepChanged { step: changed.step.clone() });
        }
        if self.done_steps.len() == plan.result.len() && self.stop.is_none() {
            return Err(PlanError::NothingToRepair);
        }
        Ok(())
    }
}

impl DoneStep {
    fn in_run(run: &SealedRun, step: &str) -> Option<Self> {
        let (effect, _) = run.plan().effects().find(|(_, expected)| expected.step == step)?;
        let artifact = effect.send.as_ref().and_then(|name| {
            let body = String::from_utf8(run.files().get(&artifact_file(name))?.clone()).ok()?;
            let (citations, hand_edits) = sealed_sources(run, name)
                .map(|sources| (sources.citations(), sources.hand_edits()))
                .unwrap_or_default();
            Some((
                name.clone(),
                run.plan().decision.content.get(name)?.clone(),
                UncheckedText { body, citations, hand_edits },
            ))
        });
        let patch = effect
            .send
            .as_ref()
            .and_then(|name| String::from_utf8(run.files().get(&patch_file(name))?.clone()).ok());
        Some(Self {
            step: step.into(),
            hash: run.content_hash(effect),
            effect: effect.clone(),
            artifact,
            patch,
        })
    }
}

/// One that cannot be read counts as none. The new run's own checks then find that nothing is cited.
fn sealed_sources(run: &SealedRun, name: &Name) -> Option<SourcesFile> {
    json::read(run.files().get(&sources_file(name))?).ok()
}

fn journal(run: &SealedRun) -> Result<Vec<Record>, Problem> {
    Ok(read_journal(&RealDisk, run.folder())?.into_iter().map(Record::from).collect())
}

fn request(note: &str) -> String {
    format!("Correct it as the operator asks: {note}")
}
