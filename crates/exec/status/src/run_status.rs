//! Gathers the evidence on a run for `handoff_protocol::run_state`, and puts its answer in words.

use chrono::{DateTime, Utc};
use handoff_approvals::Verdict;
use handoff_ledger::SlotLog;
use handoff_protocol::{
    Evidence, RecoveryStrategy, RunState, SlotState, is_current, may_repeat_unasked, run_state,
};
use handoff_schemas::{
    Code, FORMAT, Problem, Status,
    job::Job,
    journal::{Event, Record},
    result::RunResult,
};
use handoff_store::Pause;

use crate::{
    Hint, RunContext, RunError,
    admission::{Findings, NextAction},
    progress::Progress,
    result::ExecutionOutcome,
    slot_reader::{is_being_sent, read_slot},
    step::StepPreview,
};

/// A run as it stands, with nothing sent.
pub struct RunStatus {
    pub state: RunState,
    pub result: RunResult,
    /// The hint of the result's error. `None` when that error is a stored one, which has only its text.
    pub hint: Option<Hint>,
    /// When the folder's result was written, if it tells of this same state.
    pub recorded_at: Option<DateTime<Utc>>,
    pub approved_at: Vec<DateTime<Utc>>,
}

impl RunStatus {
    /// Reads the ledger and the folder, with no lock.
    pub fn read(context: &RunContext<'_>) -> Result<(SlotLog, Self), Problem> {
        loop {
            let (log, slot) = read_slot(context)?;
            let is_being_sent = is_being_sent(context, &log);
            let stored =
                context.stored_result()?.filter(|result| is_current(result, context.run.id(), &slot));
            let last = stored.or_else(|| unwritten_result(context, &slot));
            let status = Self::work_out(context, &slot, last, is_being_sent)?;
            // The send may have ended between our reading of its intent and our test of the lock.
            let may_be_over = matches!(status.state, RunState::InDoubt | RunState::Settling(_));
            if !may_be_over || context.ledger.read(context.slot())?.bytes() == log.bytes() {
                return Ok((log, status));
            }
        }
    }

    /// `last` is the result of the last attempt. With none, this is where a fresh attempt would start.
    pub fn after(
        context: &RunContext<'_>,
        slot: &SlotState,
        last: Option<RunResult>,
    ) -> Result<Self, Problem> {
        Self::work_out(context, slot, last, false)
    }

    fn work_out(
        context: &RunContext<'_>,
        slot: &SlotState,
        last: Option<RunResult>,
        is_being_sent: bool,
    ) -> Result<Self, Problem> {
        let RunContext { world, job, .. } = context;
        let mut findings = Findings::gather(context, slot)?;
        let last = last.filter(|last| is_current(last, context.run.id(), slot));
        // A result that says `published` is never replaced, so no edit of the job may take that back.
        findings.facts.is_valid |= last.as_ref().is_some_and(|last| last.status == Status::Published);
        let last_code = last.as_ref().and_then(|last| RunState::recorded(last).code());
        let last_stop = last_code.filter(|code| only_an_attempt_finds(job, *code, slot));
        let pause = Pause::on_job(world.disk(), &world.runs(), job)?;
        let doubt = slot.first_doubt().map(|id| StepPreview::preview_doubt(context, id, slot));
        let state = run_state(&Evidence {
            slot,
            run: &findings.facts,
            invalid: context.checked.as_ref().err().map(|problem| problem.code),
            failure: findings.progress.failure.as_ref().map(RunError::code),
            next_step: findings.progress.next.as_ref().map(|planned| &*planned.id),
            doubt_strategy: match &doubt {
                Some(Ok(step)) => step.strategy(),
                Some(Err(_)) | None => RecoveryStrategy::Blind,
            },
            last_stop,
            is_paused: pause.is_some(),
            is_being_sent,
            now: world.now(),
        });

        let stop = match state {
            // The steps' own records say the rest.
            RunState::Ready
            | RunState::Sending
            | RunState::Published
            | RunState::Skipped
            | RunState::Failed(_) => None,
            RunState::Paused | RunState::Settling(Code::Paused) => pause.map(|pause| pause.problem().into()),
            RunState::Deferred(_) | RunState::Settling(_) | RunState::InDoubt => match doubt {
                Some(Ok(step)) => stop_of_doubt(step, slot, findings.facts.is_overtaken, world.now()),
                Some(Err(error)) => Some(error),
                None => stop_of_next_step(context, slot, &findings.progress),
            },
            RunState::Unfinished => Some(findings.unfinished()),
            RunState::Waiting
            | RunState::Blocked(_)
            | RunState::LedgerFault(_)
            | RunState::Unknown(_)
            | RunState::Overtaken
            | RunState::Outdated
            | RunState::Expired
            | RunState::AlreadySent
            | RunState::Rejected
            | RunState::Replaced => refusal(context, slot.clone(), &findings),
        };

        let last = last.filter(|last| last_code == state.code() && last.status == state.status());
        let recorded_at = last.as_ref().map(|last| last.written_at);
        // Only an attempt learns that a service is down or that a `when` fails, so its words are kept.
        let rests_on_last = last_stop.is_some() && stop.as_ref().map(RunError::code) != last_stop;
        let keeps_last = rests_on_last || matches!(state, RunState::Deferred(_) | RunState::Settling(_));
        let mut hint = None;
        let mut result = match last {
            Some(last) if keeps_last => last,
            _ => {
                let error = stop.as_ref().or(findings.progress.failure.as_ref());
                hint = error.map(|error| error.hint(&context.name()));
                let unsendable = findings.progress.unsendable;
                ExecutionOutcome { unsendable, ..ExecutionOutcome::new(context, stop) }
                    .into_result(context, slot)
            }
        };
        // A step that failed with `on_failure = "continue"` does not end a run that has others to send.
        if state.code().is_none() {
            result.error = None;
            hint = None;
        }
        result.status = state.status();
        let verdicts = findings.tally.iter().flat_map(|tally| &tally.counted);
        let approvals = verdicts.filter(|counted| counted.verdict == Verdict::Approve);
        let approved_at = approvals.filter_map(|counted| counted.at).collect();
        Ok(Self { state, result, hint, recorded_at, approved_at })
    }
}

