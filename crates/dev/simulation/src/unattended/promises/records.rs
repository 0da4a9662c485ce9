//! A second, plainer reading of the ledger's lines and the runs' folders than the product's.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use handoff_ledger::SlotLog;
use handoff_schemas::{
    Code, Digest, RunId, Slot,
    journal::{Event, JOURNAL_FILE, Outcome, Sealed, Witness},
    json,
    plan::PLAN_FILE,
    result::{RESULT_FILE, RunResult},
};
use handoff_store::SEAL_FILE;
use handoff_sys::disk::Disk;

use super::diary::Sealing;
use crate::unattended::machine::{Machine, folder, job_folder};

#[derive(Default)]
pub struct Records {
    pub steps: BTreeMap<String, Attempts>,
    /// The steps that `once_per` held back.
    pub held: BTreeSet<String>,
    pub refusals: Vec<(Sealed, Code)>,
}

#[derive(Clone, Copy)]
pub struct Attempts {
    /// Who made the last.
    pub by: Sealed,
    pub is_done: bool,
    /// The last was refused.
    pub is_refused: bool,
    /// Those that have had no clear answer.
    pub unanswered: u32,
}

#[derive(Clone, Copy)]
pub struct Folder {
    pub id: Sealed,
    pub sealing: Sealing,
    pub is_approved: bool,
    pub is_rejected: bool,
    pub is_pruned: bool,
}

impl Records {
    fn of(lines: &SlotLog) -> Self {
        let mut records = Self::default();
        lines.records().iter().for_each(|record| records.apply(&record.event));
        records
    }

    fn apply(&mut self, event: &Event) {
        match event {
            Event::Intent { step, intent } => {
                let first = Attempts { by: intent.by, is_done: false, is_refused: false, unanswered: 0 };
                let attempts = self.steps.entry(step.clone()).or_insert(first);
                *attempts =
                    Attempts { unanswered: attempts.unanswered + 1, is_done: attempts.is_done, ..first };
            }
            Event::Outcome { step, outcome } => {
                let Some(attempts) = self.steps.get_mut(step) else { return };
                attempts.is_done |= matches!(outcome, Outcome::Done { .. });
                attempts.is_refused = matches!(outcome, Outcome::Failed { .. });
                attempts.unanswered -= u32::from(!matches!(outcome, Outcome::MaybeSent { .. }));
            }
            Event::Settled { step, by: Witness::OncePer(_), .. } => drop(self.held.insert(step.clone())),
            Event::Settled { step, done, .. } => {
                let Some(attempts) = self.steps.get_mut(step) else { return };
                *attempts = Attempts { is_done: *done, is_refused: false, unanswered: 0, ..*attempts };
            }
            Event::Refused { of, problem } => self.refusals.push((*of, problem.code)),
            Event::TookOver { .. } => {}
        }
    }

    pub fn doubt(&self) -> Option<(&str, &Attempts)> {
        let mut steps = self.steps.iter().map(|(step, attempts)| (step.as_str(), attempts));
        steps.find(|(_, attempts)| !attempts.is_done && attempts.unanswered > 0)
    }

    pub fn is_done(&self, step: &str) -> bool {
        self.held.contains(step) || self.steps.get(step).is_some_and(|attempts| attempts.is_done)
    }

    pub fn has_acted(&self) -> bool {
        !self.held.is_empty()
            || self.steps.values().any(|attempts| attempts.is_done || attempts.unanswered > 0)
    }

    pub fn refusal(&self, run: Sealed) -> Option<Code> {
        self.refusals.iter().find(|(of, _)| *of == run).map(|(_, code)| *code)
    }
}

impl Machine {
    pub fn slots_in_ledger(&self) -> Vec<Slot> {
        let names = self.volume.list(&self.records_folder()).unwrap_or_default();
        names.iter().filter_map(|(name, _)| name.strip_suffix(".jsonl")?.parse().ok()).collect()
    }

    pub fn records(&self, slot: Slot) -> Rc<Records> {
        let file = self.records_file(slot);
        let stamp = self.volume.stamp(&file);
        let mut diary = self.diary.borrow_mut();
        let known = diary.records.entry(slot).or_default();
        if known.0 != stamp {
            *known = (stamp, Rc::new(Records::of(&SlotLog::parse(self.volume.bytes(&file)).0)));
        }
        known.1.clone()
    }

    /// Whether a run's journal has lines that the ledger lacks.
    pub fn is_ahead_of_ledger(&self, run: RunId) -> bool {
        let journal = self.volume.bytes(&folder(run).join(JOURNAL_FILE));
        let ledger = self.volume.bytes(&self.records_file(run.slot));
        !ledger.starts_with(&journal) && !ledger.starts_with(SlotLog::parse(journal).0.bytes())
    }

    pub fn result(&self, run: RunId) -> Option<RunResult> {
        json::read(&self.volume.bytes(&folder(run).join(RESULT_FILE))).ok()
    }

    pub fn note_folders(&self) {
        let mut diary = self.diary.borrow_mut();
        diary.folders.values_mut().for_each(|known| known.is_pruned = true);
        for run in self.runs() {
            let hash = |file| Digest::of(self.volume.bytes(&folder(run).join(file)));
            let has = |file| self.volume.stamp(&folder(run).join("approvals").join(file)).is_some();
            // A power cut during a prune can leave a folder that is not whole.
            let Some(&sealing) = diary.plans.get(&hash(PLAN_FILE)) else { continue };
            let id = Sealed { run, seal: hash(SEAL_FILE) };
            let seen = Folder {
                id,
                sealing,
                is_approved: has("approve.json"),
                is_rejected: has("reject.json"),
                is_pruned: false,
            };
            diary.folders.insert(run, seen);
        }
        let pruned =
            String::from_utf8_lossy(&self.volume.bytes(&job_folder().join("pruned.jsonl"))).into_owned();
        diary.folders.retain(|run, known| !known.is_pruned || pruned.contains(&format!(r#""run":"{run}""#)));
    }

    /// Each slot's newest run, whether its folder is there or has been pruned. Oldest first.
    pub fn newest_runs(&self) -> Vec<Folder> {
        self.note_folders();
        let diary = self.diary.borrow();
        let by_slot: BTreeMap<_, _> = diary.folders.iter().map(|(run, known)| (run.slot, *known)).collect();
        by_slot.into_values().collect()
    }
}
