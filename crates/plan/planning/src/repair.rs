//! What a repair takes over from the run that it replaces: its inputs, and whatever is already out.
//!
//! The planner cannot read the ledger, so it goes by the folders' journals. The executor asks the
//! ledger again before it lets a repair take over.

use std::iter;

use crate::inputs::Gathered;
use handoff_approvals::{Policy, Tally};
use handoff_home::Home;
use handoff_protocol::SlotState;
use handoff_schemas::{
    Code, Digest, Name, Problem,
    check::Files,
    decision::{Choice, Content, Effect, StepChoice},
    job::Job,
    journal::Record,
    json,
    plan::{Plan, artifact_file, input_file},
    text,
};
use handoff_store::{JobRuns, SealedRun, read_journal, stored_result};
use handoff_sys::disk::RealDisk;

use crate::prompt::fenced;

pub(crate) struct Earlier {
    pub run: SealedRun,
    finished: Vec<Finished>,
    /// Why the executor last stopped on it.
    stop: Option<Problem>,
    /// Who rejected it or a run before it, and why, oldest first.
    rejections: Vec<String>,
}

/// A step that is done, as it was sent.
struct Finished {
    step: String,
    hash: Digest,
    effect: Effect,
    artifact: Option<(Name, Content, String)>,
}

impl Earlier {
    pub fn read(run: SealedRun, runs: &JobRuns<'_>, home: &Home, job: &Job) -> Result<Self, Problem> {
        let ids = iter::successors(run.plan().run.previous(), |id| id.previous());
        let before: Vec<_> = ids.filter_map(|id| SealedRun::open(&RealDisk, &runs.path(id)).ok()).collect();
        let chain = || iter::once(&run).chain(&before);
        let journals: Vec<_> = chain().map(journal).collect::<Result<_, _>>()?;
        let state = SlotState::of(journals.iter().max_by_key(|records| records.len()).into_iter().flatten());

        let done = state.steps().filter(|(_, record)| record.is_done());
        let finished: Vec<_> = done
            .filter_map(|(step, record)| {
                let mut versions = chain().filter_map(|run| Finished::in_run(run, step));
                versions.find(|version| record.is_done_with(version.hash))
            })
            .collect();
        let stop = stored_result(&RealDisk, run.folder())?.and_then(|result| result.error);
        let refusals = chain().filter_map(|run| state.refusal(run.id()));
        let rejected = refusals.filter(|problem| problem.code == Code::Rejected);
        let mut rejections: Vec<_> = rejected.rev().map(|problem| problem.message.clone()).collect();

        // The folder may hold a rejection that no executor has recorded yet.
        let policy = Policy::new(job, &run, |path| home.path(path), &home.runs());
        if let Some(rejection) = Tally::read(&RealDisk, &run, &policy, home.now())?.rejection() {
            // The ledger has only the first of a run's rejections, and this has them all.
            rejections.retain(|recorded| !rejection.contains(recorded));
            rejections.push(rejection);
        }
        Ok(Self { run, finished, stop, rejections })
    }

    /// An input as the slot first saw it.
    pub fn input(&self, name: &Name) -> Option<Gathered> {
        let record = self.run.plan().inputs.iter().find(|input| input.name == *name)?.clone();
        let text = String::from_utf8(self.run.files().get(&input_file(name))?.clone()).ok()?;
        Some(Gathered { record, text: Some(text) })
    }

    /// The text of an artifact that a finished step has sent.
    pub fn sent_body(&self, name: &Name) -> Option<&str> {
        let mut sent = self.finished.iter().filter_map(|finished| finished.artifact.as_ref());
        sent.find(|(sent, ..)| sent == name).map(|(.., body)| body.as_str())
    }

    /// Puts the finished steps into a model's choice: they are no longer its to choose.
    pub fn pin(&self, mut choice: Choice, job: &Job) -> Choice {
        let is_finished = |chosen: &StepChoice| {
            let instance = job.step(&chosen.id).map(|step| step.instance(&chosen.params));
            self.finished.iter().any(|finished| Some(&finished.step) == instance.as_ref())
        };
        choice.steps.retain(|chosen| !is_finished(chosen));
        choice.steps.splice(0..0, self.finished.iter().map(|finished| finished.effect.clone().into()));
        let sent = self.finished.iter().filter_map(|finished| finished.artifact.clone());
        choice.content.extend(sent.map(|(name, content, _)| (name, content)));
        choice
    }

    /// What the model is told about the run that it is to replace.
    pub fn correction(&self, note: Option<&str>) -> String {
        let decision = &self.run.plan().decision;
        let mut parts =
            vec![format!("This replaces an earlier attempt, which decided: {}", json::to_value(decision))];
        for name in decision.content.keys() {
            let body = self.run.files().get(&artifact_file(name)).map(|bytes| String::from_utf8_lossy(bytes));
            parts.push(format!("Its `{name}` was:\n{}", fenced(&body.unwrap_or_default())));
        }
        let refusal = self
            .stop
            .iter()
            .filter(|stop| matches!(stop.code, Code::SendFailed | Code::JobChanged | Code::ViolatesPlan));
        parts.extend(refusal.map(|stop| format!("It was stopped because:\n{}", fenced(&stop.message))));
        if !self.rejections.is_empty() {
            parts.push(format!(
                "Mend what its reviewers objected to:\n{}",
                fenced(&self.rejections.join("\n"))
            ));
        }
        if !self.finished.is_empty() {
            parts.push(format!(
                "These steps are done and stay as they are: {}.",
                text::list(self.finished.iter().map(|f| &f.step))
            ));
        }
        parts.extend(note.map(|note| format!("Correct it as the operator asks: {note}")));
        parts.join("\n\n")
    }

    /// Refuses a repair that changes what is already out, or that has nothing else in it.
    pub fn require_finished_steps(&self, plan: &Plan, files: &Files) -> Result<(), Problem> {
        const HINT: &str =
            "what is out must be corrected at its destination; to send something new, plan a new slot";
        let is_kept = |finished: &&Finished| {
            plan.effects().any(|(effect, expected)| {
                expected.step == finished.step && plan.content_hash(effect, files) == finished.hash
            })
        };
        let message = match self.finished.iter().find(|finished| !is_kept(finished)) {
            _ if plan.result.is_empty() => return Ok(()),
            Some(changed) => {
                format!("step `{}` is already done, and a repair cannot change or drop it", changed.step)
            }
            None if self.finished.len() == plan.result.len() && self.stop.is_none() => {
                "every step of this run is already done".into()
            }
            None => return Ok(()),
        };
        Err(Problem::new(Code::CheckFailed, message, HINT))
    }
}

impl Finished {
    fn in_run(run: &SealedRun, step: &str) -> Option<Self> {
        let (effect, _) = run.plan().effects().find(|(_, expected)| expected.step == step)?;
        let artifact = effect.send.as_ref().and_then(|name| {
            let body = String::from_utf8(run.files().get(&artifact_file(name))?.clone()).ok()?;
            Some((name.clone(), run.plan().decision.content.get(name)?.clone(), body))
        });
        Some(Self { step: step.into(), hash: run.content_hash(effect), effect: effect.clone(), artifact })
    }
}

fn journal(run: &SealedRun) -> Result<Vec<Record>, Problem> {
    Ok(read_journal(&RealDisk, run.folder())?.into_iter().map(Record::from).collect())
}