/// The result to store after the ledger was changed with no attempt, as by `resolve` or `reject`.
pub fn result_without_attempt(context: &RunContext<'_>, slot: &SlotState) -> RunResult {
    match RunStatus::after(context, slot, None) {
        Ok(status) => status.result,
        Err(problem) => ExecutionOutcome::new(context, Some(problem.into())).into_result(context, slot),
    }
}

/// The result of an attempt that was deferred and could not say so in its folder, as the ledger has it.
fn unwritten_result(context: &RunContext<'_>, slot: &SlotState) -> Option<RunResult> {
    let planned = Progress::of(context, slot).next?;
    if slot.step(&planned.id).attempts == 0 {
        return None;
    }
    let delay = StepPreview::preview(context, &planned, slot)?.last_delay(slot)?;
    let outcome =
        ExecutionOutcome { stopped_at: Some(planned.id), ..ExecutionOutcome::new(context, Some(delay)) };
    Some(outcome.into_result(context, slot))
}

/// Whether a stop with this code leaves no trace but the result, and may still be there under the current job file.
fn only_an_attempt_finds(job: &Job, code: Code, slot: &SlotState) -> bool {
    let has_check = || job.artifacts.keys().chain(job.edits.keys()).any(|name| job.check_of(name).is_some());
    match RunState::stopped_by(code) {
        RunState::Deferred(_) => true,
        RunState::InDoubt => slot.first_doubt().is_some(),
        RunState::Outdated => job.inputs.values().any(|input| input.pin),
        RunState::Blocked(code) => {
            let is_of_check = matches!(code, Code::ViolatesPlan | Code::BadJob) && has_check();
            // A destination can also stop a step for a fault in its own settings.
            slot.first_doubt().is_none() && (is_of_check || matches!(code, Code::BadJob | Code::Usage))
        }
        RunState::Ready
        | RunState::Sending
        | RunState::Waiting
        | RunState::Paused
        | RunState::Settling(_)
        | RunState::LedgerFault(_)
        | RunState::Unfinished
        | RunState::Unknown(_)
        | RunState::Published
        | RunState::Skipped
        | RunState::Failed(_)
        | RunState::Overtaken
        | RunState::Expired
        | RunState::AlreadySent
        | RunState::Rejected
        | RunState::Replaced => false,
    }
}

/// Why a tick would stop at the step in doubt.
fn stop_of_doubt(
    mut step: StepPreview<'_>,
    slot: &SlotState,
    is_overtaken: bool,
    now: DateTime<Utc>,
) -> Option<RunError> {
    if !may_repeat_unasked(slot.step(step.id()), is_overtaken) {
        step.forbid_repeat(is_overtaken);
    }
    step.first_stop(slot, now)
}

fn stop_of_next_step(
    context: &RunContext<'_>,
    slot: &SlotState,
    progress: &Progress<'_>,
) -> Option<RunError> {
    StepPreview::preview(context, progress.next.as_ref()?, slot)?.first_stop(slot, context.world.now())
}

/// What `executor run` would be refused with, before it turned to any step.
fn refusal(context: &RunContext<'_>, mut slot: SlotState, findings: &Findings<'_>) -> Option<RunError> {
    loop {
        match findings.next_action(context, &slot) {
            NextAction::Stop(error) | NextAction::Refuse(error) | NextAction::RefuseRepeats(error, _) => {
                return Some(error);
            }
            NextAction::TakeOver => {
                let event = Event::TookOver { by: context.run.id() };
                slot.apply(&Record { format: FORMAT, seq: 0, at: context.world.now(), event });
            }
            NextAction::Act => return stop_of_next_step(context, &slot, &findings.progress),
            NextAction::Conclude | NextAction::Settle(_) => return None,
        }
    }
}
