//! Turns the ledger's records into a run's result, and writes it into the folder.

use std::collections::HashMap;

use chrono::SubsecRound;
use handoff_ledger::{LockedSlot, SlotLog};
use handoff_protocol::{RunState, SlotState, StepRecord, StepState};
use handoff_schemas::{
    Code, FORMAT, Problem, Status,
    decision::Effect,
    job::OnFailure,
    journal::{JOURNAL_FILE, Outcome},
    json,
    plan::{Expected, effect_key},
    result::{Line, RESULT_FILE, RunResult, Scope, StepResult, StepStatus, StoredResult},
    text::{self, shell_word},
};

use crate::{case::Case, step::Stopped};

const STEPS_LISTED_MAX: usize = 10;

/// What an executor knows of a run that the ledger does not.
pub(crate) struct Ending {
    pub stopped: Option<Stopped>,
    pub stopped_at: Option<String>,
    /// Steps that failed before any intent.
    pub unsendable: HashMap<String, Problem>,
    pub scope: Scope,
}

impl Ending {
    pub fn new(case: &Case<'_>) -> Self {
        Self { stopped: None, stopped_at: None, unsendable: HashMap::new(), scope: case.scope() }
    }
}

/// How far a run's steps have got, by the records alone.
#[derive(Default)]
pub(crate) struct Progress<'a> {
    /// The step that a run would turn to first.
    pub next: Option<(&'a Effect, &'a str)>,
    /// With no such step, the code of the first that failed.
    pub failure: Option<Code>,
    pub unsendable: HashMap<String, Problem>,
}

