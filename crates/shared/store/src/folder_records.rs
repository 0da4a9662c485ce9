//! What a run's own folder says has become of it, for a reader that cannot see the ledger.
//!
//! The seal is not checked here: nothing is sent on the strength of it.

use std::path::Path;

use chrono::{DateTime, Utc};
use handoff_protocol::{
    Evidence, RecoveryStrategy, RunFacts, RunState, SlotState, acted_items, is_current, run_state,
};
use handoff_schemas::{
    Code, Digest, Problem,
    journal::{Entry, Event, JOURNAL_FILE, Record, Sealed, StoredEntry},
    json,
    plan::{Items, PLAN_FILE, Plan, StoredPlan},
    result::{RESULT_FILE, ResultFile, RunResult, StepStatus},
};
use handoff_sys::disk::Disk;

use crate::{SEAL_FILE, read_report, sums, unavailable};

pub struct FolderRecords {
    /// As far as the folder shows them. A reader that knows the job or the verdicts adds those.
    pub facts: RunFacts,
    pub slot: SlotState,
    pub result: Option<RunResult>,
    pub already_sent: Items,
    /// The items that the journal shows its slot to have acted on.
    pub acted_items: Items,
    /// When a doubt was last found not to have happened.
    pub cleared_at: Option<DateTime<Utc>>,
}

impl FolderRecords {
    pub fn read(disk: &dyn Disk, folder: &Path, plan: &Plan, now: DateTime<Utc>) -> Result<Self, Problem> {
        let seal = read_report(disk, folder, SEAL_FILE)?.unwrap_or_default();
        // With a list that cannot be read, no step counts as done by this run. The executor refuses it.
        let hashes = sums::parse(&seal).unwrap_or_default();
        let id = Sealed { run: plan.run, seal: Digest::of(seal) };
        let steps = plan.effects().map(|(effect, expected)| {
            (expected.step.as_str().into(), plan.content_hash_by(effect, |file| hashes.get(file).copied()))
        });
        let repair = plan.run.next().map(|next| folder.with_file_name(next.to_string()).join(SEAL_FILE));
        let is_repaired = match repair {
            Some(path) => disk.exists(&path).map_err(|error| unavailable(&path, &error))?,
            None => false,
        };
        let stored = read_result(disk, folder)?;
        let already_sent = stored.as_ref().map(|stored| stored.already_sent.clone()).unwrap_or_default();

        let journal = read_journal(disk, folder)?;
        let mut slot = SlotState::default();
        for entry in &journal {
            slot.apply(&Record::from(entry.clone()));
        }
        let acted_items = acted_items(&slot, journal.iter().map(|entry| (&entry.event, &entry.items)));
        let clearing =
            journal.iter().rfind(|entry| matches!(entry.event, Event::Settled { done: false, .. }));
        let cleared_at = clearing.map(|entry| entry.at);
        let facts = RunFacts {
            id,
            steps: steps.collect(),
            is_valid: true,
            is_repaired,
            is_expired: now >= plan.expires_at,
            is_overtaken: false,
            is_rejected: false,
            awaits_review: false,
            has_failed: false,
            repeats_items: false,
        };
        Ok(Self {
            facts,
            slot,
            result: stored.map(|file| file.stored.result),
            already_sent,
            acted_items,
            cleared_at,
        })
    }

    /// `invalid` is why the plan does not pass the current job file, for a reader that knows.
    pub fn state(&self, invalid: Option<Code>, now: DateTime<Utc>) -> RunState {
        let result = self.result.as_ref().filter(|result| result.seal == self.facts.id.seal);
        let recorded = result.map(RunState::recorded);
        // Journals are not synced, so after a power cut the result may know more.
        let is_journal_short = result.is_some_and(|result| {
            result.steps.iter().any(|step| step.attempts > self.slot.step(&step.step).attempts)
        });
        if let Some(recorded) = recorded.filter(|state| is_journal_short || *state == RunState::Published) {
            return recorded;
        }
        let current = result.filter(|result| is_current(result, self.facts.id, &self.slot));
        let code = current.and_then(|result| RunState::recorded(result).code());
        let failure = code.filter(|code| RunState::stopped_by(*code) == RunState::Failed(*code));
        let facts =
            RunFacts { is_valid: invalid.is_none(), has_failed: failure.is_some(), ..self.facts.clone() };
        run_state(&Evidence {
            slot: &self.slot,
            run: &facts,
            invalid,
            failure,
            next_step: None,
            doubt_strategy: RecoveryStrategy::Blind,
            last_stop: code.filter(|code| !matches!(code, Code::Waiting | Code::Paused | Code::JobChanged)),
            is_paused: false,
            is_being_sent: false,
            now,
        })
    }

    /// Whether a step is out, even one whose address was not the expected one.
    pub fn has_done_step(&self) -> bool {
        self.slot.steps().any(|(_, record)| record.is_done()) || self.result_has(StepStatus::Published)
    }

    pub fn result_has(&self, status: StepStatus) -> bool {
        self.result.iter().flat_map(|result| &result.steps).any(|step| step.status == status)
    }
}

/// A run's `publish-result.json`. A torn one counts as none.
pub fn stored_result(disk: &dyn Disk, folder: &Path) -> Result<Option<RunResult>, Problem> {
    Ok(read_report(disk, folder, RESULT_FILE)?.and_then(|bytes| json::read(&bytes).ok()))
}

pub(crate) fn read_result(disk: &dyn Disk, folder: &Path) -> Result<Option<ResultFile>, Problem> {
    Ok(read_report(disk, folder, RESULT_FILE)?.and_then(|bytes| json::read(&bytes).ok()))
}

/// A run's `journal.jsonl`, up to any torn line.
pub fn read_journal(disk: &dyn Disk, folder: &Path) -> Result<Vec<Entry>, Problem> {
    let bytes = read_report(disk, folder, JOURNAL_FILE)?.unwrap_or_default();
    let lines = bytes.split(|&byte| byte == b'\n').map_while(|line| json::read::<StoredEntry>(line).ok());
    Ok(lines.map(|line| line.record).collect())
}

/// `None` for a folder with no plan that can be understood. The executor refuses those.
pub fn unverified_plan(disk: &dyn Disk, folder: &Path) -> Result<Option<StoredPlan>, Problem> {
    Ok(read_report(disk, folder, PLAN_FILE)?.and_then(|bytes| StoredPlan::read(&bytes).ok()))
}
