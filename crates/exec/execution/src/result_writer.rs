//! Writes `journal.jsonl`, `publish-result.json` and `sent.json` into a run's folder, under the job's lock.

use std::collections::BTreeMap;

use handoff_ledger::{LockedSlot, SlotLog};
use handoff_protocol::RunState;
use handoff_schemas::{
    Problem, Status,
    journal::JOURNAL_FILE,
    json,
    result::{Line, RESULT_FILE, ResultFile, RunResult, SENT_FILE, SentRequest, StoredResult},
};
use handoff_status::{RunContext, result::line_of};
use handoff_store::SealedRun;
use handoff_sys::disk::Disk;

pub(crate) struct ResultWriter<'a> {
    disk: &'a dyn Disk,
    run: &'a SealedRun,
    /// The length of the folder's journal, once this writer has written it.
    journal_length: Option<usize>,
    /// The requests of this attempt.
    sent: BTreeMap<String, SentRequest>,
}

impl<'a> ResultWriter<'a> {
    pub fn new(context: &'a RunContext<'_>) -> Self {
        Self { disk: context.world.disk(), run: &context.run, journal_length: None, sent: BTreeMap::new() }
    }

    /// A run of format 1 may be read by a version that would take the file for tampering.
    pub fn note_sent(&mut self, step: &str, request: &SentRequest) {
        if self.run.plan().format > 1 {
            self.sent.insert(step.into(), request.clone());
        }
    }

    fn write_sent(&mut self) -> Result<(), Problem> {
        if self.sent.is_empty() {
            return Ok(());
        }
        let mut all = self.run.sent_requests(self.disk)?;
        all.append(&mut self.sent);
        self.run.write_report(self.disk, SENT_FILE, json::pretty(&all).as_bytes())
    }

    /// Returns the line to print. If the run has an error of its own, that matters more than a failure to write.
    pub fn write(&mut self, slot: &LockedSlot<'_>, result: RunResult) -> Line {
        let written = self.write_files(slot, &result);
        // Without it, a reader makes each request again, and shows that if it has the hash in the ledger.
        let _ = self.write_sent();
        let line = line_of(self.run.folder(), result);
        match written {
            Err(problem) if line.error.is_none() => {
                let problem =
                    problem.about(format!("the run is {}, but its folder could not be told", line.status));
                Line { url: line.url, ..Line::stopped(Some(self.run.folder()), problem) }
            }
            _ => line,
        }
    }

    fn write_files(&mut self, slot: &LockedSlot<'_>, result: &RunResult) -> Result<(), Problem> {
        if self.run.read_report(self.disk, JOURNAL_FILE)?.unwrap_or_default() != slot.log().bytes() {
            self.journal_length = None;
            self.copy_journal(slot.log())?;
        }
        let mut stored =
            ResultFile::from(StoredResult::new(result.clone(), slot.log().already_sent(self.run.id())));
        let holds =
            slot.state().steps().filter_map(|(effect, record)| Some((effect.to_string(), record.held_by?)));
        stored.held_back = holds.collect();
        if !stored.held_back.is_empty() {
            stored.stored.result.format = handoff_schemas::result::FORMAT;
        }
        let earlier = handoff_store::stored_result(self.disk, self.run.folder())?;
        if earlier.is_some_and(|earlier| stays(earlier, result, &stored.result)) {
            return Ok(());
        }
        self.run.write_report(self.disk, RESULT_FILE, json::pretty(&stored).as_bytes())
    }

    /// Copies the slot's records into the folder. After the first time it adds only the new ones, or a run
    /// of a thousand effects would write the first record a thousand times.
    pub fn copy_journal(&mut self, log: &SlotLog) -> Result<(), Problem> {
        let bytes = log.bytes();
        // After a failed write the length is unknown, so the next copy starts afresh.
        match self.journal_length.take() {
            Some(length) => self.run.extend_report(self.disk, JOURNAL_FILE, length, &bytes[length..])?,
            None => self.run.write_report(self.disk, JOURNAL_FILE, bytes)?,
        }
        self.journal_length = Some(bytes.len());
        Ok(())
    }
}

/// Whether the result in the folder is kept. `as_stored` is `new` with the format that it would be written in.
fn stays(earlier: RunResult, new: &RunResult, as_stored: &RunResult) -> bool {
    if earlier.status == Status::Published {
        return new.status != Status::Published || earlier.steps == new.steps;
    }
    // A failure keeps its first words. With a new time it would count as a new failure, and alert again.
    if RunState::recorded(&earlier).is_failure() {
        return RunState::recorded(&earlier) == RunState::recorded(new) && earlier.steps == new.steps;
    }
    // So `written_at` says since when the run has stood as it does.
    RunResult { written_at: new.written_at, ..earlier } == *as_stored
}
