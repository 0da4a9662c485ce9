//! The words for a step that stopped: what happened, whether anything was sent, and what to type next.

use handoff_destinations::Search;
use handoff_protocol::{Attempted, RecoveryStrategy, StepFacts, StepRecord};
use handoff_schemas::{
    Code, Problem,
    journal::Outcome,
    text::{self, shell_word},
};

use super::{REPEAT_REFUSED, Step, Stopped};
use crate::case::Case;

pub(crate) const AS_IT_WAS: &str =
    "look for it at the destination that the job had then, which `executor show` names";

impl Step<'_> {
    pub(super) fn not_sent(&self, problem: Problem) -> Problem {
        let hint = format!("{}\n  to resume: executor run {}", problem.hint, self.case.name());
        Problem {
            hint,
            ..problem.about(format!("step `{}` was not sent to `{}`", self.name, self.intent.to))
        }
    }

    pub(super) fn unrecorded(&self, outcome: &Outcome, is_repeat: bool, problem: &Problem) -> Stopped {
        let (what, flags, receipt) = match outcome {
            Outcome::Done { url: Some(url) } => {
                (format!("is done, at {url}"), format!("--done --url {}", shell_word(url)), Some(url.clone()))
            }
            Outcome::Done { url: None } => ("is done".into(), "--done".into(), None),
            Outcome::NotSent { .. } | Outcome::Failed { .. } if is_repeat => {
                let what = "may have been done by an earlier request. Its repeat had no effect";
                (what.into(), "--done or --not-done".into(), None)
            }
            Outcome::NotSent { .. } | Outcome::Failed { .. } => {
                ("had no effect this time".into(), "--not-done".into(), None)
            }
            Outcome::MaybeSent { cause, .. } => {
                (format!("may have been done ({cause})"), "--done or --not-done".into(), None)
            }
        };
        let message = format!("step `{}` {what}, but that could not be recorded: {problem}", self.name);
        let (run, step) = (self.case.name(), shell_word(self.name));
        let hint = format!(
            "{}: `executor run {run}`. If it is still in doubt:\n  executor resolve {run} --step {step} {flags}",
            problem.hint
        );
        Stopped { problem: Problem::new(Code::InDoubt, message, hint), receipt }
    }

    pub(super) fn deferred(&self, record: &StepRecord, found: Option<&Search>) -> Problem {
        let until = record
            .retry_at()
            .map(|at| format!(". It asked for no retry before {}", text::time(at)))
            .unwrap_or_default();
        let mut problem = match &record.outcome {
            Some(Outcome::NotSent { problem, .. }) => problem.clone(),
            _ => Problem::new(Code::Unavailable, last_cause(record), "check that the destination works"),
        };
        problem.message += &until;
        if !record.is_in_doubt() {
            return self.not_sent(problem);
        }
        if let Some(Search::Unreachable(cause)) = found {
            problem.message += &format!(". The search for it failed: {cause}");
        }
        self.unsettled(problem)
    }

    pub(super) fn unsettled(&self, problem: Problem) -> Problem {
        let hint = format!(
            "{}. The next run settles it by itself, and cannot send it twice:\n  executor run {}",
            problem.hint,
            self.case.name()
        );
        Problem {
            hint,
            ..problem.about(format!("step `{}` may have reached `{}`", self.name, self.intent.to))
        }
    }

    pub(super) fn in_doubt(&self, record: &StepRecord, facts: StepFacts, found: Option<&Search>) -> Problem {
        let because = match (found, self.class) {
            (Some(Search::Unclear(cause)), _) => cause,
            (_, RecoveryStrategy::Keyed { .. }) if facts.attempted == Some(Attempted::Refused) => {
                REPEAT_REFUSED
            }
            (_, RecoveryStrategy::Keyed { .. }) => "the destination may no longer remember its key",
            _ => self.blind_because,
        };
        let has_moved = record.intent.as_ref().is_some_and(|sent| sent.identity != self.intent.identity);
        let where_to_look = if has_moved { AS_IT_WAS.into() } else { self.prepared.where_to_look() };
        self.case.in_doubt(self.name, record, because, &where_to_look)
    }
}

impl Case<'_> {
    pub fn in_doubt(&self, step: &str, record: &StepRecord, because: &str, where_to_look: &str) -> Problem {
        let to = text::list(record.intent.iter().map(|intent| &intent.to));
        let when = record.doubt().map(|doubt| format!(" at {}", text::time(doubt.first))).unwrap_or_default();
        let message = format!(
            "step `{step}` may have reached {to}{when}: {}. It is not sent again, because {because}",
            last_cause(record)
        );
        let resolve = format!("executor resolve {} --step {}", self.name(), shell_word(step));
        let hint = format!("{where_to_look}, then run one of:\n  {resolve} --done\n  {resolve} --not-done");
        Problem::new(Code::InDoubt, message, hint)
    }
}

fn last_cause(record: &StepRecord) -> String {
    match &record.outcome {
        Some(Outcome::MaybeSent { cause, .. }) => cause.clone(),
        Some(Outcome::NotSent { problem, .. } | Outcome::Failed { problem }) => {
            format!("on a later try, {problem}")
        }
        Some(Outcome::Done { .. }) | None => "no answer was recorded".into(),
    }
}
