//! Where a run stands, for a reviewer. Where that is unknown, its folder still says if a verdict is wanted.

use handoff_approvals::Tally;
use handoff_ledger::SlotLog;
use handoff_protocol::{RunFacts, RunState};
use handoff_schemas::{
    Code, Problem,
    journal::{JOURNAL_FILE, Record},
    result::{Line, StepResult},
};
use handoff_store::FolderRecords;

use super::{span, target::ReviewTarget};
use crate::{
    Observation, admission,
    unopened::{Gap, unopened},
};

pub(super) struct Standing {
    pub state: RunState,
    /// `state`, unless that is unknown. Then it is what the folder alone shows.
    pub apparent: RunState,
    /// That of `apparent`.
    pub line: Line,
    pub steps: Vec<StepResult>,
    pub records: Vec<Record>,
    pub is_from_ledger: bool,
    pub is_being_sent: bool,
}

impl Standing {
    pub fn of(target: &ReviewTarget<'_>, tally: &Tally) -> Result<Self, Problem> {
        let folder = target.run().folder();
        let seen = match target.case_or_cause() {
            Ok(case) => match case.look() {
                Ok((lines, mut present)) => {
                    return Ok(Self {
                        state: present.state,
                        apparent: present.state,
                        steps: std::mem::take(&mut present.result.steps),
                        line: case.line(present.result),
                        records: lines.records().to_vec(),
                        is_from_ledger: true,
                        is_being_sent: present.state == RunState::Sending,
                    });
                }
                Err(problem) => Observation::unread(folder, problem),
            },
            Err(no_job) => unopened(target.world, folder, Gap::Job(no_job.clone())),
        };
        let by_folder = Self::by_folder(target, tally, seen.state)?;
        if let RunState::Unknown(_) = seen.state {
            return Ok(by_folder);
        }
        Ok(Self { apparent: seen.state, line: seen.line, ..by_folder })
    }

    fn by_folder(target: &ReviewTarget<'_>, tally: &Tally, state: RunState) -> Result<Self, Problem> {
        let (run, disk, now) = (target.run(), target.world.disk(), target.world.now());
        let mut records = FolderRecords::read(disk, run.folder(), run.plan(), now)?;
        records.facts = RunFacts {
            is_repaired: target.repair().is_some(),
            is_expired: now >= target.expiry(),
            is_rejected: tally.rejection().is_some(),
            awaits_review: target.needs_review() && tally.approvals_missing() > 0,
            ..records.facts
        };
        let invalid = target.case().and_then(|case| case.checked.as_ref().err());
        let apparent = records.state(invalid.map(|problem| problem.code), now);

        let result = records.result.filter(|result| result.seal == run.id().seal);
        let name = target.name();
        let in_doubt = Problem::new(
            Code::InDoubt,
            "its journal shows an attempt with no clear answer",
            "look at it where the ledger can be read",
        );
        let wordings = [
            admission::rejected(&name, tally),
            Some(admission::waiting(&name, tally, target.expiry())),
            result.as_ref().and_then(|result| result.error.clone()),
            records.slot.refusal(run.id()).cloned(),
            target.replaced(),
            invalid.cloned(),
            Some(admission::expired(&name, target.expiry())),
            Some(in_doubt),
        ];
        let line = Line {
            url: result.as_ref().and_then(|result| result.url.clone()),
            error: wordings.into_iter().flatten().find(|problem| Some(problem.code) == apparent.code()),
            ..Line::new(run.folder(), apparent.status())
        };
        let (journal, _) = SlotLog::parse(run.read_report(disk, JOURNAL_FILE)?.unwrap_or_default());
        Ok(Self {
            state,
            apparent,
            line,
            steps: result.map(|result| result.steps).unwrap_or_default(),
            records: journal.records().to_vec(),
            is_from_ledger: false,
            is_being_sent: false,
        })
    }

    pub fn code(&self) -> Option<Code> {
        self.line.error.as_ref().map(|problem| problem.code)
    }

    pub fn in_words(&self, target: &ReviewTarget<'_>, tally: &Tally) -> String {
        let state = self.apparent;
        let expiry = format!("expires in {}", span(target.expiry() - target.world.now()));
        let words = match state {
            RunState::Sending => "being sent now".into(),
            RunState::Waiting if tally.approvals_needed > 1 => {
                format!("waiting for approval ({} of {}), {expiry}", tally.approvals, tally.approvals_needed)
            }
            RunState::Waiting => format!("waiting for approval, {expiry}"),
            RunState::Ready if target.needs_review() => format!("approved and not yet sent, {expiry}"),
            RunState::Ready => format!("not yet sent, and needs no approval; {expiry}"),
            RunState::Skipped => "skipped, with nothing to send".into(),
            RunState::InDoubt => "in doubt, and a person must look".into(),
            RunState::Published | RunState::Rejected | RunState::Expired | RunState::Replaced => {
                state.name().into()
            }
            RunState::Paused
            | RunState::Deferred(_)
            | RunState::Settling(_)
            | RunState::Blocked(_)
            | RunState::LedgerFault(_)
            | RunState::Unfinished
            | RunState::Unknown(_)
            | RunState::Failed(_)
            | RunState::Overtaken
            | RunState::Outdated
            | RunState::AlreadySent => {
                let code = state.code().map(|code| format!(" ({code})")).unwrap_or_default();
                format!("{}{code}", state.status())
            }
        };
        if self.state == self.apparent {
            return words;
        }
        let unseen = if target.case().is_some() { "the ledger" } else { "its job" };
        format!("unknown, since {unseen} cannot be read here; by its folder: {words}")
    }
}
