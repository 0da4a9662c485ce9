//! Reads a run's slot. The folder can only add caution: a ledger that knows less than it does is refused.

use std::iter;

use handoff_ledger::{Damage, LockedSlot, SlotLog};
use handoff_protocol::SlotState;
use handoff_schemas::{
    Code, Problem, Status,
    journal::{Event, JOURNAL_FILE, Record},
    result::RESULT_FILE,
    text::shell_word,
};

use crate::case::Case;

impl Case<'_> {
    /// The good lines of this folder's journal.
    pub fn journal(&self) -> Result<SlotLog, Problem> {
        match SlotLog::parse(self.run.read_report(self.world.disk(), JOURNAL_FILE)?.unwrap_or_default()) {
            (_, Some(Damage::NewerFormat(format))) => Err(Problem::new(
                Code::NewerFormat,
                format!("{JOURNAL_FILE} has format {format}"),
                "upgrade Handoff on this host",
            )),
            (lines, _) => Ok(lines),
        }
    }

    /// Claims the slot, in a ledger that knows all that the folder does.
    pub fn lock(&self) -> Result<LockedSlot<'_>, Problem> {
        let slot = self.ledger.lock(self.plan().run.slot)?;
        self.require_current(slot.lines())?;
        self.require_result_known(slot.state())?;
        Ok(slot)
    }

    /// Reads the slot with no claim, from a ledger that knows all that the folder does.
    pub fn read_ledger(&self) -> Result<(SlotLog, SlotState), Problem> {
        let read = || self.ledger.read(self.plan().run.slot);
        loop {
            let lines = read()?;
            let state = SlotState::of(lines.records());
            let checked = self.require_current(&lines).and_then(|()| self.require_result_known(&state));
            // An executor may write the ledger and then the folder between our two reads.
            if checked.is_ok() || read()?.bytes() == lines.bytes() {
                return checked.map(|()| (lines, state));
            }
        }
    }

    /// In the records alone, a step that is being sent looks just like one whose executor was killed.
    pub fn is_being_sent(&self, lines: &SlotLog) -> bool {
        let is_ours = |record: &Record| matches!(&record.event, Event::Intent { intent, .. } if intent.by == self.run.id());
        lines.records().last().is_some_and(is_ours) && self.ledger.is_sending(self.plan().run.slot)
    }

    /// Refuses a ledger that lacks what this folder, or a run that it repairs, has seen.
    pub fn require_current(&self, ledger: &SlotLog) -> Result<(), Problem> {
        let behind = |run: String| {
            let message = format!(
                "the journal of {run} holds records that {} lacks, so that ledger was lost or restored, or is another host's. \
                 Nothing was sent now",
                self.ledger.place()
            );
            Problem::new(
                Code::LedgerBehind,
                message,
                format!("if it is the right ledger, run `executor adopt {run}`"),
            )
        };
        if !ledger.bytes().starts_with(self.journal()?.bytes()) {
            return Err(behind(self.name()));
        }
        for earlier in iter::successors(self.plan().run.previous(), |run| run.previous()) {
            let [folder, _] = self.places_of(earlier);
            let journal = handoff_store::read_report(self.world.disk(), &folder, JOURNAL_FILE)?;
            if !ledger.bytes().starts_with(SlotLog::parse(journal.unwrap_or_default()).0.bytes()) {
                return Err(behind(format!("{}/{earlier}", self.job.name)));
            }
        }
        Ok(())
    }

    /// Refuses to act on a step that an earlier result calls published, when the journal is gone as well.
    fn require_result_known(&self, state: &SlotState) -> Result<(), Problem> {
        let steps = self
            .earlier_result()?
            .filter(|result| result.status == Status::Published)
            .map(|result| result.steps);
        let Some(lost) = steps.into_iter().flatten().find(|step| !state.step(&step.step).is_done()) else {
            return Ok(());
        };
        let message = format!(
            "{RESULT_FILE} says that this run was published, but the ledger has no record of it. Nothing was sent now"
        );
        let hint = format!(
            "record it with `executor resolve {} --step {} --done`",
            self.name(),
            shell_word(&lost.step)
        );
        Err(Problem::new(Code::LedgerBehind, message, hint))
    }
}
