//! Where a run stands, for a reviewer. Where that is unknown, its folder still says if a verdict is wanted.

use handoff_approvals::Tally;
use handoff_ledger::SlotLog;
use handoff_protocol::{RunFacts, RunState};
use handoff_schemas::{
    Code, Problem,
    journal::{JOURNAL_FILE, Record},
    result::{Line, StepResult, StepStatus},
    text,
};
use handoff_store::FolderRecords;

use super::{span, target::ReviewTarget};
use crate::{
    Hint, Observation, RunError, admission,
    result::line_of,
    run_status::RunStatus,
    unopened::{Unopened, observe_unopened},
};

pub struct ReviewStatus {
    pub state: RunState,
    /// `state`, unless that is unknown. Then it is what the folder alone shows.
    pub apparent: RunState,
    /// That of `apparent`.
    pub line: Line,
    /// That of `line`, where it is known as more than text.
    pub hint: Option<Hint>,
    pub steps: Vec<StepResult>,
    pub records: Vec<Record>,
    pub is_from_ledger: bool,
    pub is_being_sent: bool,
}

impl ReviewStatus {
    pub fn of(target: &ReviewTarget<'_>, tally: &Tally) -> Result<Self, Problem> {
        let folder = target.run().folder();
        let seen = match target.context_or_cause() {
            Ok(context) => match RunStatus::read(context) {
                Ok((log, mut status)) => {
                    return Ok(Self {
                        state: status.state,
                        apparent: status.state,
                        steps: std::mem::take(&mut status.result.steps),
                        line: line_of(folder, status.result),
                        hint: status.hint,
                        records: log.records().to_vec(),
                        is_from_ledger: true,
                        is_being_sent: status.state == RunState::Sending,
                    });
                }
                Err(problem) => Observation::unread(folder, problem),
            },
            Err(no_job) => observe_unopened(target.world, folder, Unopened::Job(no_job.clone())),
        };
        let by_folder = Self::by_folder(target, tally, seen.state)?;
        if let RunState::Unknown(_) = seen.state {
            return Ok(by_folder);
        }
        Ok(Self { apparent: seen.state, line: seen.line, ..by_folder })
    }

    fn by_folder(target: &ReviewTarget<'_>, tally: &Tally, state: RunState) -> Result<Self, Problem> {
        let run = target.run();
        let disk = target.world.disk();
        let now = target.world.now();
        let mut records = FolderRecords::read(disk, run.folder(), run.plan(), now)?;
        records.facts = RunFacts {
            is_repaired: target.repair().is_some(),
            is_expired: now >= target.expiry(),
            is_rejected: tally.rejection().is_some(),
            awaits_review: target.needs_review() && tally.approvals_missing() > 0,
            ..records.facts
        };
        let invalid = target.context().and_then(|context| context.checked.as_ref().err());
        let apparent = records.state(invalid.map(|problem| problem.code), now);

        let result = records.result.filter(|result| result.seal == run.id().seal);
        let name = target.name();
        let in_doubt = Problem::new(
            Code::InDoubt,
            "its journal shows an attempt with no clear answer",
            "look at it where the ledger can be read",
        );
        let wordings = [
            admission::rejection(name.clone(), tally).map(|error| error.to_problem(&name)),
            Some(
                admission::awaits_review(
                    run.id().run,
                    tally,
                    target.expiry(),
                    target.sources().into_iter().flat_map(|all| all.values()),
                )
                .to_problem(&name),
            ),
            result.as_ref().and_then(|result| result.error.clone()),
            records.slot.refusal(run.id()).cloned(),
            target.replaced(),
            invalid.cloned(),
            Some(RunError::Expired { at: target.expiry() }.to_problem(&name)),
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
            hint: None,
            steps: result.map(|result| result.steps).unwrap_or_default(),
            records: journal.records().to_vec(),
            is_from_ledger: false,
            is_being_sent: false,
        })
    }

    /// Whether a step is being sent, or is in doubt.
    pub fn is_under_way(&self) -> bool {
        self.steps.iter().any(|step| step.status == StepStatus::InDoubt)
    }

    /// What a rejection cannot recall, and what it stops. `None` if nothing has left.
    pub fn reach_of_a_rejection(&self) -> Option<String> {
        let named = |wanted: &[StepStatus]| {
            let steps: Vec<_> = self
                .steps
                .iter()
                .filter(|step| wanted.contains(&step.status))
                .map(|step| &step.step)
                .collect();
            match steps.len() {
                0 => None,
                1..=10 => Some(text::list(steps)),
                count => Some(format!("{count} steps")),
            }
        };
        let doubt = match self.apparent {
            RunState::Sending => "is being sent now",
            RunState::Settling(_) => "may have arrived, and may be repeated to find out",
            _ => "may have arrived",
        };
        let out = [
            named(&[StepStatus::Published]).map(|steps| format!("what is done ({steps})")),
            named(&[StepStatus::InDoubt]).map(|steps| format!("{steps}, which {doubt}")),
        ];
        let out = out.into_iter().flatten().reduce(|done, doubt| format!("{done}, nor {doubt}"))?;
        let stopped =
            named(&[StepStatus::NotStarted, StepStatus::Deferred]).unwrap_or_else(|| "nothing else".into());
        Some(format!("A rejection cannot recall {out}. It stops {stopped}."))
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
        if target.broken_job().is_some() && matches!(state, RunState::Ready | RunState::Waiting) {
            return format!("held up, since its job's file cannot be used; otherwise {words}");
        }
        let unseen = if target.context().is_some() { "the ledger" } else { "its job" };
        format!("unknown, since {unseen} cannot be read here; by its folder: {words}")
    }
}