impl Case<'_> {
    pub fn progress(&self, state: &SlotState) -> Progress<'_> {
        let mut ending =
            Ending { stopped: None, stopped_at: None, unsendable: HashMap::new(), scope: Scope::default() };
        let mut failure = None;
        for (effect, expected) in self.plan().effects() {
            let name = &expected.step;
            if self.checked.is_ok()
                && !state.step(name).is_done()
                && let Err(problem) = self.require_urls(effect, name, state)
            {
                ending.unsendable.insert(name.clone(), problem);
            }
            let result = self.step_result(effect, expected, state, &ending);
            match result.status {
                StepStatus::Published => {}
                StepStatus::Failed => {
                    failure = failure.or(result.error.map(|problem| problem.code));
                    if self.stops_on_failure(effect) {
                        break;
                    }
                }
                StepStatus::NotStarted | StepStatus::Deferred | StepStatus::InDoubt => {
                    return Progress { next: Some((effect, name)), ..Progress::default() };
                }
            }
        }
        Progress { next: None, failure, unsendable: ending.unsendable }
    }

    pub fn stops_on_failure(&self, effect: &Effect) -> bool {
        self.job.step(&effect.id).is_none_or(|step| step.on_failure == OnFailure::Stop)
    }

    pub fn step_result(
        &self,
        effect: &Effect,
        expected: &Expected,
        state: &SlotState,
        ending: &Ending,
    ) -> StepResult {
        let (name, run) = (&expected.step, self.name());
        // A step that another run did with other content is no achievement of this one.
        let content = self.run.content_hash(effect);
        let untouched = StepRecord::default();
        let record =
            Some(state.step(name)).filter(|record| !record.is_done() || record.is_done_with(content));
        let record = record.unwrap_or(&untouched);
        let stop = ending.stopped.as_ref().filter(|_| ending.stopped_at.as_ref() == Some(name));
        let stop = stop.map(|stopped| stopped.problem.clone());
        let (status, error) = match (record.state_for(self.run.id()), &record.outcome) {
            (StepState::Done, _) => match expected.mismatch(record.url()) {
                None => (StepStatus::Published, None),
                Some(cause) => {
                    let resolve =
                        format!("executor resolve {run} --step {} --done --url URL", shell_word(name));
                    let hint = format!(
                        "it will not be sent again. If it is in the right place, give its address:\n  {resolve}"
                    );
                    let message = format!("step `{name}` was sent to `{}`, but {cause}", effect.to);
                    (StepStatus::Failed, Some(Problem::new(Code::UnexpectedResult, message, hint)))
                }
            },
            (StepState::MaybeSent { .. }, _) => (StepStatus::InDoubt, stop),
            (StepState::Failed, Some(Outcome::Failed { problem })) => {
                let hint = format!(
                    "{}, then run one of:\n  planner repair {run} --note TEXT    (to have it written again)\n  \
                     planner repair {run} --keep    (to try the same content again)",
                    problem.hint
                );
                let subject = format!("`{}` refused step `{name}`", effect.to);
                (StepStatus::Failed, Some(Problem { hint, ..problem.clone().about(subject) }))
            }
            _ if ending.unsendable.contains_key(name) => {
                (StepStatus::Failed, ending.unsendable.get(name).cloned())
            }
            _ if stop.is_some() => (StepStatus::Deferred, stop),
            _ => (StepStatus::NotStarted, None),
        };
        StepResult {
            step: name.clone(),
            to: effect.to.clone(),
            key: effect_key(&self.job.name, self.plan().run.slot, name),
            status,
            url: record.url().map(str::to_owned),
            error,
            attempts: record.attempts,
        }
    }

    pub fn result(&self, state: &SlotState, ending: Ending) -> RunResult {
        let plan = self.plan();
        let steps: Vec<_> = plan
            .effects()
            .map(|(effect, expected)| self.step_result(effect, expected, state, &ending))
            .collect();
        let (stop, receipt) =
            ending.stopped.map_or((None, None), |stopped| (Some(stopped.problem), stopped.receipt));
        let mut error = stop.or_else(|| steps.iter().find_map(|step| step.error.clone()));
        let status = match &mut error {
            Some(problem) => {
                problem.message += &what_is_out(state, &steps);
                problem.code.status()
            }
            None if steps.is_empty() => Status::Skipped,
            None if steps.iter().all(|step| step.status == StepStatus::Published) => Status::Published,
            None => Status::Sealed,
        };
        let mut checks = ending.scope;
        if status == Status::Published {
            checks.checked.push("each destination's answer against the plan's `result`".into());
            checks.not_checked.push("what each destination did after it answered".into());
        }
        RunResult {
            format: FORMAT,
            job: plan.job.clone(),
            run: plan.run,
            seal: self.run.id().seal,
            status,
            url: receipt.or_else(|| steps.iter().find_map(|step| step.url.clone())),
            error,
            written_at: self.world.now().trunc_subsecs(0),
            steps,
            checks,
        }
    }

    pub fn line(&self, result: RunResult) -> Line {
        Line { url: result.url, error: result.error, ..Line::new(self.run.folder(), result.status) }
    }

    /// Writes the journal and the result, under the lock.
    pub fn report(&self, slot: &LockedSlot<'_>, result: RunResult) -> Line {
        let written = self.write(slot, &result);
        let line = self.line(result);
        match written {
            Err(problem) if line.error.is_none() => {
                let problem =
                    problem.about(format!("the run is {}, but its folder could not be told", line.status));
                Line { url: line.url, ..Line::stopped(Some(self.run.folder()), problem) }
            }
            _ => line,
        }
    }

    fn write(&self, slot: &LockedSlot<'_>, result: &RunResult) -> Result<(), Problem> {
        let disk = self.world.disk();
        if self.run.read_report(disk, JOURNAL_FILE)?.unwrap_or_default() != slot.lines().bytes() {
            self.journal_length.set(None);
            self.copy_journal(slot.lines())?;
        }
        let stored = StoredResult::new(result.clone(), slot.lines().already_sent(self.run.id()));
        let stays = self.earlier_result()?.is_some_and(|earlier| match earlier.status {
            Status::Published => result.status != Status::Published || earlier.steps == result.steps,
            // A failure keeps its first words. With a new time it would count as a new failure.
            _ if RunState::recorded(&earlier).is_failure() => {
                RunState::recorded(&earlier) == RunState::recorded(result) && earlier.steps == result.steps
            }
            // So `written_at` says since when the run has stood as it does.
            _ => RunResult { written_at: result.written_at, ..earlier } == stored.result,
        });
        if stays {
            Ok(())
        } else {
            self.run.write_report(disk, RESULT_FILE, json::pretty(&stored).as_bytes())
        }
    }

    /// Copies the slot's lines into the folder. After the first time it adds only the new ones, or a run
    /// of a thousand effects would write the first line a thousand times.
    pub fn copy_journal(&self, lines: &SlotLog) -> Result<(), Problem> {
        let (disk, bytes) = (self.world.disk(), lines.bytes());
        match self.journal_length.take() {
            Some(length) => self.run.extend_report(disk, JOURNAL_FILE, length, &bytes[length..])?,
            None => self.run.write_report(disk, JOURNAL_FILE, bytes)?,
        }
        self.journal_length.set(Some(bytes.len()));
        Ok(())
    }
}

/// The sentence that tells an operator what is out there.
fn what_is_out(state: &SlotState, steps: &[StepResult]) -> String {
    let some_of = |label: &str, names: Vec<&str>| match names.len() {
        0 => String::new(),
        count if count > STEPS_LISTED_MAX => format!(" {label}: {count} steps."),
        _ => format!(" {label}: {}.", text::list(names)),
    };
    if !state.has_acted() {
        return ".\n  Nothing has been sent.".into();
    }
    let done = state.steps().filter(|(_, record)| record.is_done()).map(|(name, _)| name);
    let unstarted =
        steps.iter().filter(|step| step.status == StepStatus::NotStarted).map(|step| step.step.as_str());
    match some_of("Done", done.collect()) + &some_of("Not started", unstarted.collect()) {
        nothing if nothing.is_empty() => ".".into(),
        summary => format!(".\n {summary}"),
    }
}
