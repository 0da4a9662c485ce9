//! Works out a run's state, from its slot's records and the facts around it.

use chrono::{DateTime, Utc};
use handoff_schemas::{
    Code, FORMAT, Status,
    journal::{Event, Outcome, Record, Sealed},
    result::{RunResult, StepResult, StepStatus},
};

use crate::{
    Admission, EffectRecord, RecoveryStrategy, RunFacts, RunState, SlotState, StepAction, StepFacts, admit,
    decide,
};

#[derive(Clone, Copy, Debug)]
pub struct Evidence<'a> {
    pub slot: &'a SlotState,
    pub run: &'a RunFacts,
    /// Why the plan does not pass the current job file.
    pub invalid: Option<Code>,
    /// The code of the first failed step, once the run has no other step that it may send.
    pub failure: Option<Code>,
    /// The step that a run would send next.
    pub next_step: Option<&'a str>,
    /// The destination of the step in doubt. `Blind` if that cannot be told.
    pub doubt_strategy: RecoveryStrategy,
    /// What stopped the last attempt, if only an attempt can find it: an unreachable service, a `when`,
    /// a pin, a `check` or an unclear search. See [`is_current`].
    pub last_stop: Option<Code>,
    pub is_paused: bool,
    pub is_being_sent: bool,
    pub now: DateTime<Utc>,
}

/// Where a run stands, and so what a tick will do with it.
pub fn run_state(evidence: &Evidence<'_>) -> RunState {
    let Evidence { slot, run, failure, now, .. } = *evidence;
    let is_outdated = evidence.last_stop == Some(Code::Stale);
    match admit(slot, run) {
        Admission::TakeOver => {
            let mut slot = slot.clone();
            slot.apply(&Record { format: FORMAT, seq: 0, at: now, event: Event::TookOver { by: run.id } });
            run_state(&Evidence { slot: &slot, ..*evidence })
        }
        Admission::Finished => failure.map_or(RunState::Published, failed),
        Admission::Failed => failed(failure.unwrap_or(Code::SendFailed)),
        Admission::NothingToDo => RunState::Skipped,
        Admission::AlreadyRefused | Admission::Replaced => {
            slot.refusal(run.id).map_or(RunState::Replaced, |problem| RunState::stopped_by(problem.code))
        }
        Admission::Settle { .. } if evidence.is_being_sent => RunState::Sending,
        Admission::Settle { step } => of_doubt(evidence, slot.step(&step)),
        Admission::Rejected => RunState::Rejected,
        Admission::Stale => RunState::Overtaken,
        // No tick comes back to an outdated run, so it stays as its result has it.
        Admission::Invalid | Admission::Expired if is_outdated => RunState::Outdated,
        Admission::Invalid => RunState::Blocked(evidence.invalid.unwrap_or(Code::JobChanged)),
        Admission::ChangesFinished { .. } => RunState::Blocked(Code::ViolatesPlan),
        // It has been told as a failure once, and its expiry is no second one.
        Admission::Expired if run.is_overtaken => RunState::Unfinished,
        Admission::Expired => RunState::Expired,
        Admission::AlreadySent => RunState::AlreadySent,
        Admission::Waiting => RunState::Waiting,
        Admission::Act => of_admitted(evidence),
    }
}

/// An edit whose files have changed is outdated, as a run whose pinned input has.
fn failed(code: Code) -> RunState {
    if code == Code::Stale { RunState::Outdated } else { RunState::Failed(code) }
}

fn of_admitted(evidence: &Evidence<'_>) -> RunState {
    if let Some(code) = evidence.failure {
        return failed(code);
    }
    if evidence.run.is_overtaken {
        return RunState::Unfinished;
    }
    let stopped = evidence.last_stop.map(RunState::stopped_by);
    if evidence.is_paused && stopped.is_none_or(RunState::is_on_its_way) {
        return RunState::Paused;
    }
    // A service's `Retry-After` is in the ledger, so it holds for every copy of the run.
    let is_held =
        |record: &&EffectRecord| next(evidence, record, RecoveryStrategy::Blind) == StepAction::Defer;
    let held = evidence.next_step.map(|step| evidence.slot.step(step)).filter(is_held);
    stopped.or(held.map(|record| RunState::stopped_by(delay(record)))).unwrap_or(RunState::Ready)
}

fn of_doubt(evidence: &Evidence<'_>, record: &EffectRecord) -> RunState {
    let strategy = match evidence.doubt_strategy {
        RecoveryStrategy::Keyed { .. } if !may_repeat_unasked(record, evidence.run.is_overtaken) => {
            RecoveryStrategy::Blind
        }
        strategy @ (RecoveryStrategy::Keyed { .. }
        | RecoveryStrategy::Searchable { .. }
        | RecoveryStrategy::Blind) => strategy,
    };
    let needs_person =
        evidence.last_stop == Some(Code::InDoubt) || next(evidence, record, strategy) == StepAction::InDoubt;
    if evidence.last_stop == Some(Code::Locked) {
        // The command that a killed executor started is still running, so there is nothing to look for yet.
        RunState::Settling(Code::Locked)
    } else if needs_person {
        RunState::InDoubt
    } else if evidence.is_paused {
        RunState::Settling(Code::Paused)
    } else {
        RunState::Settling(evidence.last_stop.unwrap_or_else(|| delay(record)))
    }
}

fn next(evidence: &Evidence<'_>, record: &EffectRecord, strategy: RecoveryStrategy) -> StepAction {
    decide(record.state_for(evidence.run.id), strategy, StepFacts::default(), evidence.now)
}

fn delay(record: &EffectRecord) -> Code {
    match &record.outcome {
        Some(Outcome::NotSent { problem, .. }) => problem.code,
        Some(Outcome::MaybeSent { .. } | Outcome::Failed { .. } | Outcome::Done { .. }) | None => {
            Code::Unavailable
        }
    }
}

/// Whether a tick may repeat a keyed request that is in doubt. It does not once the destination has
/// refused a repeat, nor once a newer slot has acted, since the repeat would arrive after that one.
pub fn may_repeat_unasked(record: &EffectRecord, is_overtaken: bool) -> bool {
    !is_overtaken && !matches!(record.outcome, Some(Outcome::Failed { .. }))
}

/// Whether a result is this run's, and no step has been tried or settled since it was written.
pub fn is_current(result: &RunResult, run: Sealed, slot: &SlotState) -> bool {
    let agrees = |step: &StepResult| {
        let record = slot.step(&step.step);
        // A refused run's result leaves out what another run sent with other content.
        let is_anothers = record.is_done() && record.intent.as_ref().is_some_and(|intent| intent.by != run);
        if is_anothers && result.status == Status::Refused && step.status == StepStatus::NotStarted {
            return true;
        }
        let is_as_told = match step.status {
            StepStatus::Published => record.is_done(),
            StepStatus::InDoubt => record.is_in_doubt(),
            StepStatus::Failed => !record.is_in_doubt(),
            StepStatus::NotStarted | StepStatus::Deferred => !record.is_done() && !record.is_in_doubt(),
        };
        is_as_told && step.attempts == record.attempts
    };
    result.seal == run.seal && result.steps.iter().all(agrees)
}
