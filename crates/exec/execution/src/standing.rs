//! Hands the evidence on a run to `run_state`, and puts its answer in words.

use chrono::{DateTime, Utc};
use handoff_approvals::Verdict::Approve;
use handoff_protocol::{
    Evidence, RecoveryStrategy, RunState, SlotState, is_current, may_repeat_unasked, run_state,
};
use handoff_schemas::{
    Code, FORMAT, Problem, Status,
    journal::{Event, Record},
    result::RunResult,
};
use handoff_store::Pause;

use crate::{
    admission::{Findings, Verdict},
    case::Case,
    report::Ending,
    step::Step,
};

/// A run as it stands, with nothing sent.
pub(crate) struct Present {
    pub state: RunState,
    pub result: RunResult,
    /// When the folder's result was written, if it tells of this same state.
    pub recorded_at: Option<DateTime<Utc>>,
    pub approved_at: Vec<DateTime<Utc>>,
}

impl Case<'_> {
    pub fn present(&self, slot: &SlotState, is_being_sent: bool) -> Result<Present, Problem> {
        let stored = self.earlier_result()?.filter(|result| is_current(result, self.run.id(), slot));
        self.present_after(slot, stored.or_else(|| self.unwritten_result(slot)), is_being_sent)
    }

    /// The result of an attempt that was put off and could not say so in its folder, as the ledger has it.
    fn unwritten_result(&self, slot: &SlotState) -> Option<RunResult> {
        let (effect, name) = self.progress(slot).next.filter(|(_, name)| slot.step(name).attempts > 0)?;
        let problem = Step::new(self, &self.run, effect, name, slot)?.last_delay(slot)?;
        let ending =
            Ending { stopped: Some(problem.into()), stopped_at: Some(name.into()), ..Ending::new(self) };
        Some(self.result(slot, ending))
    }

    /// The result after the ledger was changed without an attempt. The next attempt starts afresh.
    pub fn standing(&self, slot: &SlotState) -> RunResult {
        match self.present_after(slot, None, false) {
            Ok(present) => present.result,
            Err(problem) => self.result(slot, Ending { stopped: Some(problem.into()), ..Ending::new(self) }),
        }
    }

    /// `last` is the result of the last attempt.
    pub fn present_after(
        &self,
        slot: &SlotState,
        last: Option<RunResult>,
        is_being_sent: bool,
    ) -> Result<Present, Problem> {
        let mut findings = self.findings(slot)?;
        let last = last.filter(|last| is_current(last, self.run.id(), slot));
        // A result that says `published` is never replaced, so no edit of the job may take that back.
        findings.facts.is_valid |= last.as_ref().is_some_and(|last| last.status == Status::Published);
        let last_code = last.as_ref().and_then(|last| RunState::recorded(last).code());
        let last_stop = last_code.filter(|code| self.only_an_attempt_finds(*code, slot));
        let pause = Pause::on_job(self.world.disk(), &self.world.runs(), &self.job)?;
        let mut doubt = slot.first_doubt().map(|name| self.step_in_doubt(name, slot));
        let state = run_state(&Evidence {
            slot,
            run: &findings.facts,
            invalid: self.checked.as_ref().err().map(|problem| problem.code),
            failure: findings.progress.failure,
            next_step: findings.progress.next.map(|(_, name)| name),
            doubt_class: doubt.iter().flatten().next().map_or(RecoveryStrategy::Blind, Step::class),
            last_stop,
            is_paused: pause.is_some(),
            is_being_sent,
            now: self.world.now(),
        });

        let is_overtaken = findings.facts.is_overtaken;
        if let (Some(name), Some(Ok(step))) = (slot.first_doubt(), &mut doubt)
            && !may_repeat_unasked(slot.step(name), is_overtaken)
        {
            step.forbid_repeat(is_overtaken);
        }
        let stop = match state {
            // The steps' own records say the rest.
            RunState::Ready
            | RunState::Sending
            | RunState::Published
            | RunState::Skipped
            | RunState::Failed(_) => None,
            RunState::Paused | RunState::Settling(Code::Paused) => pause.map(|pause| pause.problem()),
            RunState::Deferred(_) | RunState::Settling(_) | RunState::InDoubt => match doubt {
                Some(Ok(step)) => step.first_stop(slot),
                Some(Err(problem)) => Some(problem),
                None => self.next_step_stop(slot, &findings),
            },
            RunState::Unfinished => Some(self.unfinished(&findings)),
            RunState::Waiting
            | RunState::Blocked(_)
            | RunState::LedgerFault(_)
            | RunState::Unknown(_)
            | RunState::Overtaken
            | RunState::Outdated
            | RunState::Expired
            | RunState::AlreadySent
            | RunState::Rejected
            | RunState::Replaced => self.refusal(slot.clone(), &findings),
        };

        let last = last.filter(|last| last_code == state.code() && last.status == state.status());
        let recorded_at = last.as_ref().map(|last| last.written_at);
        let rests_on_last =
            last_stop.is_some() && stop.as_ref().is_none_or(|stop| Some(stop.code) != last_stop);
        let mut result = match last {
            Some(last) if rests_on_last || matches!(state, RunState::Deferred(_) | RunState::Settling(_)) => {
                last
            }
            _ => {
                let unsendable = findings.progress.unsendable;
                self.result(slot, Ending { stopped: stop.map(Into::into), unsendable, ..Ending::new(self) })
            }
        };
        // A step that failed with `on_failure = "continue"` does not end a run that has others to send.
        result.error = result.error.filter(|_| state.code().is_some());
        result.status = state.status();
        let verdicts = findings.tally.iter().flat_map(|tally| &tally.counted);
        let approved_at = verdicts.filter(|one| one.verdict == Approve).filter_map(|one| one.at).collect();
        Ok(Present { state, result, recorded_at, approved_at })
    }

    /// Whether a stop with this code leaves no trace but the result, and may still be there under today's job.
    fn only_an_attempt_finds(&self, code: Code, slot: &SlotState) -> bool {
        let has_check = || self.job.artifacts.values().any(|artifact| artifact.limits().check.is_some());
        match RunState::stopped_by(code) {
            RunState::Deferred(_) => true,
            RunState::InDoubt => slot.first_doubt().is_some(),
            RunState::Outdated => self.job.inputs.values().any(|input| input.pin),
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

    fn next_step_stop(&self, slot: &SlotState, findings: &Findings<'_>) -> Option<Problem> {
        let (effect, name) = findings.progress.next?;
        Step::new(self, &self.run, effect, name, slot)?.first_stop(slot)
    }

    /// What `executor run` would be refused with, before it turned to any step.
    fn refusal(&self, mut slot: SlotState, findings: &Findings<'_>) -> Option<Problem> {
        loop {
            match self.verdict_on(&slot, findings) {
                Verdict::Stop(problem) | Verdict::Record(Event::Refused { problem, .. }) => {
                    return Some(problem);
                }
                Verdict::RefuseRepeats(repeats) => return Some(repeats.problem(&self.job.name)),
                Verdict::Record(event) => {
                    slot.apply(&Record { format: FORMAT, seq: 0, at: self.world.now(), event })
                }
                Verdict::Act => return self.next_step_stop(&slot, findings),
                Verdict::Conclude | Verdict::Settle { .. } => return None,
            }
        }
    }
}
