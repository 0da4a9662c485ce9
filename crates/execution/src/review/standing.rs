//! Where a run stands, by the best record in sight: the ledger, or else the run's own folder.

use handoff_ledger::Lines;
use handoff_review::Tally;
use handoff_schemas::{
    Code, Problem, Status,
    journal::{JOURNAL_FILE, Record},
    result::{Line, RunResult, StepResult},
};

use super::{span, subject::Subject};
use crate::{admission, case::Case};

pub(super) struct Standing {
    pub line: Line,
    pub steps: Vec<StepResult>,
    pub records: Vec<Record>,
    pub is_from_ledger: bool,
    pub is_being_sent: bool,
}

impl Standing {
    pub fn of(subject: &Subject<'_>, tally: &Tally) -> Result<Self, Problem> {
        match subject.case().map(Self::by_ledger) {
            Some(Ok(standing)) => Ok(standing),
            // A ledger that is closed to this user is no fault of the run's. One that is damaged or behind is.
            Some(Err(fault)) if fault.code.status() != Status::Deferred => {
                let line = Line::stopped(Some(subject.run().folder()), fault);
                Ok(Self { line, ..Self::by_folder(subject, tally)? })
            }
            _ => Self::by_folder(subject, tally),
        }
    }

    fn by_ledger(case: &Case<'_>) -> Result<Self, Problem> {
        let (lines, state) = case.read_ledger()?;
        let mut result = case.present_result(&state)?;
        let (records, is_being_sent) = (lines.records().to_vec(), case.is_being_sent(&lines));
        let steps = std::mem::take(&mut result.steps);
        let line =
            if is_being_sent { Line::new(case.run.folder(), Status::Sealed) } else { case.line(result) };
        Ok(Self { line, steps, records, is_from_ledger: true, is_being_sent })
    }

    fn by_folder(subject: &Subject<'_>, tally: &Tally) -> Result<Self, Problem> {
        let (run, disk) = (subject.run(), subject.world.disk());
        let result =
            handoff_store::stored_result(disk, run.folder())?.filter(|result| result.seal == run.id().seal);
        let line = match result.as_ref().filter(|result| is_past_review(result)) {
            Some(RunResult { status, url, error, .. }) => {
                Line { url: url.clone(), error: error.clone(), ..Line::new(run.folder(), *status) }
            }
            None if run.plan().result.is_empty() => Line::new(run.folder(), Status::Skipped),
            None => match stop_in_sight(subject, tally) {
                Some(stop) => Line::stopped(Some(run.folder()), stop),
                None => Line::new(run.folder(), Status::Sealed),
            },
        };
        let (journal, _) = Lines::parse(run.read_report(disk, JOURNAL_FILE)?.unwrap_or_default());
        let steps = result.map(|result| result.steps).unwrap_or_default();
        Ok(Self {
            line,
            steps,
            records: journal.records().to_vec(),
            is_from_ledger: false,
            is_being_sent: false,
        })
    }

    pub fn code(&self) -> Option<Code> {
        self.line.error.as_ref().map(|problem| problem.code)
    }

    pub fn in_words(&self, subject: &Subject<'_>, tally: &Tally) -> String {
        let expiry = format!("expires in {}", span(subject.expiry() - subject.world.now()));
        match (self.line.status, self.code()) {
            _ if self.is_being_sent => "being sent now".into(),
            (Status::Waiting, _) if tally.approvals_needed > 1 => {
                format!("waiting for approval ({} of {}), {expiry}", tally.approvals, tally.approvals_needed)
            }
            (Status::Waiting, _) => format!("waiting for approval, {expiry}"),
            (Status::Sealed, _) if subject.needs_review() => format!("approved and not yet sent, {expiry}"),
            (Status::Sealed, _) => format!("not yet sent, and needs no approval; {expiry}"),
            (Status::Skipped, _) => "skipped, with nothing to send".into(),
            (Status::InDoubt, _) => "in doubt, and a person must look".into(),
            (_, Some(code @ (Code::Rejected | Code::Expired | Code::Replaced))) => code.to_string(),
            (status, Some(code)) => format!("{status} ({code})"),
            (status, None) => status.to_string(),
        }
    }
}

/// Whether a result says something that the job, the verdicts and the clock cannot.
fn is_past_review(result: &RunResult) -> bool {
    matches!(result.status, Status::Published | Status::InDoubt)
        || result.error.as_ref().is_some_and(|problem| problem.code.ends_a_run())
}

/// What would stop the run, as far as can be told without the ledger.
fn stop_in_sight(subject: &Subject<'_>, tally: &Tally) -> Option<Problem> {
    let (name, expiry) = (subject.name(), subject.expiry());
    let is_waiting = subject.needs_review() && tally.approvals_missing() > 0;
    admission::rejected(&name, tally)
        .or_else(|| subject.replaced())
        .or_else(|| subject.case()?.checked.as_ref().err().cloned())
        .or_else(|| (subject.world.now() >= expiry).then(|| admission::expired(&name, expiry)))
        .or_else(|| is_waiting.then(|| admission::waiting(&name, tally, expiry)))
}
